/* Works out which option would show a hidden path, and what a joining run would expose. */

#include "policy/private.h"

#include "base/path.h"
#include "base/real.h"
#include "base/text.h"
#include "policy/pattern.h"

/* Returns a shell-quoted --show option for exactly this path, relative to the project or home. */
static char *show_option(const struct policy *policy, const char *path)
{
	const char *in_project = path_below(path, policy->project);
	const char *in_home = path_below(path, policy->home);
	const char *start = "";

	if (in_project && *in_project && in_project != in_home) {
		start = "./";
		path = in_project;
	} else if (in_home) {
		start = "~/";
		path = in_home;
	}

	g_autofree char *escaped = pattern_escape(path);
	g_autoptr(GString) pattern = g_string_new(escaped);

	/* The log holds this character for each byte that is not UTF-8. */
	g_string_replace(pattern, "\ufffd", "?", 0);

	g_autofree char *word = text_quote_word(pattern->str);

	return g_strconcat("--show ", start, word, NULL);
}

char *policy_option_to_show(const struct policy *policy, const char *path)
{
	mode_t mode = path_mode(path) ?: S_IFREG;
	const struct rule *rule = policy_evaluate(policy, path, mode).hidden_by;

	if (!rule || rule->kind == RULE_FORBID)
		return NULL;
	if (*rule->profile)
		return g_strconcat("--profile ", rule->profile, NULL);
	return show_option(policy, path);
}

static bool hides_below(const struct policy *policy, const char *dir)
{
	POLICY_READING(policy);

	for (guint i = 0; i < policy->rules->len; i++) {
		const struct rule *rule = policy->rules->pdata[i];

		if ((rule->kind == RULE_SECRET || rule->kind == RULE_HIDE) &&
		    pattern_leads_through(rule->pattern, dir))
			return true;
	}
	return false;
}

/* Whether a setting of joining makes something visible that policy hides. */
static bool reveals(const struct policy *policy, const struct policy *joining,
		    const struct setting *setting)
{
	bool is_pattern = setting->key != OPTION_DIR;
	g_autofree char *literal =
		is_pattern ? pattern_literal(setting->target) : g_strdup(setting->target);
	struct file_info info;

	/* A glob's matches are unknown, so assume that the user's show exposes something. */
	if (!literal)
		return setting->key == OPTION_SHOW && !setting->built_in;

	g_autofree char *path = path_resolve(literal);

	if (real_stat(path, &info) < 0 || policy_access(joining, path, info.mode) == ACCESS_HIDDEN)
		return false;
	if (policy_access(policy, path, info.mode) >= ACCESS_TRAVERSE)
		return true;
	return setting->key == OPTION_SHOW && !setting->built_in && hides_below(policy, path);
}

GPtrArray *policy_revealed_by(const struct policy *policy, const struct policy *joining)
{
	GPtrArray *revealing = g_ptr_array_new();

	for (guint i = 0; i < joining->settings->len; i++) {
		struct setting *setting = joining->settings->pdata[i];
		enum option_key key = setting->key;

		if ((key == OPTION_DIR || key == OPTION_RO || key == OPTION_SHOW ||
		     (key == OPTION_KEEP && !setting->built_in)) &&
		    !policy_has_setting(policy, setting) && reveals(policy, joining, setting))
			g_ptr_array_add(revealing, setting);
	}
	return revealing;
}
