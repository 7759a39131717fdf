/* policy_load(): collects a run's settings from config files, options and profiles. */

#include "policy/private.h"
#include "policy/profiles.h"

#include "base/path.h"
#include "base/text.h"
#include "git/git.h"
#include "policy/config.h"
#include "policy/moved_secrets.h"
#include "policy/pattern.h"
#include "policy/secrets.h"
#include "policy/tables.h"

#define NO_PROFILE "none"
#define PROJECT_FILE ".cowfs"

static int add_setting(struct policy *policy, struct setting setting, struct ws_error *err)
{
	g_autofree char *target = NULL;
	int rc = setting_target(policy, &setting, &target, err);

	if (rc < 0)
		return error_in_setting(err, rc, &setting);
	setting.target = target;
	policy_add_setting(policy, &setting);
	return 0;
}

static int add_section(struct policy *policy, const struct config_section *section, enum rank rank,
		       struct ws_error *err)
{
	int rc = 0;

	for (guint i = 0; rc == 0 && i < section->entries->len; i++) {
		const struct config_entry *entry = section->entries->pdata[i];

		rc = add_setting(policy,
				 (struct setting){ entry->key, rank, .value = entry->value,
						   .source = entry->source },
				 err);
	}
	return rc;
}

/* Warns if a [project] section names a subdirectory of this project, or a missing path. */
static void warn_if_unmatchable(struct policy *policy, const struct config_section *section,
				const char *path)
{
	scoped(git_repo) repo = path_within(path, policy->project) ? git_repo_find(path) : NULL;
	g_autofree char *why = NULL;

	if (repo && strcmp(repo->top, policy->project) == 0)
		why = g_strdup_printf("the project is '%s'", policy->project);
	else if (!strpbrk(path, "*?[") && !path_mode(path))
		why = g_strdup_printf("'%s' does not exist", path);
	if (why)
		policy_warn(policy, "%s: this section has no effect: %s", section->source, why);
}

/* Whether each component of the pattern matches that of the real path. */
static bool matches_whole(const char *pattern, const char *path)
{
	g_auto(GStrv) globs = g_strsplit(pattern + 1, "/", 0);
	const char *end = path;

	for (char **glob = globs; *glob; glob++) {
		if (!*end)
			return false;
		end = strchrnul(end + 1, '/');

		g_autofree char *entry = g_strndup(path, end - path);

		if (!pattern_matches_entry(*glob, entry))
			return false;
	}
	return !*end;
}

/* Whether a [project] section applies to this project. May add a warning if not. */
static bool names_project(struct policy *policy, const struct config_section *section)
{
	g_autofree char *written = expand_home(section->argument, policy->home);
	g_autofree char *path = path_resolve(written);

	if (strcmp(path, policy->project) == 0 || matches_whole(path, policy->project))
		return true;
	warn_if_unmatchable(policy, section, path);
	return false;
}

static int add_user_config(struct policy *policy, const GPtrArray *sections, struct ws_error *err)
{
	int rc = 0;

	for (guint i = 0; rc == 0 && i < sections->len; i++) {
		const struct config_section *section = sections->pdata[i];

		if (section->kind == SECTION_DEFAULT || section->kind == SECTION_APPLY)
			rc = add_section(policy, section, RANK_CONFIG, err);
		else if (section->kind == SECTION_PROJECT && names_project(policy, section))
			rc = add_section(policy, section, RANK_CONFIG_PROJECT, err);
	}
	return rc;
}

/* Warns of each .cowfs from here upwards: unlike .gitignore, only the top one counts. */
static void warn_nested_project_files(struct policy *policy)
{
	g_autofree char *dir = path_resolve(".");

	while (path_within(dir, policy->project) && strcmp(dir, policy->project) != 0) {
		g_autofree char *path = path_join(dir, PROJECT_FILE);
		char *parent = path_parent(dir);

		if (path_mode(path))
			policy_warn(policy,
				    "%s: this file has no effect: only the one in '%s' is read",
				    path, policy->project);
		g_free(dir);
		dir = parent;
	}
}

/* Warns about files in dir named stem plus a common ending, since only path is read. */
static void warn_misnamed(struct policy *policy, const char *dir, const char *stem,
			  const char *path)
{
	static const char *const endings[] = { "",         "rc",    ".ini", ".txt",
					       ".ini.txt", ".conf", ".cfg", ".config",
					       ".toml",    ".yaml", ".yml", ".json" };

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *near = g_strconcat(dir, "/", stem, endings[i], NULL);
		struct stat info, read;

		/* The same file may have both names, by a link or on a disk that ignores case. */
		if (stat(near, &info) < 0 || !S_ISREG(info.st_mode) ||
		    (stat(path, &read) == 0 && read.st_dev == info.st_dev &&
		     read.st_ino == info.st_ino))
			continue;
		policy_warn(policy, "%s: this file has no effect: only '%s' is read", near, path);
	}
}

static void warn_misnamed_configs(struct policy *policy, const char *config)
{
	g_autofree char *dir = path_parent(config);
	g_autofree char *config_home = path_parent(dir);
	g_autofree char *project_file = path_join(policy->project, PROJECT_FILE);

	warn_misnamed(policy, dir, "config", config);
	warn_misnamed(policy, dir, "cowfs", config);
	warn_misnamed(policy, config_home, "cowfs", config);
	warn_misnamed(policy, policy->project, PROJECT_FILE, project_file);
	if (path_mode(config))
		return;
	warn_misnamed(policy, dir, "Config", config);
	warn_misnamed(policy, policy->home, PROJECT_FILE "/config", config);
	if (strcmp(policy->home, policy->project) != 0)
		warn_misnamed(policy, policy->home, PROJECT_FILE, config);
}

