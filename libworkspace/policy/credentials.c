#include "policy/credentials.h"

#include "base/io.h"
#include "base/real.h"
#include "base/scoped.h"
#include "base/thread.h"

#include <fnmatch.h>

/* Anything shorter is a name or a setting. */
#define TOKEN_LENGTH_MIN 20

#define ALPHANUMERIC G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS

/* Settings whose name ends like this hold a login. */
static const char *const login_words[] = {
	"token",  "password", "passphrase", "_auth", "authident",     "secret",
	"apikey", "api_key",  "api-key",    "_key",  "authorization",
};

static const char *const key_markers[] = {
	"PRIVATE KEY-----",   "PRIVATE KEY BLOCK-----", "AGE-SECRET-KEY-",
	"OpenVPN Static key", "PuTTY-User-Key-File",
};

/* How well-known tokens start, whatever their variable is called. */
static const char *const token_starts[] = {
	"ghp_",   "gho_", "ghs_",     "ghu_",  "github_pat_",
	"glpat-", "sk-",  "sk_live_", "xoxb-", "xoxp-",
	"AKIA",   "ASIA", "AIza",     "pypi-", "AGE-SECRET-KEY-",
	"hf_",    "npm_", NULL,
};

/* Keys whose value is a credential in a URL query, a DSN, a list of options or JSON. */
static const char *const value_words[] = {
	"password",  "passwd",     "passphrase", ";pwd",    "; pwd",
	"token",     "secret",     "apikey",     "api_key", "api-key",
	"accesskey", "access_key", "accountkey", "&sig",    "\"auth",
};

/* Text that marks a credential, whatever follows it. */
static const char *const value_markers[] = { "private key-----", "authorization:", "--password " };

/* URI schemes that look like USER:PASSWORD@HOST but are not logins. */
static const char *const plain_schemes[] = { "mailto", "npm", "sip", "xmpp", NULL };

/* In DER, private keys are a sequence that opens with version 0 or 1. Certificates are not. */
static bool is_binary_key(const unsigned char *data, size_t size)
{
	if (size < 32 || data[0] != 0x30)
		return false;

	/* After 0x81 or 0x82, the length of the sequence takes one or two more bytes. */
	size_t start = 2 + (data[1] == 0x81 || data[1] == 0x82 ? data[1] - 0x80 : 0);

	return data[start] == 0x02 && data[start + 1] == 1 && data[start + 2] <= 1;
}

/* Whether the file is one word of hex or base64, as Rails and WireGuard write their keys. */
static bool is_bare_key(const char *text, size_t size)
{
	size_t length = strspn(text, ALPHANUMERIC "+/=_-");

	return length >= 32 && length + strspn(text + length, "\r\n") == size;
}

static bool text_holds_key(const char *text, size_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(key_markers); i++)
		if (memmem(text, size, key_markers[i], strlen(key_markers[i])))
			return true;
	return is_bare_key(text, size) || is_binary_key((const unsigned char *)text, size);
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

/* Whether text, which follows "://", starts with a login. A reference like ${TOKEN} is none. */
static bool has_login_after_scheme(const char *text)
{
	size_t length = strcspn(text, "/\"' \t\r\n");
	const char *at = memrchr(text, '@', length);
	const char *colon = memchr(text, ':', at ? (size_t)(at - text) : length);

	if (text[0] == '[' || g_str_has_prefix(colon ? colon + 1 : text, "${"))
		return false;
	/* A token can stand in for the user's name. */
	if (at)
		return colon || at - text >= TOKEN_LENGTH_MIN;

	/* If no port follows the colon, it may be a password that contains a slash. */
	return colon && colon + 1 + strspn(colon + 1, G_CSET_DIGITS) != text + length &&
	       text[strcspn(text, "@\"' \t\r\n")] == '@';
}

static bool has_login_in_url(const char *text)
{
	while ((text = strstr(text, "://"))) {
		text += strlen("://");
		if (has_login_after_scheme(text))
			return true;
	}
	return false;
}

/* Whether a settings file assigns a token or password. text ends in a NUL. */
static bool text_holds_login(const char *text, size_t size)
{
	g_autofree char *lower = g_ascii_strdown(text, (gssize)size);

	for (size_t i = 0; i < G_N_ELEMENTS(login_words); i++)
		for (const char *at = lower; (at = strstr(at, login_words[i])); at++)
			if (assigns_value(at + strlen(login_words[i])))
				return true;
	return has_login_in_url(text) || strstr(text, key_markers[0]);
}

static bool looks_like_token(const char *value)
{
	if (strlen(value) < TOKEN_LENGTH_MIN || strpbrk(value, " /"))
		return false;
	for (const char *const *start = token_starts; *start; start++)
		if (g_str_has_prefix(value, *start))
			return true;
	return false;
}

/* Whether text has WORD= or WORD": in it. A bare colon may only separate a scan_file path. */
static bool sets_word(const char *text, const char *word)
{
	while ((text = strstr(text, word))) {
		text += strlen(word);

		bool is_quoted = *text == '"' || *text == '\'';
		const char *next = text + is_quoted + strspn(text + is_quoted, " \t");

		if (*next == '=' || (is_quoted && *next == ':'))
			return true;
	}
	return false;
}

