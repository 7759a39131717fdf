/* Compiles settings to rules, and rejects settings that cannot work. */

#include "policy/private.h"

#include "base/path.h"
#include "policy/config.h"
#include "policy/links.h"
#include "policy/pattern.h"

#include <assert.h>

int error_in_setting(struct ws_error *err, int rc, const struct setting *setting)
{
	g_autofree char *option = g_strconcat("--", run_options[setting->key].name, NULL);

	return error_at(err, rc, setting->rank == RANK_COMMAND_LINE ? option : setting->source);
}

/* Returns the directory against which the setting's relative PATH is resolved. */
static char *base_of(const struct policy *policy, const struct setting *setting)
{
	return setting->rank == RANK_COMMAND_LINE ? path_resolve(".") : g_strdup(policy->project);
}

static char *absolute_path(const struct policy *policy, const struct setting *setting,
			   const char *text)
{
	g_autofree char *path = expand_home(text, policy->home);
	g_autofree char *base = base_of(policy, setting);

	return path[0] == '/' ? g_steal_pointer(&path) : path_join(base, path);
}

static int check_usable(const struct policy *policy, const char *path, struct ws_error *err)
{
	struct stat info;

	if (policy_is_forbidden(policy, path))
		return ws_refuse(err, EPERM, "cannot use '%s': cowfs's own files are never shown",
				 path);
	if (stat(path, &info) == 0)
		return 0;

	int rc = ws_fail(err, errno, "cannot use '%s'", path);

	if (rc == -ENOENT)
		ws_hint(err, "Correct the path, or create it first.");
	return rc;
}

/* Fails unless path exists and can be overlaid. */
static int check_root(const struct policy *policy, const char *path, bool may_be_file,
		      struct ws_error *err)
{
	int rc = check_usable(policy, path, err);
	mode_t mode = path_mode(path);

	if (rc < 0)
		return rc;
	if (!path[1] || path_within(path, "/proc") || path_within(path, "/sys") ||
	    strcmp(path, "/dev") == 0 || strcmp(path, "/run") == 0) {
		rc = ws_refuse(err, EINVAL, "cannot overlay '%s': the sandbox has its own", path);
		ws_hint(err, "Name the directories that the command needs.");
	} else if (!S_ISDIR(mode) && !(may_be_file && S_ISREG(mode))) {
		rc = ws_fail(err, ENOTDIR, "cannot overlay '%s'", path);
		ws_hint(err, "Name the directory that holds it.");
	}
	return rc;
}

/* Sets *target for ro, whose value is a literal path if that exists, and otherwise a pattern. */
static int read_only_target(const struct policy *policy, const struct setting *setting,
			    char **target, struct ws_error *err)
{
	g_autofree char *path = absolute_path(policy, setting, setting->value);

	if (!path_mode(path)) {
		int rc = pattern_check(setting->value, err);

		if (rc < 0)
			return rc;

		g_autofree char *literal = pattern_literal(setting->value);

		g_free(path);
		path = literal ? absolute_path(policy, setting, literal) : NULL;
	}

	g_autofree char *base = base_of(policy, setting);
	g_autofree char *resolved = path ? path_resolve(path) : NULL;

	*target =
		path ? pattern_escape(resolved) : pattern_make(setting->value, policy->home, base);
	return 0;
}

int setting_target(const struct policy *policy, const struct setting *setting, char **target,
		   struct ws_error *err)
{
	if (run_options[setting->key].type == VALUE_PATTERN)
		*target = pattern_make(setting->value, policy->home, policy->project);
	if (run_options[setting->key].type != VALUE_PATH)
		return 0;
	if (setting->key == OPTION_RO)
		return read_only_target(policy, setting, target, err);

	g_autofree char *path = absolute_path(policy, setting, setting->value);

	*target = path_resolve(path);
	return setting->key == OPTION_DIR ? check_root(policy, *target, false, err)
					  : check_usable(policy, *target, err);
}

static struct rule rule_for(const struct setting *setting, enum rule_kind kind)
{
	return (struct rule){ kind, setting->rank, .pattern = setting->target,
			      .source = setting->source };
}

static void add_rules(struct policy *policy, const struct setting *setting)
{
	static const enum rule_kind kinds[] = {
		[OPTION_DIR] = RULE_ROOT,        [OPTION_RO] = RULE_READ_ONLY,
		[OPTION_HIDE] = RULE_HIDE,       [OPTION_SHOW] = RULE_SHOW,
		[OPTION_SCRATCH] = RULE_SCRATCH, [OPTION_KEEP] = RULE_KEEP,
		[OPTION_AUTORUN] = RULE_AUTORUN, [OPTION_SHARE] = RULE_SHARE,
		[OPTION_MASK] = RULE_MASK,
	};

	static_assert(G_N_ELEMENTS(kinds) == 9, "the path options come first, without a gap");
	if (setting->key >= G_N_ELEMENTS(kinds))
		return;

	struct rule rule = rule_for(setting, kinds[setting->key]);

	if (rule.kind == RULE_ROOT || rule.kind == RULE_SHARE)
		policy_add_literal_rule(policy, rule, setting->target);
	else
		policy_add_rule(policy, &rule);
	/* Only a hidden file is masked. Masking a tracked one would make git see a change. */
	if (rule.kind == RULE_MASK) {
		rule.kind = RULE_SECRET;
		rule.conditions = IF_FILE | IF_NO_SAMPLE;
		rule.why = "a masked file";
		policy_add_rule(policy, &rule);
	}
	/* Naming a path implies showing it, except in .cowfs, which may only tighten. */
	if ((rule.kind == RULE_READ_ONLY || rule.kind == RULE_KEEP) &&
	    !strstr(setting->target, "/**/") && setting->rank != RANK_PROJECT_FILE) {
		rule.kind = RULE_IMPLIED_SHOW;
		policy_add_rule(policy, &rule);
	}
}