static int add_project_file(struct policy *policy, struct ws_error *err)
{
	g_autofree char *path = path_join(policy->project, PROJECT_FILE);
	g_autoptr(GPtrArray) sections = NULL;
	int rc = config_read(&sections, path, CONFIG_PROJECT, err);

	warn_nested_project_files(policy);
	for (guint i = 0; rc == 0 && i < sections->len; i++)
		rc = add_section(policy, sections->pdata[i], RANK_PROJECT_FILE, err);
	return rc;
}

static int add_option(struct policy *policy, const struct ws_option_value *given,
		      struct ws_error *err)
{
	static char source[] = "command line";
	int key = option_find(given->name);

	if (key < 0)
		return ws_refuse(err, EINVAL, "unknown option '--%s'", given->name);

	struct setting setting = { key, RANK_COMMAND_LINE, .source = source };
	g_autofree char *value = NULL;
	int rc = value_check(key, given->value, &value, err);

	setting.value = value;
	return rc < 0 ? error_in_setting(err, rc, &setting) : add_setting(policy, setting, err);
}

/* Adds the built-in and the user's settings for a profile. Returns 1 if it exists, else 0. */
static int add_profile(struct policy *policy, const GPtrArray *sections, const char *name,
		       struct ws_error *err)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	bool found = policy_add_built_in_profile(policy, lower);

	for (guint i = 0; i < sections->len; i++) {
		const struct config_section *section = sections->pdata[i];

		if (section->kind != SECTION_PROFILE ||
		    g_ascii_strcasecmp(section->argument, name) != 0)
			continue;

		int rc = add_section(policy, section, RANK_PROFILE, err);

		if (rc < 0)
			return rc;
		found = true;
	}
	return found;
}

static int refuse_profile(const GPtrArray *sections, const struct setting *setting,
			  struct ws_error *err)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (const struct profile *profile = profiles; profile->name; profile++)
		g_ptr_array_add(names, (void *)profile->name);
	for (guint i = 0; i < sections->len; i++) {
		const struct config_section *section = sections->pdata[i];

		if (section->kind == SECTION_PROFILE)
			g_ptr_array_add(names, section->argument);
	}
	g_ptr_array_add(names, NULL);

	const char *meant = text_closest(setting->value, (const char *const *)names->pdata);
	g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
	int rc = ws_refuse(err, ENOENT, "there is no profile '%s'", setting->value);

	if (meant)
		ws_hint(err, "Did you mean '%s'?", meant);
	else
		ws_hint(err, "There are: %s.", all);
	return error_in_setting(err, rc, setting);
}

/* Adds the profile that is named like the command, if there is one. */
static int add_default_profile(struct policy *policy, const GPtrArray *sections,
			       const char *command, struct ws_error *err)
{
	static char source[] = "the command's name";
	g_autofree char *name = g_strdup(path_name(command));
	int rc = add_profile(policy, sections, name, err);

	if (rc > 0)
		policy_add_setting(policy, &(struct setting){ OPTION_PROFILE, RANK_BUILT_IN, true,
							      name, .source = source });
	return MIN(rc, 0);
}

/* An ACP adapter has its agent's profile, and then one that the user has named like it. */
static int add_command_profiles(struct policy *policy, const GPtrArray *sections,
				const char *command, struct ws_error *err)
{
	const char *agent = profile_of_adapter(path_name(command));
	int rc = agent ? add_default_profile(policy, sections, agent, err) : 0;

	return rc ?: add_default_profile(policy, sections, command, err);
}

/* Adds the profiles named at the highest rank that names any, or else the command's profile. */
static int add_profiles(struct policy *policy, const GPtrArray *sections, const char *command,
			struct ws_error *err)
{
	g_autoptr(GPtrArray) named = policy_settings(policy, OPTION_PROFILE);
	const struct setting *strongest = policy_setting(policy, OPTION_PROFILE);

	if (!strongest)
		return command ? add_command_profiles(policy, sections, command, err) : 0;
	for (guint i = 0; i < named->len; i++) {
		const struct setting *setting = named->pdata[i];

		if (setting->rank != strongest->rank || strcmp(setting->value, NO_PROFILE) == 0)
			continue;

		int rc = add_profile(policy, sections, setting->value, err);

		if (rc <= 0)
			return rc < 0 ? rc : refuse_profile(sections, setting, err);
	}
	return 0;
}

int policy_load(struct policy **out, const struct places *places, const char *project,
		const struct ws_option_value *given, const char *command, struct ws_error *err)
{
	static char on[] = "true", built_in[] = BUILT_IN;
	scoped(policy) policy = policy_new(places->home, project);
	g_autoptr(GPtrArray) sections = NULL;
	int rc = config_read(&sections, places->config, CONFIG_USER, err);

	warn_misnamed_configs(policy, places->config);
	policy_add_built_in_rules(policy, places);
	policy_add_setting(policy, &(struct setting){ OPTION_DEFAULT_HOSTS, RANK_BUILT_IN, true, on,
						      .source = built_in });
	if (rc == 0)
		rc = add_user_config(policy, sections, err);
	if (rc == 0)
		rc = add_project_file(policy, err);
	if (rc == 0)
		rc = policy_add_moved_secrets(policy, places->state, err);
	for (; rc == 0 && given && given->name; given++)
		rc = add_option(policy, given, err);
	if (rc == 0)
		rc = add_profiles(policy, sections, command, err);
	if (rc == 0)
		rc = policy_add_secrets(policy, sections, err);
	if (rc == 0)
		rc = policy_compile(policy, err);
	if (rc == 0)
		*out = g_steal_pointer(&policy);
	return rc;
}
