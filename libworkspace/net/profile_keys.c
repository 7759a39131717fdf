#include "net/profile_keys.h"

#include "base/path.h"
#include "net/acl.h"
#include "net/address.h"
#include "policy/masks.h"
#include "policy/pattern.h"
#include "policy/profiles.h"

#include <fnmatch.h>
#include <sys/stat.h>

/* Lists are space-separated. */

#define ANTHROPIC "api.anthropic.com", "ANTHROPIC_BASE_URL ANTHROPIC_API_BASE"
#define OPENAI "api.openai.com", "OPENAI_BASE_URL OPENAI_API_BASE AIDER_OPENAI_API_BASE"
#define GOOGLE_HOST "generativelanguage.googleapis.com"
#define GITHUB                                                                                     \
	"api.github.com github.com api.githubcopilot.com api.individual.githubcopilot.com "        \
	"api.business.githubcopilot.com api.enterprise.githubcopilot.com",                         \
		"COPILOT_API_URL"

static const struct provider {
	const char *key, *hosts;
	const char *gateways; /* the variables that may hold the URL of one */
} providers[] = {
	{ "ANTHROPIC_API_KEY", ANTHROPIC },
	{ "ANTHROPIC_AUTH_TOKEN", ANTHROPIC },
	{ "CLAUDE_CODE_OAUTH_TOKEN", ANTHROPIC },
	{ "OPENAI_API_KEY", OPENAI },
	{ "CODEX_API_KEY", OPENAI },
	{ "GEMINI_API_KEY", GOOGLE_HOST, "GOOGLE_GEMINI_BASE_URL GEMINI_API_BASE" },
	{ "GOOGLE_GENERATIVE_AI_API_KEY", GOOGLE_HOST, "GOOGLE_GEMINI_BASE_URL" },
	{ "GOOGLE_API_KEY", GOOGLE_HOST " aiplatform.googleapis.com",
	  "GOOGLE_GEMINI_BASE_URL GOOGLE_VERTEX_BASE_URL" },
	{ "OPENCODE_API_KEY", "opencode.ai api.opencode.ai", "" },
	{ "OPENROUTER_API_KEY", "openrouter.ai", "OPENROUTER_BASE_URL OPENROUTER_API_BASE" },
	{ "DEEPSEEK_API_KEY", "api.deepseek.com", "DEEPSEEK_BASE_URL DEEPSEEK_API_BASE" },
	{ "GROQ_API_KEY", "api.groq.com", "GROQ_BASE_URL GROQ_API_BASE" },
	{ "MISTRAL_API_KEY", "api.mistral.ai", "MISTRAL_BASE_URL MISTRAL_API_BASE" },
	{ "XAI_API_KEY", "api.x.ai", "XAI_BASE_URL XAI_API_BASE" },
	{ "COPILOT_GITHUB_TOKEN", GITHUB },
	{ "GH_TOKEN", GITHUB },
	{ "COPILOT_PROVIDER_API_KEY", "", "COPILOT_PROVIDER_BASE_URL" },
	{ "COPILOT_PROVIDER_BEARER_TOKEN", "", "COPILOT_PROVIDER_BASE_URL" },
};

/* The words of a gateway's setting, but not the end of DATABASE_URL. */
#define GATEWAY_WORDS "(?<![a-z])(base[_-]?url|api[_-]base)"

/* Where an agent's own settings may name a gateway. The files have many formats. */
#define NAMES_GATEWAY "(?im)^(?![ \\t]*(#|//)).*" GATEWAY_WORDS

static const struct agent_settings {
	const char *profile;
	const char *variable, *dir, *in_dir; /* the variable moves dir */
	const char *others;                  /* relative ones are in the project */
	const char *obstacles; /* variables with which it connects in a way that the proxy cannot */
} agents[] = {
	{ "claude", "CLAUDE_CONFIG_DIR", "~/.claude", "settings.json",
	  "/etc/claude-code/managed-settings.json .claude/settings.json "
	  ".claude/settings.local.json",
	  "CLAUDE_CODE_CLIENT_CERT" },
	{ "codex", "CODEX_HOME", "~/.codex", "config.toml",
	  "/etc/codex/config.toml /etc/codex/managed_config.toml .codex/config.toml", "" },
	{ "gemini", NULL, "~/.gemini", ".env", ".gemini/.env", "" },
	{ "opencode", "OPENCODE_CONFIG_DIR", "~/.config/opencode",
	  "opencode.json opencode.jsonc config.json",
	  "opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc",
	  "OPENCODE_CONFIG OPENCODE_CONFIG_CONTENT" },
	{ "aider", NULL, "~/", ".aider.conf.yml .aider.model.settings.yml",
	  ".aider.conf.yml .aider.model.settings.yml", "" },
	{ "copilot", NULL, "~/.copilot", "", "", "GH_HOST COPILOT_GH_HOST" },
};

