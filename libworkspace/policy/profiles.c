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

/* The profile of NAME or NAME@VERSION. A version with a colon or slash is some other package. */
static const struct profile *profile_of_package(const char *spec)
{
	for (const struct profile *profile = profiles; profile->name; profile++) {
		if (!profile->package || !g_str_has_prefix(spec, profile->package))
			continue;

		const char *version = spec + strlen(profile->package);

		if (!*version || (*version == '@' && !strpbrk(version, ":/")))
			return profile;
	}
	return NULL;
}

/* Whether a command, which may be a line for the shell, starts with the program. */
static bool starts_program(const char *command, const char *program)
{
	return g_str_has_prefix(command, program) && strchr(" ", command[strlen(program)]);
}

/* The profile of the package that a runner's arguments start, or NULL. */
static const struct profile *profile_of_arguments(const char *const *words, const char *verb)
{
	const struct profile *named = NULL;
	bool has_package = false;

	for (const char *word; (word = *words++);) {
		const char *package = NULL;

		if (g_str_has_prefix(word, "--package=") || g_str_has_prefix(word, "-p="))
			package = strchr(word, '=') + 1;
		else if (*words && (!strcmp(word, "--package") || !strcmp(word, "-p")))
			package = *words++;

		if (package) {
			has_package = true;
			named = profile_of_package(package) ?: named;
		} else if (word[0] == '-') {
			words += *words && g_strv_contains(options_with_value, word);
		} else if (verb) {
			if (strcmp(word, verb) != 0)
				return NULL;
			verb = NULL;
		} else if (has_package) {
			return named && starts_program(word, named->name) ? named : NULL;
		} else {
			return profile_of_package(word);
		}
	}
	return NULL;
}

const char *profile_command(const char *const *argv)
{
	for (size_t i = 0; i < G_N_ELEMENTS(runners); i++) {
		if (strcmp(path_name(argv[0]), runners[i].program) != 0)
			continue;

		const struct profile *profile = profile_of_arguments(argv + 1, runners[i].verb);

		if (profile)
			return profile->name;
	}
	return argv[0];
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
