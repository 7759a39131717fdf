#include "policy_list.h"

#include "output.h"
#include "style.h"

#include "base/path.h"
#include "base/text.h"
#include "net/registries.h"
#include "policy/hosts.h"
#include "policy/pattern.h"
#include "sandbox/environment.h"

#define ANY_DEPTH "/**/"
#define LIST_INDENT 4

static const char *const rule_names[RULE_KIND_COUNT] = {
	[RULE_ROOT] = "dir",    [RULE_FORBID] = "hide",     [RULE_SECRET] = "hide",
	[RULE_HIDE] = "hide",   [RULE_SHOW] = "show",       [RULE_REACH] = "show",
	[RULE_SHARE] = "share", [RULE_READ_ONLY] = "ro",    [RULE_SCRATCH] = "scratch",
	[RULE_KEEP] = "keep",   [RULE_AUTORUN] = "autorun",
};

/* A pattern as it would be typed. */
static char *pattern_label(const struct ws_workspace *ws, const char *pattern)
{
	g_autofree char *project = pattern_escape(ws->project);
	g_autofree char *home = pattern_escape(ws->places.home);
	const char *in_project = path_below(pattern, project);

	if (g_str_has_prefix(pattern, ANY_DEPTH))
		return g_strdup(pattern + strlen(ANY_DEPTH));
	if (in_project && *in_project && !path_within(home, project))
		return path_join(".", in_project);
	return path_abbreviate(pattern, home);
}

static char *rule_origin(const struct rule *rule)
{
	return g_strconcat(rule->source, *rule->why ? ": " : "", rule->why, NULL);
}

void print_rule(const struct ws_workspace *ws, const struct rule *rule)
{
	g_autofree char *pattern = pattern_label(ws, rule->pattern);
	g_autofree char *origin = rule_origin(rule);
	g_autofree char *link = *rule->link ? style_path(ws, rule->link) : NULL;

	say("  %s %s  (%s%s%s)", rule_names[rule->kind], pattern, origin,
	    link ? "; through the link " : "", link ?: "");
}

/* The values that one source gives one option. */
struct group {
	const char *name;
	char *origin;
	GPtrArray *values;
};

static void group_free(void *data)
{
	struct group *group = data;

	g_ptr_array_unref(group->values);
	g_free(group->origin);
	g_free(group);
}

static void add_value(GPtrArray *groups, const char *name, const char *origin, const char *value)
{
	struct group *group = NULL;

	for (guint i = groups->len; !group && i-- > 0;) {
		struct group *other = groups->pdata[i];

		if (strcmp(other->name, name) == 0 && strcmp(other->origin, origin) == 0)
			group = other;
	}
	if (!group) {
		group = g_new(struct group, 1);
		*group = (struct group){ name, g_strdup(origin),
					 g_ptr_array_new_with_free_func(g_free) };
		g_ptr_array_add(groups, group);
	}
	if (!g_ptr_array_find_with_equal_func(group->values, value, g_str_equal, NULL))
		g_ptr_array_add(group->values, g_strdup(value));
}

static void print_wrapped(const GPtrArray *values)
{
	g_autoptr(GString) line = g_string_new(NULL);
	int room = style_screen().columns - LIST_INDENT;

	for (guint i = 0; i < values->len; i++) {
		g_autofree char *value = text_safe(values->pdata[i]);

		if (line->len && style_width(line->str) + 2 + style_width(value) > room) {
			say("%*s%s", LIST_INDENT, "", line->str);
			g_string_truncate(line, 0);
		}
		g_string_append_printf(line, "%s%s", line->len ? "  " : "", value);
	}
	say("%*s%s", LIST_INDENT, "", line->str);
}

/* Empties groups. */
static void print_section(const char *title, GPtrArray *groups)
{
	const struct stream stream = stream_for(stdout);

	if (groups->len) {
		stream_printf(&stream, COLOUR_BOLD, "%s", title);
		stream_end(&stream);
	}
	for (guint i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];

		if (group->values->len == 1) {
			say("  %s %s  (%s)", group->name, (char *)group->values->pdata[0],
			    group->origin);
		} else {
			say("  %s  (%s)", group->name, group->origin);
			print_wrapped(group->values);
		}
	}
	g_ptr_array_set_size(groups, 0);
}