static const char *value_of(const struct profile_run *run, const char *name)
{
	const char *value = name ? g_environ_getenv(run->env, name) : NULL;

	return value && *value ? value : NULL;
}

static bool file_matches(const char *path, const char *pattern)
{
	g_autoptr(GBytes) content = NULL;

	return config_read_bytes(path, &content, NULL) == 0 &&
	       g_regex_match_simple(pattern, g_bytes_get_data(content, NULL) ?: "", G_REGEX_RAW, 0);
}

/* Others may have written a project's file, so it never makes a key real. */
static void warn_of_project_file(struct profile_key *key, const char *path)
{
	const char *name = key->secret->name;

	if (key->warning)
		return;
	key->warning = g_strdup_printf(
		"'%s' names a gateway, which may get only a placeholder for %s", path, name);
	key->hint = g_strdup_printf(
		"If you trust it, use --secret %s@HOST, or --env %s to pass the real key.", name,
		name);
}

static void check_files(const struct profile_run *run, const char *dir, const char *list,
			struct profile_key *key)
{
	g_auto(GStrv) names = g_strsplit(list, " ", 0);

	for (char **name = names; *name && !key->why_real; name++) {
		g_autofree char *path = expand_path(*name, run->places->home, dir);

		if (!file_matches(path, NAMES_GATEWAY))
			continue;
		if (dir == run->project && **name != '/')
			warn_of_project_file(key, path);
		else
			key->why_real = g_strdup_printf("'%s' names a gateway", path);
	}
}

static void check_agent(const struct profile_run *run, const struct agent_settings *agent,
			struct profile_key *key)
{
	g_autofree char *dir = expand_path(value_of(run, agent->variable) ?: agent->dir,
					   run->places->home, run->project);
	g_auto(GStrv) obstacles = g_strsplit(agent->obstacles, " ", 0);

	check_files(run, dir, agent->in_dir, key);
	check_files(run, run->project, agent->others, key);
	for (char **name = obstacles; *name && !key->why_real; name++)
		if (value_of(run, *name))
			key->why_real = g_strdup_printf("%s is set", *name);
}

/* Some agents load .env. Only the provider's variables count, since an app has base URLs too. */
static void check_dotenv(const struct profile_run *run, const struct provider *provider,
			 struct profile_key *key)
{
	g_autofree char *path = path_join(run->project, ".env");
	g_auto(GStrv) gateways = g_strsplit(provider->gateways, " ", 0);

	for (char **name = gateways; *name; name++) {
		g_autofree char *sets =
			g_strdup_printf("(?m)^\\h*(export\\h+)?%s\\h*=\\h*\\S", *name);

		if (!value_of(run, *name) && file_matches(path, sets) &&
		    (policy_access(run->policy, path, S_IFREG) != ACCESS_HIDDEN ||
		     policy_masks(run->policy, path, S_IFREG)))
			warn_of_project_file(key, path);
	}
}

/* An argument counts if it gives such a setting a URL, so a prompt that only names one does not. */
static bool arguments_name_gateway(const char *const *argv)
{
	static const char sets_url[] = "(?i)" GATEWAY_WORDS "[\\\\\"' ]*[:=][\\\\\"' ]*http"
				       "|^--[a-z-]*" GATEWAY_WORDS "$";

	for (; argv && *argv; argv++) {
		const char *file = g_str_has_prefix(*argv, "--settings=") ? strchr(*argv, '=') + 1
				   : !strcmp(*argv, "--settings")         ? argv[1]
									  : NULL;

		if (g_regex_match_simple(sets_url, *argv, G_REGEX_RAW, 0) ||
		    (file && file_matches(file, NAMES_GATEWAY)))
			return true;
	}
	return false;
}

/* Whether a port on loopback leads out of the sandbox. If not, its server runs inside. */
static bool leads_outside(const struct profile_run *run, const struct host *host)
{
	g_autoptr(GPtrArray) allows = policy_settings(run->policy, OPTION_ALLOW_NET);
	scoped(allowlist) allowed = allowlist_open(run->places, run->project);
	g_autoptr(GArray) rules = host_rules_new();

	for (guint i = 0; i < allows->len; i++)
		host_rules_add(rules, ((struct setting *)allows->pdata[i])->value, HOST_GIVEN);
	for (const char *const *each = allowlist_hosts(allowed); *each; each++)
		host_rules_add(rules, *each, HOST_GIVEN);
	return host_rules_check(rules, host) == ACL_ANYWHERE;
}