/* Matches USER:PASSWORD@HOST, but not IMAGE:TAG@sha256:DIGEST. */
static bool is_bare_login(const char *word)
{
	size_t length = strspn(word, ALPHANUMERIC "._-+%");
	const char *at = strrchr(word, '@');

	if (word[length] != ':' || !at || at == word + length + 1)
		return false;

	const char *password = word + length + 1;
	g_autofree char *user = g_strndup(word, length);

	if (g_strv_contains(plain_schemes, user) || strchr("/$", *password))
		return false;
	if (at[1] == '/')
		return true;
	return (g_ascii_isalnum(at[1]) || at[1] == '[') && !g_str_has_prefix(at, "@sha256:") &&
	       !memchr(password, '/', at - password);
}

/* Matches Oracle's USER/PASSWORD@HOST, in the forms that cannot be SCOPE/PACKAGE@VERSION. */
static bool is_oracle_login(const char *word)
{
	return fnmatch("jdbc:oracle:*?/?*@*", word, 0) == 0 ||
	       (!strstr(word, "://") && fnmatch("?*/?*@//?*", word, 0) == 0);
}

/* Matches Go's USER:PASSWORD@tcp(HOST)/DATABASE, whose password may hold any character. */
static bool is_go_login(const char *text)
{
	const char *at = strstr(text, "@tcp(") ?: strstr(text, "@unix(") ?: strstr(text, "@(");
	const char *colon = at ? memchr(text, ':', at - text) : NULL;

	return colon && colon + 1 < at && !g_str_has_prefix(colon, "://") &&
	       (at[1] != '(' || strstr(at, ")/"));
}

static bool has_login_without_scheme(const char *text)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \t\n\"'", 0);

	for (char **word = words; *word; word++) {
		const char *assigned = strchr(*word, '=');

		if (is_bare_login(*word) || (assigned && is_bare_login(assigned + 1)) ||
		    is_oracle_login(*word))
			return true;
	}
	return is_go_login(text);
}

bool value_holds_credential(const char *value)
{
	g_autofree char *lower = g_ascii_strdown(value, -1);

	for (size_t i = 0; i < G_N_ELEMENTS(value_words); i++)
		if (sets_word(lower, value_words[i]))
			return true;
	for (size_t i = 0; i < G_N_ELEMENTS(value_markers); i++)
		if (strstr(lower, value_markers[i]))
			return true;
	return looks_like_token(value) || has_login_in_url(value) ||
	       (strchr(value, '@') && has_login_without_scheme(lower));
}

#define READ_LIMIT (1 << 20)
#define FINDINGS_MAX 4096

struct credentials {
	pthread_mutex_t lock;
	GHashTable *findings; /* path to struct finding */
};

struct finding {
	struct fingerprint file;
	enum credential kind;
	bool held;
};

static const char *const sample_words[] = {
	"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema",
};

struct credentials *credentials_new(void)
{
	struct credentials *credentials = g_new(struct credentials, 1);

	pthread_mutex_init(&credentials->lock, NULL);
	credentials->findings = owning_table(g_free);
	return credentials;
}

void credentials_free(struct credentials *credentials)
{
	g_hash_table_unref(credentials->findings);
	pthread_mutex_destroy(&credentials->lock);
	g_free(credentials);
}

/* Returns 1 if the first limit bytes of the file hold a credential, 0 if not, or -errno. */
static int scan_file(const char *path, size_t limit, enum credential kind)
{
	scoped_fd fd = real_open(path, O_RDONLY | O_NONBLOCK);
	g_autofree char *text = g_malloc(limit + 1);
	ssize_t size = fd < 0 ? fd : read_all(fd, text, limit);

	if (size < 0)
		return (int)size;
	text[size] = '\0';
	return kind == CREDENTIAL_KEY ? text_holds_key(text, size) : text_holds_login(text, size);
}

/* Returns the cached result, 1 or 0, or -1 if there is none for this version of the file. */
static int cache_lookup(struct credentials *credentials, const char *path,
			const struct file_info *info, enum credential kind)
{
	HOLDING(&credentials->lock);
	const struct finding *finding = g_hash_table_lookup(credentials->findings, path);

	if (!finding || finding->kind != kind || !fingerprint_matches(&finding->file, info))
		return -1;
	return finding->held;
}

static void cache_store(struct credentials *credentials, const char *path, struct finding finding)
{
	HOLDING(&credentials->lock);

	if (g_hash_table_size(credentials->findings) >= FINDINGS_MAX)
		g_hash_table_remove_all(credentials->findings);
	g_hash_table_insert(credentials->findings, g_strdup(path),
			    g_memdup2(&finding, sizeof(finding)));
}

bool credentials_in(struct credentials *credentials, const char *path, enum credential kind)
{
	struct file_info info;
	int rc = real_stat(path, &info);

	if (rc < 0 || !S_ISREG(info.mode))
		return rc < 0 && !real_is_missing(rc);
	rc = cache_lookup(credentials, path, &info, kind);
	if (rc >= 0)
		return rc;

	/* As with git's racy index entries, a fresh file can change again with the same times. */
	bool is_stable = time_now() - info.ctime > 2 * NS_PER_SECOND;

	rc = scan_file(path, MIN(info.size, READ_LIMIT), kind);
	if (rc >= 0 && is_stable)
		cache_store(credentials, path, (struct finding){ fingerprint_of(&info), kind, rc });
	return rc != 0;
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
