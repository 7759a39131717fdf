#include "policy/notes.h"

#include "base/path.h"
#include "policy/pattern.h"
#include "policy/private.h"

#define OUTSIDE_ROOTS "it is outside every root; add its directory with --dir"

static bool restricts(const struct setting *setting)
{
	return setting->key == OPTION_HIDE || setting->key == OPTION_RO;
}

static bool names_something(const struct policy *policy, const char *text)
{
	g_autofree char *expanded = expand_home(text, policy->home);
	g_autofree char *path = g_canonicalize_filename(expanded, policy->project);

	return path_mode(path) != 0;
}

/* A name can hold a space or a comma, so each word must make a rule by itself. */
static bool looks_like_list(const struct policy *policy, const char *value)
{
	g_auto(GStrv) words = g_strsplit_set(value, " \t,", 0);

	if (g_strv_length(words) < 2 || names_something(policy, value))
		return false;
	for (char **word = words; *word; word++)
		if (**word != '*' && !pattern_after_home(*word) && !names_something(policy, *word))
			return false;
	return true;
}

/* Only a leading $HOME is expanded. A name such as $id.tsx is no variable that is set. */
static bool has_variable(const char *value)
{
	for (const char *at = pattern_after_home(value) ?: value; (at = strchr(at, '$')); at++) {
		const char *start = at + 1 + (at[1] == '{');
		g_autofree char *name =
			g_strndup(start, strspn(start, G_CSET_A_2_Z G_CSET_DIGITS "_"));

		if (*name && g_getenv(name) && (at == value || at[-1] != '\\'))
			return true;
	}
	return false;
}

/* Each futility is why a setting cannot do what it asks for, or NULL. */

static const char *path_futility(const struct policy *policy, const struct setting *setting,
				 const char *literal)
{
	g_autofree char *path = path_resolve(literal);
	g_autofree char *in_project = g_strconcat(policy->project, literal, NULL);
	mode_t mode = path_mode(path);
	struct verdict verdict = policy_judge(policy, path, mode);

	if (policy_is_forbidden(policy, path))
		return restricts(setting) ? NULL : "cowfs's own files are never shown";
	if (!verdict.root && !mode && path_mode(in_project))
		return "it starts from /; write ./ before a path in the project";
	if (!verdict.root && mode && !restricts(setting))
		return OUTSIDE_ROOTS;
	if (restricts(setting) && verdict.shared_by)
		return "it is shared, and no rule holds in a share";
	if (setting->key == OPTION_RO && setting->rank == RANK_COMMAND_LINE && verdict.hidden_by)
		return "it is hidden; show it as well";
	if (setting->key != OPTION_KEEP)
		return NULL;
	if (policy_autorun(policy, path, mode))
		return "an autorun file is never kept; review and apply it";
	return policy_is_secret(policy, path) ? "it is hidden; show it as well" : NULL;
}

static const char *pattern_futility(const struct policy *policy, const struct setting *setting)
{
	g_autofree char *literal = pattern_literal(setting->target);

	if (looks_like_list(policy, setting->value))
		return "it is read as one name; give each its own rule";
	if (has_variable(setting->value) && !names_something(policy, setting->value))
		return "no variable is expanded, except $HOME at the start";
	return literal ? path_futility(policy, setting, literal) : NULL;
}

/* That a stronger source switches the network off is what its user meant. */
static const char *net_futility(const struct policy *policy, const struct setting *setting)
{
	enum net_mode mode = policy_net(policy);

	if (setting->key == OPTION_DENY_NET)
		return mode == NET_HOST ? "'net = host' filters nothing" : NULL;
	if (mode == NET_NONE && setting->rank >= policy_setting(policy, OPTION_NET)->rank)
		return "'net = none' lets nothing in or out";
	return NULL;
}

/* An agent whose files were moved out of home would only say that it is logged out. */
static const char *profile_futility(const struct policy *policy, const struct setting *setting)
{
	g_autofree char *literal =
		setting->key == OPTION_KEEP ? pattern_literal(setting->target) : NULL;
	g_autofree char *path =
		literal && S_ISREG(path_mode(literal)) ? path_resolve(literal) : NULL;

	return path && !policy_judge(policy, path, S_IFREG).root ? OUTSIDE_ROOTS : NULL;
}

static const char *futility(const struct policy *policy, const struct setting *setting)
{
	if (setting->built_in)
		return profile_futility(policy, setting);
	switch (setting->key) {
	case OPTION_ALLOW_NET:
	case OPTION_DENY_NET:
	case OPTION_PUBLISH:
		return net_futility(policy, setting);
	case OPTION_EMPTY_HOME:
		if (setting != policy_setting(policy, setting->key) ||
		    !policy_switch(policy, setting->key))
			return NULL;
		return strcmp(policy->home, policy->project) == 0 ? "home is the project" : NULL;
	case OPTION_RO:
		return pattern_futility(policy, setting);
	default:
		return run_options[setting->key].type == VALUE_PATTERN
			       ? pattern_futility(policy, setting)
			       : NULL;
	}
}

/* Built-in rules about any depth are left out: they would come up for every directory. */
static bool is_lost_in(const struct rule *rule, const char *share)
{
	if (rule->kind == RULE_HIDE || rule->kind == RULE_READ_ONLY)
		return pattern_may_lead_through(rule->pattern, share);
	if (rule->kind != RULE_SECRET || !pattern_leads_through(rule->pattern, share))
		return false;

	g_autofree char *secret = pattern_literal(rule->pattern);

	return secret && path_mode(secret);
}

static void note_lost_rules(struct policy *policy, const struct setting *share)
{
	for (guint i = 0; i < policy->rules->len; i++) {
		const struct rule *rule = policy->rules->pdata[i];

		if (is_lost_in(rule, share->target))
			g_ptr_array_add(
				policy->notes,
				g_strdup_printf("%s: the rule for '%s' (%s) does not hold in "
						"the shared '%s'",
						share->source, rule->pattern,
						*rule->why ? rule->why : rule->source,
						share->value));
	}
}

static void note_near_name(struct policy *policy, const struct setting *setting,
			   struct near_search *near)
{
	g_autofree char *path = near_search_find(near, setting);
	g_autofree char *label = path ? path_abbreviate(path, policy->home) : NULL;

	if (path)
		g_ptr_array_add(policy->notes,
				g_strdup_printf("%s: '%s = %s' %s nothing; did you mean '%s'?",
						setting->source, run_options[setting->key].name,
						setting->value,
						setting->key == OPTION_HIDE ? "hides" : "protects",
						label));
}

void policy_add_notes(struct policy *policy, const struct setting *setting,
		      struct near_search *near)
{
	const char *why = futility(policy, setting);

	if (why)
		g_ptr_array_add(policy->notes,
				g_strdup_printf("%s: '%s = %s' has no effect: %s", setting->source,
						run_options[setting->key].name, setting->value,
						why));
	else if (restricts(setting) && !setting->built_in)
		note_near_name(policy, setting, near);
	if (setting->key == OPTION_SHARE && S_ISDIR(path_mode(setting->target)))
		note_lost_rules(policy, setting);
}
