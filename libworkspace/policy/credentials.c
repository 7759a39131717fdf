#include "policy/credentials.h"

#include "base/io.h"
#include "base/real.h"
#include "base/scoped.h"

#define READ_LIMIT (1 << 20)

/* Settings whose name ends like this hold a login. */
static const char *const login_words[] = {
	"token",  "password", "passphrase", "_auth", "authident",     "secret",
	"apikey", "api_key",  "api-key",    "_key",  "authorization",
};

static const char *const key_markers[] = {
	"PRIVATE KEY-----",   "PRIVATE KEY BLOCK-----", "AGE-SECRET-KEY-",
	"OpenVPN Static key", "PuTTY-User-Key-File",
};

static const char *const sample_words[] = {
	"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema",
};

static bool file_holds(const char *path, bool (*test)(const char *text, size_t size))
{
	struct file_info info;
	int rc = real_stat(path, &info);

	if (rc < 0 || !S_ISREG(info.mode))
		return rc < 0 && !real_is_missing(rc);

	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK);
	size_t room = MIN(info.size, READ_LIMIT);
	g_autofree char *text = g_malloc(room + 1);
	ssize_t size = fd < 0 ? fd : read_all(fd, text, room);

	if (size < 0)
		return true;
	text[size] = '\0';
	return test(text, size);
}

/* In DER, private keys are a sequence that opens with version 0 or 1. Certificates are not. */
static bool is_binary_key(const unsigned char *data, size_t size)
{
	if (size < 32 || data[0] != 0x30)
		return false;

	size_t start = data[1] == 0x82 ? 4 : data[1] == 0x81 ? 3 : 2;

	return data[start] == 0x02 && data[start + 1] == 1 && data[start + 2] <= 1;
}

/* One word of hex or base64, as Rails and WireGuard write their keys. */
static bool is_bare_key(const char *text, size_t size)
{
	size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+/=_-");

	return length >= 32 && length + strspn(text + length, "\r\n") == size;
}

static bool has_key(const char *text, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(key_markers); i++)
		if (memmem(text, size, key_markers[i], strlen(key_markers[i])))
			return true;
	return is_bare_key(text, size) || is_binary_key((const unsigned char *)text, size);
}

bool file_holds_key(const char *path)
{
	return file_holds(path, has_key);
}

/* Whether the text after a setting's name gives it a value, in INI, JSON, YAML or XML. */
static bool assigns_value(const char *text)
{
	text += strspn(text, "\"' \t");
	if (!*text || !strchr("=:>", *text))
		return false;
	text += 1 + strspn(text + 1, "\"' \t");
	return *text && !strchr("$<{[,}\r\n", *text);
}

static bool has_password_in_url(const char *text)
{
	for (; (text = strstr(text, "://")); text += 3) {
		const char *user = text + 3;
		size_t length = strcspn(user, "@/\"' \t\r\n");
		const char *colon = memchr(user, ':', length);

		if (user[length] == '@' && colon && colon[1] != '$')
			return true;
	}
	return false;
}

static bool has_login(const char *text, size_t size)
{
	g_autofree char *lower = g_ascii_strdown(text, (gssize)size);

	for (size_t i = 0; i < G_N_ELEMENTS(login_words); i++)
		for (const char *at = lower; (at = strstr(at, login_words[i])); at++)
			if (assigns_value(at + strlen(login_words[i])))
				return true;
	return has_password_in_url(text) || strstr(text, key_markers[0]);
}

bool file_holds_login(const char *path)
{
	return file_holds(path, has_login);
}

bool name_is_sample(const char *name)
{
	g_auto(GStrv) words = g_strsplit_set(name, ".-_", 0);

	for (char **word = words; *word; word++)
		for (size_t i = 0; i < G_N_ELEMENTS(sample_words); i++)
			if (g_ascii_strcasecmp(*word, sample_words[i]) == 0)
				return true;
	return false;
}
