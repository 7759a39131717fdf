/* Expands the tables of tables.c into rules and settings for this user and environment. */

#include "policy/private.h"

#include "base/path.h"
#include "policy/pattern.h"
#include "policy/profiles.h"
#include "policy/tables.h"

#include <stdlib.h>

/* Splits a colon-separated list, and returns its absolute paths other than "/". */
static char **paths_in(const char *value)
{
	g_auto(GStrv) parts = g_strsplit(value ? value : "", ":", 0);
	g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

	for (char **part = parts; *part; part++) {
		g_autofree char *path = **part == '/' ? g_canonicalize_filename(*part, "/") : NULL;

		if (path && path[1])
			g_strv_builder_add(paths, path);
	}
	return g_strv_builder_end(paths);
}

/* If a variable such as XDG_CONFIG_HOME moves word's directory, adds the moved patterns. */
static void add_relocated(GPtrArray *patterns, const struct policy *policy, const char *word,
			  const struct relocation *relocation)
{
	const char *rest = path_below(word, relocation->usual);
	g_auto(GStrv) paths = rest ? paths_in(getenv(relocation->variable)) : NULL;

	for (char **path = paths; path && *path; path++) {
		g_autofree char *escaped = pattern_escape(*path);

		if (*rest || !path_within(policy->home, *path))
			g_ptr_array_add(patterns, path_join(escaped, rest));
	}
}

/* Returns the absolute patterns for a table's list, at both the usual and the relocated paths. */
static GPtrArray *expand(const struct policy *policy, const char *list)
{
	GPtrArray *patterns = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) words = g_strsplit(list, " ", 0);
	g_autofree char *home = pattern_escape(policy->home);
	g_autofree char *project = pattern_escape(policy->project);

	for (char **word = words; *word; word++) {
		if (g_str_has_prefix(*word, "./")) {
			g_ptr_array_add(patterns, path_join(project, *word + 2));
		} else if (g_str_has_prefix(*word, "~/")) {
			g_ptr_array_add(patterns, path_join(home, *word + 2));
			for (const struct relocation *moved = relocations; moved->usual; moved++)
				add_relocated(patterns, policy, *word, moved);
		} else {
			g_ptr_array_add(patterns, path_join("/**", *word));
		}
	}
	return patterns;
}

static void add_list(struct policy *policy, struct rule rule, const char *list)
{
	g_autoptr(GPtrArray) patterns = expand(policy, list);

	rule.source = BUILT_IN;
	for (guint i = 0; i < patterns->len; i++) {
		rule.pattern = patterns->pdata[i];
		policy_add_rule(policy, &rule);
	}
}

static void add_groups(struct policy *policy, enum rule_kind kind, const struct rule_group *group)
{
	for (; group->why; group++)
		add_list(policy,
			 (struct rule){ kind, .conditions = group->conditions, .why = group->why },
			 group->patterns);
}

/* Hides every agent's login. The agent's own profile shows it again. */
static void add_logins(struct policy *policy)
{
	struct rule login = { RULE_SECRET, .why = "an agent's login or prompt history" };

	for (const struct profile *profile = profiles; profile->name; profile++) {
		login.profile = profile->name;
		add_list(policy, login, profile->logins);
		if (!profile->settings_with_keys)
			continue;

		struct rule settings = { RULE_SECRET, .conditions = IF_FILE | IF_HOLDS_LOGIN,
					 .why = "a token or password", .profile = profile->name };

		add_list(policy, settings, profile->settings_with_keys);
	}
}

void policy_add_root(struct policy *policy, const char *path, const char *why)
{
	policy_add_literal_rule(policy, (struct rule){ RULE_ROOT, .source = BUILT_IN, .why = why },
				path);
}

void policy_add_autorun(struct policy *policy, const char *dir, const char *name,
			unsigned conditions, const char *why)
{
	g_autofree char *escaped = pattern_escape(dir);
	g_autofree char *pattern = path_join(escaped, name);

	policy_add_rule(policy,
			&(struct rule){ RULE_AUTORUN, .conditions = conditions, .pattern = pattern,
					.source = BUILT_IN, .why = why });
}

static void add_programs(struct policy *policy)
{
	/* The user cannot write to these, and listing them would slow each review. */
	static const char *const skipped[] = { "/bin", "/sbin", "/usr/bin", "/usr/sbin", NULL };
	g_auto(GStrv) dirs = paths_in(getenv("PATH"));

	for (char **dir = dirs; *dir; dir++)
		if (!g_strv_contains(skipped, *dir))
			policy_add_autorun(policy, *dir, "*", IF_FILE, "is a program on your PATH");
}

void policy_add_built_in_rules(struct policy *policy, const struct places *places)
{
	g_autofree char *usual = path_join(policy->home, USUAL_STATE_HOME "/cowfs");
	g_autofree char *usual_state = path_resolve(usual);

	policy_add_root(policy, policy->project, "the project");
	policy_add_root(policy, policy->home, "home");

	policy_forbid(policy, places->state);
	policy_forbid(policy, places->runtime);
	/* Runs without XDG_STATE_HOME keep their workspaces in the default state directory. */
	if (path_mode(usual_state))
		policy_forbid(policy, usual_state);
	add_groups(policy, RULE_SECRET, secret_groups);
	add_logins(policy);
	add_groups(policy, RULE_SCRATCH, scratch_groups);
	add_groups(policy, RULE_AUTORUN, autorun_groups);
	add_programs(policy);
	policy_add_git_paths(policy);
	policy_add_autorun(policy, places->config, "", 0, "is cowfs's own config");
}

GPtrArray *policy_agent_places(const struct policy *policy)
{
	GPtrArray *places = g_ptr_array_new_with_free_func(g_free);

	for (const struct profile *profile = profiles; profile->name; profile++) {
		g_autoptr(GPtrArray) patterns = expand(policy, profile->lists[OPTION_SHOW]);

		for (guint i = 0; i < patterns->len; i++) {
			g_autofree char *path = pattern_literal(patterns->pdata[i]);

			if (path)
				g_ptr_array_add(places, path_resolve(path));
		}
	}
	return places;
}

static void add_profile_list(struct policy *policy, struct setting setting, const char *list)
{
	if (run_options[setting.key].type != VALUE_PATTERN) {
		g_auto(GStrv) words = g_strsplit(list, " ", 0);

		for (char **word = words; *word; word++) {
			setting.value = *word;
			policy_add_setting(policy, &setting);
		}
		return;
	}

	g_autoptr(GPtrArray) patterns = expand(policy, list);

	for (guint i = 0; i < patterns->len; i++) {
		setting.value = setting.target = patterns->pdata[i];
		policy_add_setting(policy, &setting);
	}
}

bool policy_add_built_in_profile(struct policy *policy, const char *name)
{
	const struct profile *profile = profiles;

	while (profile->name && strcmp(profile->name, name) != 0)
		profile++;
	if (!profile->name)
		return false;

	g_autofree char *source = g_strconcat("profile ", name, NULL);

	for (int key = 0; key < OPTION_COUNT; key++)
		if (profile->lists[key])
			add_profile_list(
				policy,
				(struct setting){ key, RANK_PROFILE, true, .source = source },
				profile->lists[key]);

	/* Each login needs its own rule: with empty-home, showing its directory is not enough. */
	struct setting show = { OPTION_SHOW, RANK_PROFILE, true, .source = source };

	add_profile_list(policy, show, profile->logins);
	if (profile->settings_with_keys)
		add_profile_list(policy, show, profile->settings_with_keys);
	return true;
}
