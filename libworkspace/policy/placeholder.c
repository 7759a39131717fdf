#include "policy/placeholder.h"

/* With fewer, two names could get the same placeholder. */
#define FILLER_MIN 12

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
		    strlen(prefixes[i]) + FILLER_MIN <= length)
			return prefixes[i];
	return "";
}

char *placeholder_make(const char *name, const char *value)
{
	size_t length = MAX(strlen(value), PLACEHOLDER_MIN);
	GString *text = g_string_new(known_prefix(value, length));
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);

	/* Where there is room, it says what it is. */
	if (text->len + strlen("cowfs") + FILLER_MIN <= length)
		g_string_append(text, "cowfs");
	while (text->len < length)
		g_string_append(text, digest);
	return g_string_free(g_string_truncate(text, length), false);
}

char *masked_value(const struct policy *policy, const char *name)
{
	(void)policy;
	(void)name;
	return NULL;
}
