#include "policy/profiles.h"

#include "base/path.h"
#include "policy/private.h"
#include "policy/tables.h"

/* The programs that fetch a package from npm and run it, with the word that asks for that. */
static const struct runner {
	const char *program, *verb;
} runners[] = {
	{ "npx", NULL },   { "bunx", NULL },  { "pnpx", NULL }, { "pnpm", "dlx" },
	{ "yarn", "dlx" }, { "npm", "exec" }, { "npm", "x" },   { "bun", "x" },
};

/* Their options, other than --package, whose value may be a word of its own. */
static const char *const options_with_value[] = {
	"--registry", "--cache", "--prefix",   "--userconfig",  "--loglevel", "--workspace", "-w",
	"--dir",      "-C",      "--reporter", "--allow-build", "--cwd",      NULL,
};

/* The programs that speak the Agent Client Protocol for an agent. */
static const struct adapter {
	const char *program, *profile, *package;
} adapters[] = {
	{ "claude-agent-acp", "claude", "@agentclientprotocol/claude-agent-acp" },
	{ "claude-agent-acp", "claude", "@zed-industries/claude-agent-acp" },
	{ "claude-code-acp", "claude", "@zed-industries/claude-code-acp" },
	{ "codex-acp", "codex", "@agentclientprotocol/codex-acp" },
	{ "codex-acp", "codex", "@zed-industries/codex-acp" },
};

/* The agents that speak it themselves, when they have this argument. */
static const struct {
	const char *program, *argument;
} acp_arguments[] = {
	{ "gemini", "--acp" },  { "gemini", "--acp=true" }, { "gemini", "--experimental-acp" },
	{ "copilot", "--acp" }, { "opencode", "acp" },
};

/* With one of these first, such a program talks to a person. 'run' is a verb of opencode's. */
static const char *const not_acp[] = { "--help", "-h", "--version", "--cli", "run", NULL };

/* Whether spec is package or package@VERSION. A version with a colon or slash is another package.
 */
static bool names_package(const char *spec, const char *package)
{
	if (!package || !g_str_has_prefix(spec, package))
		return false;

	const char *version = spec + strlen(package);

	return !*version || (*version == '@' && !strpbrk(version, ":/"));
}

/* The name of the agent or adapter in a package, or NULL. */
static const char *program_of_package(const char *spec)
{
	for (const struct profile *profile = profiles; profile->name; profile++)
		if (names_package(spec, profile->package))
			return profile->name;
	for (size_t i = 0; i < G_N_ELEMENTS(adapters); i++)
		if (names_package(spec, adapters[i].package))
			return adapters[i].program;
	return NULL;
}

/* Whether a command, which may be a line for the shell, starts with the program. */
static bool starts_program(const char *command, const char *program)
{
	return g_str_has_prefix(command, program) && strchr(" ", command[strlen(program)]);
}

/* What a command starts in the end. */
struct started {
	const char *const *words; /* from the program or its package on; NULL if there is none */
	const char *known; /* the agent or adapter, if a runner takes it from its own package */
};

static struct started started_by_runner(const char *const *words, const char *verb)
{
	const char *named = NULL;
	bool has_package = false;

	for (const char *word; (word = *words++);) {
		const char *package = NULL;

		if (g_str_has_prefix(word, "--package=") || g_str_has_prefix(word, "-p="))
			package = strchr(word, '=') + 1;
		else if (*words && (!strcmp(word, "--package") || !strcmp(word, "-p")))
			package = *words++;

		if (package) {
			has_package = true;
			named = program_of_package(package) ?: named;
		} else if (word[0] == '-') {
			words += *words && g_strv_contains(options_with_value, word);
		} else if (verb) {
			if (strcmp(word, verb) != 0)
				break;
			verb = NULL;
		} else if (has_package) {
			return (struct started){ words - 1, named && starts_program(word, named)
								    ? named
								    : NULL };
		} else {
			return (struct started){ words - 1, program_of_package(word) };
		}
	}
	return (struct started){ 0 };
}

static struct started started_by(const char *const *argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(runners); i++) {
		if (strcmp(path_name(argv[0]), runners[i].program) != 0)
			continue;

		struct started started = started_by_runner(argv + 1, runners[i].verb);

		if (started.words)
			return started;
	}
	return (struct started){ argv, NULL };
}

const char *profile_command(const char *const *argv)
{
	return started_by(argv).known ?: argv[0];
}

const char *profile_of_adapter(const char *program)
{
	for (size_t i = 0; i < G_N_ELEMENTS(adapters); i++)
		if (strcmp(program, adapters[i].program) == 0)
			return adapters[i].profile;
	return NULL;
}

bool command_speaks_acp(const struct policy *policy, const char *const *argv)
{
	if (policy_setting(policy, OPTION_ACP))
		return policy_switch(policy, OPTION_ACP);

	/* The filter grants nothing, so unlike a profile it goes by the name in any package. */
	struct started started = started_by(argv);
	const char *name = started.known ?: path_name(started.words[0]);
	g_autofree char *program = g_strndup(name, strcspn(name, "@"));
	const char *const *arguments = started.words + 1;
	bool speaks = profile_of_adapter(program);

	for (size_t i = 0; i < G_N_ELEMENTS(acp_arguments); i++)
		speaks |= strcmp(program, acp_arguments[i].program) == 0 &&
			  g_strv_contains(arguments, acp_arguments[i].argument);
	return speaks && !(*arguments && g_strv_contains(not_acp, *arguments));
}

bool policy_has_profile(const struct policy *policy, const char *name)
{
	g_autoptr(GPtrArray) named = policy_settings(policy, OPTION_PROFILE);
	const struct setting *strongest = policy_setting(policy, OPTION_PROFILE);

	for (guint i = 0; i < named->len; i++) {
		const struct setting *setting = named->pdata[i];

		if (setting->rank == strongest->rank && !g_ascii_strcasecmp(setting->value, name))
			return true;
	}
	return false;
}

static bool is_own_host(const struct profile *profile, const char *host)
{
	g_auto(GStrv) patterns = g_strsplit(profile->own_hosts ?: "", " ", 0);
	g_autofree char *name = g_strndup(host, strcspn(host, ":"));

	for (char **pattern = patterns; *pattern; pattern++)
		if (g_pattern_match_simple(*pattern, name))
			return true;
	return false;
}

const char *profile_needed_for(const struct policy *policy, const char *host, const char *path)
{
	const struct rule *rule =
		path ? policy_evaluate(policy, path, path_mode(path) ?: S_IFREG).hidden_by : NULL;

	for (const struct profile *profile = profiles; profile->name; profile++) {
		bool is_its = host ? is_own_host(profile, host)
				   : rule && strcmp(rule->profile, profile->name) == 0;

		if (is_its && !policy_has_profile(policy, profile->name))
			return profile->name;
	}
	return NULL;
}
