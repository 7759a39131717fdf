/*
 * Finds the agents that are logged in through the desktop's keyring. The keyring itself is never
 * asked: an agent's settings say that it has a login, and no file or variable holds one.
 */

#include "policy/profiles.h"

#include "base/path.h"
#include "policy/config.h"
#include "policy/private.h"

/* The files may have comments, so they are searched and not parsed. */
static bool file_matches(const char *dir, const char *name, const char *pattern)
{
	g_autofree char *path = path_join(dir, name);
	g_autoptr(GBytes) content = NULL;

	if (config_read_bytes(path, &content, NULL) < 0 || !content)
		return false;

	g_autofree char *text =
		g_strndup(g_bytes_get_data(content, NULL) ?: "", g_bytes_get_size(content));

	return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static bool is_set(char **env, const char *name)
{
	return *(g_environ_getenv(env, name) ?: "");
}

/* An API key goes to the keyring by default, and Google's login only on request. */
static bool gemini_needs_keyring(const char *home, char **env)
{
	g_autofree char *dir = path_join(
		is_set(env, "GEMINI_CLI_HOME") ? g_environ_getenv(env, "GEMINI_CLI_HOME") : home,
		".gemini");

	if (file_matches(dir, "gemini-credentials.json", "."))
		return false;
	if (file_matches(dir, "settings.json", "\"selectedType\"\\s*:\\s*\"gemini-api-key\""))
		return !is_set(env, "GEMINI_API_KEY") &&
		       !file_matches(dir, ".env", "GEMINI_API_KEY");
	return !g_strcmp0(g_environ_getenv(env, "GEMINI_FORCE_ENCRYPTED_FILE_STORAGE"), "true") &&
	       file_matches(dir, "settings.json", "\"selectedType\"\\s*:\\s*\"oauth-personal\"") &&
	       !file_matches(dir, "oauth_creds.json", ".");
}

static bool copilot_needs_keyring(const char *home, char **env)
{
	g_autofree char *usual = path_join(home, ".copilot");
	const char *dir =
		is_set(env, "COPILOT_HOME") ? g_environ_getenv(env, "COPILOT_HOME") : usual;

	return !is_set(env, "COPILOT_GITHUB_TOKEN") && !is_set(env, "GH_TOKEN") &&
	       !is_set(env, "GITHUB_TOKEN") && !is_set(env, "COPILOT_PROVIDER_BASE_URL") &&
	       file_matches(dir, "config.json", "(?i)\"logged_?in_?users\"\\s*:\\s*\\[\\s*\\{") &&
	       !file_matches(dir, "config.json",
			     "(?i)\"(auth|copilot)_?tokens\"\\s*:\\s*\\{\\s*\"");
}

static const struct {
	const char *profile;
	bool (*needs_keyring)(const char *home, char **env);
	struct keyring_login login;
} agents[] = {
	{ "gemini",
	  gemini_needs_keyring,
	  { "Gemini CLI",
	    "Log in once with 'GEMINI_FORCE_FILE_STORAGE=true gemini', which saves it "
	    "in a file, or set GEMINI_API_KEY." } },
	{ "copilot",
	  copilot_needs_keyring,
	  { "Copilot", "Log in once with 'cowfs run --allow-net github.com copilot login "
		       "--device-code', which saves it in a file, or set COPILOT_GITHUB_TOKEN." } },
};

GArray *keyring_logins(const struct policy *policy, char **env)
{
	GArray *logins = g_array_new(false, false, sizeof(struct keyring_login));

	for (size_t i = 0; i < G_N_ELEMENTS(agents); i++)
		if (policy_has_profile(policy, agents[i].profile) &&
		    agents[i].needs_keyring(policy->home, env))
			g_array_append_vals(logins, &agents[i].login, 1);
	return logins;
}
