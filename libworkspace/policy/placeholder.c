#include "policy/placeholder.h"

/* Each placeholder has this, and then hexadecimal digits up to at least PLACEHOLDER_MIN bytes. */
#define MARK "cowfs"

/* They name a kind of token, and are no part of the secret. The first that matches is kept. */
static const char *const prefixes[] = {
	"sk-ant-api03-", "sk-ant-oat01-", "sk-ant-admin01-",
	"sk-ant-",       "sk-proj-",      "sk-svcacct-",
	"sk-admin-",     "sk-or-v1-",     "sk-",
	"sk_live_",      "sk_test_",      "rk_live_",
	"rk_test_",      "whsec_",        "github_pat_",
	"ghp_",          "gho_",          "ghu_",
	"ghs_",          "ghr_",          "glpat-",
	"xoxb-",         "xoxp-",         "xapp-",
	"AIza",          "AKIA",          "ASIA",
	"npm_",          "pypi-",         "hf_",
	"gsk_",          "xai-",          "SG.",
};

static const char *known_prefix(const char *value, size_t length)
{
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(value, prefixes[i]) &&
		    strlen(prefixes[i]) + PLACEHOLDER_MIN <= length)
			return prefixes[i];
	return "";
}

char *placeholder_make(const char *name, const char *value)
{
	size_t length = MAX(strlen(value), PLACEHOLDER_MIN);
	GString *text = g_string_new(known_prefix(value, length));
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);

	g_string_append(text, MARK);
	while (text->len < length)
		g_string_append(text, digest);
	return g_string_free(g_string_truncate(text, length), false);
}

bool placeholder_is_in(const char *data, size_t size)
{
	for (size_t at = 0; at + PLACEHOLDER_MIN <= size; at++) {
		const char *mark = memmem(data + at, size - at, MARK, strlen(MARK));
		size_t length = strlen(MARK);

		if (!mark)
			break;
		at = mark - data;
		while (at + length < size && length < PLACEHOLDER_MIN &&
		       g_ascii_isxdigit(mark[length]))
			length++;
		if (length == PLACEHOLDER_MIN)
			return true;
	}
	return false;
}