/* Hides home with the lowest rank, so that any rule for a path in home overrides it. */
static void add_empty_home(struct policy *policy)
{
	if (!policy_switch(policy, OPTION_EMPTY_HOME) || strcmp(policy->home, policy->project) == 0)
		return;

	struct rule rule = { RULE_HIDE, RANK_BUILT_IN, .why = "empty-home",
			     .source = policy_setting(policy, OPTION_EMPTY_HOME)->source };

	policy_add_literal_rule(policy, rule, policy->home);
}

static int check_glob_in_roots(const struct policy *policy, const char *pattern,
			       struct ws_error *err)
{
	g_auto(GStrv) roots = policy_roots(policy);

	for (char **root = roots; *root; root++) {
		g_autofree char *escaped = pattern_escape(*root);

		if (path_within(pattern, escaped) || pattern_may_lead_through(pattern, *root))
			return 0;
	}

	int rc = ws_refuse(err, EINVAL, "'%s' is outside every root, and a glob brings nothing in",
			   pattern);

	ws_hint(err, "Name the directory.");
	return rc;
}

/* Makes the path of an ro setting a root if it lies outside all roots. */
static int add_read_only_root(struct policy *policy, const struct setting *setting,
			      struct ws_error *err)
{
	g_autofree char *path = pattern_literal(setting->target);

	if (setting->rank == RANK_PROJECT_FILE || (path && policy_evaluate(policy, path, 0).root))
		return 0;
	if (!path)
		return check_glob_in_roots(policy, setting->target, err);

	int rc = check_root(policy, path, true, err);
	struct rule root = rule_for(setting, RULE_ROOT);

	root.conditions = ONLY_TO_READ;
	if (rc == 0)
		policy_add_literal_rule(policy, root, path);
	return rc;
}

/* A share bypasses the overlay, so this fails if it contains a hidden, ro or forbidden path. */
static int check_share(const struct policy *policy, const struct setting *share,
		       struct ws_error *err)
{
	for (guint i = 0; i < policy->rules->len; i++) {
		const struct rule *rule = policy->rules->pdata[i];
		bool binding = rule->kind == RULE_HIDE || rule->kind == RULE_READ_ONLY;
		int rc;

		if ((!binding && rule->kind != RULE_FORBID) ||
		    !pattern_leads_through(rule->pattern, share->target))
			continue;
		if (binding)
			rc = ws_refuse(err, EINVAL,
				       "cannot share '%s': the rule for '%s' (%s) would not hold",
				       share->target, rule->pattern, rule->source);
		else
			rc = ws_refuse(err, EPERM, "cannot share '%s': it holds cowfs's own files",
				       share->target);
		ws_hint(err, "Share a directory further down.");
		return rc;
	}
	return 0;
}

static int check_visible(const struct policy *policy, const char *root, struct ws_error *err)
{
	const struct rule *rule = policy_evaluate(policy, root, S_IFDIR).hidden_by;

	if (!rule)
		return 0;

	g_autofree char *option = policy_option_to_show(policy, root);
	int rc = ws_refuse(err, EPERM, "cannot work in '%s': it is hidden, as %s", root, rule->why);

	if (option)
		ws_hint(err, "If the command may see it, add %s.", option);
	return rc;
}

int policy_compile(struct policy *policy, struct ws_error *err)
{
	const GPtrArray *settings = policy->settings;

	add_empty_home(policy);
	if (policy_switch(policy, OPTION_SYSTEM))
		policy_add_system_roots(policy);
	for (guint i = 0; i < settings->len; i++)
		add_rules(policy, settings->pdata[i]);
	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];
		int rc = setting->key == OPTION_RO ? add_read_only_root(policy, setting, err) : 0;

		if (rc < 0)
			return error_in_setting(err, rc, setting);
	}
	policy_follow_links(policy, 0, false);
	policy_warn_about_settings(policy);
	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];
		int rc = 0;

		if (setting->key == OPTION_SHARE)
			rc = check_share(policy, setting, err);
		else if (setting->key == OPTION_DIR)
			rc = check_visible(policy, setting->target, err);
		if (rc < 0)
			return error_in_setting(err, rc, setting);
	}
	return check_visible(policy, policy->project, err);
}