/* Adds the host of a URL to the secret. Returns why no value can be put in there, or NULL. */
static const char *add_gateway(const struct profile_run *run, const char *url,
			       struct secret *secret)
{
	g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_PARSE_RELAXED, NULL);
	const char *scheme = uri ? g_uri_get_scheme(uri) : "";
	bool is_plain = !strcmp(scheme, "http");
	struct host host;

	if ((!is_plain && strcmp(scheme, "https")) ||
	    host_parse(&host, g_uri_get_host(uri) ?: "", NULL) < 0)
		return "is not an HTTP URL";
	host.port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : is_plain ? 80 : 443;
	if (!address_names_any_loopback(host.name) && is_plain)
		return "is plain HTTP";
	if (address_names_any_loopback(host.name) && !leads_outside(run, &host))
		return "names a port inside the sandbox";

	g_autofree char *text = host_format(&host);

	return secret_add_host(secret, text, NULL) < 0 ? "is not an HTTP URL" : NULL;
}

static void add_hosts(const struct profile_run *run, const struct provider *provider,
		      struct profile_key *key)
{
	g_auto(GStrv) hosts = g_strsplit(provider->hosts, " ", 0);
	g_auto(GStrv) gateways = g_strsplit(provider->gateways, " ", 0);

	for (char **host = hosts; *host; host++) {
		g_autofree char *text = g_strconcat(*host, ":443", NULL);

		secret_add_host(key->secret, text, NULL);
	}
	for (char **name = gateways; *name && !key->why_real; name++) {
		const char *url = value_of(run, *name);
		const char *why = url ? add_gateway(run, url, key->secret) : NULL;

		if (why)
			key->why_real = g_strconcat(*name, " ", why, NULL);
	}
	if (!key->why_real && !key->secret->hosts->len)
		key->why_real = g_strconcat(gateways[0], " is not set", NULL);
}

const struct setting *env_setting_for(const struct policy *policy, const char *name)
{
	g_autoptr(GPtrArray) settings = policy_settings(policy, OPTION_ENV);

	for (guint i = settings->len; i-- > 0;) {
		const struct setting *setting = settings->pdata[i];
		g_autofree char *pattern = g_strndup(setting->value, strcspn(setting->value, "="));

		if (!setting->built_in && fnmatch(pattern, name, 0) == 0)
			return setting;
	}
	return NULL;
}

static const char *find_obstacle(const struct profile_run *run, const char *name)
{
	if (env_setting_for(run->policy, name))
		return "--env passes it";
	if (policy_net(run->policy) == NET_HOST)
		return "the network is not filtered";
	if (!secret_fits_header(value_of(run, name)))
		return "no header can carry it";
	if (!g_strcmp0(value_of(run, "NODE_TLS_REJECT_UNAUTHORIZED"), "0"))
		return "NODE_TLS_REJECT_UNAUTHORIZED is 0";
	if (!strcmp(name, "GEMINI_API_KEY") && policy_has_profile(run->policy, "aider"))
		return "aider may send it in the URL";
	return NULL;
}

static void check_arguments(const struct profile_run *run, struct profile_key *key)
{
	const char *name = key->secret->name;

	if (key->why_real || !arguments_name_gateway(run->argv))
		return;
	key->why_real = g_strdup("the command's arguments name a gateway");
	g_free(key->warning);
	g_free(key->hint);
	key->warning = g_strdup_printf("the sandbox gets the real %s: %s", name, key->why_real);
	key->hint = g_strdup_printf("To keep it outside, use --secret %s@HOST.", name);
}

/* The setting of a built-in profile that passes the variable, unless --secret names it too. */
static const struct setting *profile_setting(const struct policy *policy, const char *name)
{
	g_autoptr(GPtrArray) settings = policy_settings(policy, OPTION_ENV);

	if (policy_secret(policy, name))
		return NULL;
	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		if (setting->built_in && !strcmp(setting->value, name))
			return setting;
	}
	return NULL;
}

static void profile_key_clear(void *data)
{
	struct profile_key *key = data;

	secret_free(key->secret);
	g_free(key->value);
	g_free(key->why_real);
	g_free(key->warning);
	g_free(key->hint);
}

GArray *profile_keys(const struct profile_run *run)
{
	GArray *keys = owning_array(sizeof(struct profile_key), profile_key_clear);

	for (size_t i = 0; i < G_N_ELEMENTS(providers); i++) {
		const char *name = providers[i].key;
		const struct setting *setting =
			value_of(run, name) ? profile_setting(run->policy, name) : NULL;

		if (!setting)
			continue;

		struct profile_key key = { secret_new(name, setting->source),
					   g_strdup(value_of(run, name)),
					   .why_real = g_strdup(find_obstacle(run, name)) };

		add_hosts(run, &providers[i], &key);
		for (size_t k = 0; k < G_N_ELEMENTS(agents); k++)
			if (policy_has_profile(run->policy, agents[k].profile))
				check_agent(run, &agents[k], &key);
		check_dotenv(run, &providers[i], &key);
		if (key.why_real)
			g_clear_pointer(&key.warning, g_free);
		check_arguments(run, &key);
		g_array_append_val(keys, key);
	}
	return keys;
}