static void add_rules(GPtrArray *groups, const struct ws_workspace *ws, const struct policy *policy,
		      unsigned kinds, bool built_in)
{
	g_autoptr(GPtrArray) rules = policy_rules(policy);

	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];

		if (!(kinds & RULE_BIT(rule->kind)) ||
		    (strcmp(rule->source, BUILT_IN) == 0) != built_in)
			continue;

		g_autofree char *pattern = pattern_label(ws, rule->pattern);
		g_autofree char *origin = rule_origin(rule);

		add_value(groups, rule_names[rule->kind], origin, pattern);
	}
}

static void add_settings(GPtrArray *groups, const struct policy *policy, enum option_key key)
{
	g_autoptr(GPtrArray) settings = policy_settings(policy, key);

	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];
		size_t shown = strcspn(setting->value, key == OPTION_ENV ? "=" : "");

		/* A variable's value may be a secret, and this list gets pasted into reports. */
		g_autofree char *value = g_strdup_printf("%.*s%s", (int)shown, setting->value,
							 setting->value[shown] ? "=..." : "");

		add_value(groups, run_options[key].name, setting->source, value);
	}
}

static void add_strongest(GPtrArray *groups, const struct policy *policy, enum option_key key)
{
	const struct setting *setting = policy_setting(policy, key);

	if (setting)
		add_value(groups, run_options[key].name, setting->source, setting->value);
}

static void add_hosts(GPtrArray *groups, const struct ws_workspace *ws, const struct policy *policy)
{
	const char *name = run_options[OPTION_ALLOW_NET].name;
	scoped(allowed) allowed = allowed_open(&ws->places, ws->project);

	add_settings(groups, policy, OPTION_DENY_NET);
	add_settings(groups, policy, OPTION_ALLOW_NET);
	for (const char *const *host = allowed_hosts(allowed); *host; host++)
		add_value(groups, name, "cowfs allow", *host);
	add_strongest(groups, policy, OPTION_DEFAULT_HOSTS);
	if (!policy_switch(policy, OPTION_DEFAULT_HOSTS))
		return;

	g_autoptr(GPtrArray) registries = registries_list(&ws->places, ws->project);

	for (guint i = 0; i < registries->len; i++) {
		const struct registry *registry = registries->pdata[i];

		add_value(groups, name, registry->source, registry->host);
	}
}

static void add_network(GPtrArray *groups, const struct ws_workspace *ws,
			const struct policy *policy)
{
	if (!policy_setting(policy, OPTION_NET))
		add_value(groups, run_options[OPTION_NET].name, BUILT_IN, "filtered");
	add_strongest(groups, policy, OPTION_NET);
	if (policy_net(policy) == NET_FILTERED)
		add_hosts(groups, ws, policy);
	add_settings(groups, policy, OPTION_PUBLISH);
}

static void add_removed_variables(GPtrArray *groups, const struct policy *policy)
{
	g_autoptr(GPtrArray) removed = g_ptr_array_new_with_free_func(g_free);

	g_strfreev(sandbox_environment((const char *const *)environ, policy, "", removed));
	for (guint i = 0; i < removed->len; i++)
		add_value(groups, "unset", BUILT_IN ": credentials; to pass one: --env NAME",
			  removed->pdata[i]);
}

static void add_others(GPtrArray *groups, const struct policy *policy)
{
	static const enum option_key single[] = { OPTION_CLEAR_ENV, OPTION_TRACE, OPTION_MAX_SIZE,
						  OPTION_COMMITS };

	add_settings(groups, policy, OPTION_PROFILE);
	add_settings(groups, policy, OPTION_ENV);
	for (size_t i = 0; i < G_N_ELEMENTS(single); i++)
		add_strongest(groups, policy, single[i]);
}

void print_policy(const struct ws_workspace *ws, const struct policy *policy)
{
	/* The long built-in lists go first, so that the user's own rules stay on the screen. */
	static const struct {
		const char *title;
		unsigned kinds;
		bool built_in;
	} sections[] = {
		{ "Flagged in review", RULE_BIT(RULE_AUTORUN), true },
		{ "Left out of review", RULE_BIT(RULE_SCRATCH), true },
		{ "Hidden", RULE_BIT(RULE_FORBID) | RULE_BIT(RULE_SECRET), true },
		{ "Overlaid", RULE_BIT(RULE_ROOT), true },
		{ "Further rules for paths", ~RULE_BIT(RULE_REACH), false },
	};
	g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		add_rules(groups, ws, policy, sections[i].kinds, sections[i].built_in);
		print_section(sections[i].title, groups);
	}
	add_network(groups, ws, policy);
	print_section("Network", groups);
	add_removed_variables(groups, policy);
	print_section("Removed variables", groups);
	add_others(groups, policy);
	print_section("Other settings", groups);
}
