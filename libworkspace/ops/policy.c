/* Loads the policy of a run, describes it to people, and edits the allowed hosts. */

#include "base/path.h"
#include "base/text.h"
#include "net/acl.h"
#include "net/registries.h"
#include "net/secrets.h"
#include "ops/run.h"
#include "policy/masks.h"
#include "policy/pattern.h"
#include "policy/rule.h"
#include "policy/system.h"
#include "sandbox/sandbox.h"

#define ANY_DEPTH "/**/"

const struct ws_option *ws_sandbox_options(void)
{
	static struct ws_option options[OPTION_COUNT + 1];
	size_t count = 0;

	for (int key = 0; key < OPTION_COUNT; key++) {
		const struct run_option *option = &run_options[key];
		bool repeats = option->type != VALUE_NET && option->type != VALUE_SIZE;

		if (!option->config_only)
			options[count++] = (struct ws_option){ option->name, option->value,
							       option->help, repeats };
	}
	return options;
}

bool ws_settings_are_valid(const struct ws_option_value *settings)
{
	for (; settings->name; settings++) {
		g_autofree char *value = NULL;
		int key = option_find(settings->name);

		if (key < 0 || value_check(key, settings->value, &value, NULL) < 0)
			return false;
	}
	return true;
}

static int load_with_system(struct policy **out, const struct ws_workspace *ws,
			    const struct ws_option_value *settings, const char *command,
			    struct ws_error *err)
{
	g_autoptr(GArray) all = g_array_new(true, true, sizeof(*settings));
	const struct ws_option_value system = { run_options[OPTION_SYSTEM].name, NULL };

	for (; settings && settings->name; settings++)
		g_array_append_vals(all, settings, 1);
	g_array_append_vals(all, &system, 1);
	return policy_load(out, &ws->places, ws->project, (void *)all->data, command, err);
}

int load_policy(struct policy **out, struct ws_workspace *ws,
		const struct ws_option_value *settings, const char *command, struct ws_error *err)
{
	int rc = policy_load(out, &ws->places, ws->project, settings, command, err);

	if (rc == 0 && !policy_has_system(*out) && has_system_changes(ws)) {
		g_clear_pointer(out, policy_free);
		rc = load_with_system(out, ws, settings, command, err);
	}
	if (rc < 0)
		return rc;

	const GPtrArray *notes = policy_warnings(*out);

	for (guint i = 0; i < notes->len; i++)
		ws_warn(ws, NULL, "%s", (const char *)notes->pdata[i]);
	return 0;
}

char *remedy_for(const struct policy *policy, const struct event *blocked)
{
	const char *host = event_text(blocked, "host");
	const char *path = event_text(blocked, "path");

	if (!host)
		return path ? policy_option_to_show(policy, path) : NULL;
	if (event_flag(blocked, "denied"))
		return g_strdup("remove its deny-net rule");

	g_autofree char *word = text_quote_word(host);

	return g_strconcat("cowfs allow ", word, NULL);
}

static const char *const rule_names[RULE_KIND_COUNT] = {
	[RULE_ROOT] = "dir",    [RULE_FORBID] = "hide",     [RULE_SECRET] = "hide",
	[RULE_HIDE] = "hide",   [RULE_SHOW] = "show",       [RULE_IMPLIED_SHOW] = "show",
	[RULE_SHARE] = "share", [RULE_READ_ONLY] = "ro",    [RULE_SCRATCH] = "scratch",
	[RULE_KEEP] = "keep",   [RULE_AUTORUN] = "autorun", [RULE_MASK] = "mask",
};

/* Returns a pattern as the user would type it, relative to the project or to home. */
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

static void group_free(void *data)
{
	struct ws_policy_group *group = data;

	g_ptr_array_unref(group->values);
	g_free(group->origin);
	g_free(group);
}

/* Adds value to the group for this option name and origin, which is created if need be. */
static void add_value(GPtrArray *groups, const char *name, const char *origin, const char *value)
{
	struct ws_policy_group *group = NULL;

	for (guint i = groups->len; !group && i-- > 0;) {
		struct ws_policy_group *other = groups->pdata[i];

		if (!other->section && !strcmp(other->name, name) && !strcmp(other->origin, origin))
			group = other;
	}
	if (!group) {
		group = g_new(struct ws_policy_group, 1);
		*group = (struct ws_policy_group){ NULL, name, g_strdup(origin),
						   g_ptr_array_new_with_free_func(g_free) };
		g_ptr_array_add(groups, group);
	}
	if (!g_ptr_array_find_with_equal_func(group->values, value, g_str_equal, NULL))
		g_ptr_array_add(group->values, g_strdup(value));
}

/* Puts the groups that were added since the last call into the section title. */
static void end_section(GPtrArray *groups, const char *title)
{
	for (guint i = 0; i < groups->len; i++) {
		struct ws_policy_group *group = groups->pdata[i];

		group->section = group->section ?: title;
	}
}

/* Adds the rules whose kind is in the mask kinds: either the built-in ones or all others. */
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

/* Adds the one setting of key that takes precedence, if key is set at all. */
static void add_strongest(GPtrArray *groups, const struct policy *policy, enum option_key key)
{
	const struct setting *setting = policy_setting(policy, key);

	if (setting)
		add_value(groups, run_options[key].name, setting->source, setting->value);
}

static void add_hosts(GPtrArray *groups, const struct ws_workspace *ws, const struct policy *policy)
{
	const char *name = run_options[OPTION_ALLOW_NET].name;
	scoped(allowlist) allowed = allowlist_open(&ws->places, ws->project);

	add_settings(groups, policy, OPTION_DENY_NET);
	add_settings(groups, policy, OPTION_ALLOW_NET);
	for (const char *const *host = allowlist_hosts(allowed); *host; host++)
		add_value(groups, name, "cowfs allow", *host);
	add_strongest(groups, policy, OPTION_DEFAULT_HOSTS);
	if (!policy_switch(policy, OPTION_DEFAULT_HOSTS))
		return;

	g_autoptr(GPtrArray) registries =
		registries_list(&ws->places, ws->project, policy_has_system(policy));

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
	add_settings(groups, policy, OPTION_SSH);
}

static void add_secret(GPtrArray *groups, const struct secret *secret, const char *why_real)
{
	g_autoptr(GString) origin = g_string_new(secret->source);

	if (why_real)
		g_string_append_printf(origin, ": the real value is inside, since %s", why_real);
	else
		g_string_append_printf(origin, ": a %splaceholder for",
				       secret->read_only ? "read-only " : "");
	for (guint i = 0; !why_real && i < secret->hosts->len; i++) {
		g_autofree char *host = acl_describe(&g_array_index(secret->hosts, struct host, i));

		g_string_append_printf(origin, "%s %s", i ? "," : "", host);
	}
	add_value(groups, run_options[why_real ? OPTION_ENV : OPTION_SECRET].name, origin->str,
		  secret->name);
}

static void add_secrets(GPtrArray *groups, const struct ws_workspace *ws,
			const struct policy *policy)
{
	g_autoptr(GPtrArray) removed = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) env = sandbox_environment((const char *const *)environ, policy, "", removed);
	g_autoptr(GArray) keys =
		profile_keys(&(struct profile_run){ &ws->places, ws->project, policy, NULL, env });
	const GPtrArray *named = policy_secrets(policy);

	for (guint i = 0; i < named->len; i++)
		add_secret(groups, named->pdata[i],
			   secret_is_overridden(policy, named->pdata[i]) ? "--env passes it"
									 : NULL);
	for (guint i = 0; i < keys->len; i++) {
		const struct profile_key *key = &g_array_index(keys, struct profile_key, i);

		add_secret(groups, key->secret, key->why_real);
	}
}

static void add_removed_variables(GPtrArray *groups, const struct policy *policy)
{
	g_autoptr(GPtrArray) removed = g_ptr_array_new_with_free_func(g_free);

	g_strfreev(sandbox_environment((const char *const *)environ, policy, "", removed));
	for (guint i = 0; i < removed->len; i++)
		if (!policy_secret(policy, removed->pdata[i]))
			add_value(groups, "unset",
				  BUILT_IN ": credentials; to pass one: --env NAME",
				  removed->pdata[i]);
}

static void add_others(GPtrArray *groups, const struct policy *policy)
{
	add_settings(groups, policy, OPTION_PROFILE);
	add_settings(groups, policy, OPTION_ENV);
	add_strongest(groups, policy, OPTION_CLEAR_ENV);
	add_strongest(groups, policy, OPTION_ACP);
	add_strongest(groups, policy, OPTION_TRACE);
	add_strongest(groups, policy, OPTION_MAX_SIZE);
	add_strongest(groups, policy, OPTION_MAX_MEMORY);
	add_strongest(groups, policy, OPTION_PRELOAD);
	add_strongest(groups, policy, OPTION_HOOKS);
	add_strongest(groups, policy, OPTION_COMMITS);
}

int ws_list_policy(struct ws_workspace *ws, const struct ws_option_value *settings, GPtrArray **all,
		   struct ws_error *err)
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
		{ "Further rules for paths", ~RULE_BIT(RULE_IMPLIED_SHOW), false },
	};
	scoped(policy) policy = NULL;
	int rc = load_policy(&policy, ws, settings, NULL, err) ?: secrets_check(policy, err);

	if (rc < 0)
		return rc;
	GPtrArray *groups = *all = g_ptr_array_new_with_free_func(group_free);
	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
		add_rules(groups, ws, policy, sections[i].kinds, sections[i].built_in);
		end_section(groups, sections[i].title);
	}
	add_network(groups, ws, policy);
	end_section(groups, "Network");
	add_secrets(groups, ws, policy);
	end_section(groups, "Secrets");
	add_removed_variables(groups, policy);
	end_section(groups, "Removed variables");
	add_others(groups, policy);
	end_section(groups, "Other settings");
	return 0;
}

struct explanation {
	const struct ws_workspace *ws;
	char *(*label)(const struct ws_workspace *ws, const char *path);
	GPtrArray *lines;
};

G_GNUC_PRINTF(2, 3) static void add_line(struct explanation *out, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_ptr_array_add(out->lines, g_strdup_vprintf(format, values));
	va_end(values);
}

static void add_rule_line(struct explanation *out, const struct rule *rule)
{
	g_autofree char *pattern = pattern_label(out->ws, rule->pattern);
	g_autofree char *origin = rule_origin(rule);
	g_autofree char *link = *rule->link ? out->label(out->ws, rule->link) : NULL;

	add_line(out, "  %s %s  (%s%s%s)", rule_names[rule->kind], pattern, origin,
		 link ? "; through the link " : "", link ?: "");
}

/* Explains a path that lies in no root and no share. */
static void explain_outside(struct explanation *out, const struct policy *policy, const char *label,
			    const char *path)
{
	g_autofree char *word = text_quote_word(path);
	const struct rule *hide = policy_hide_rule(policy, path, path_mode(path));

	if (hide) {
		add_line(out, "%s: hidden", label);
		add_line(out, "  hide %s  (%s)", hide->pattern, hide->source);
	} else if (mounts_is_system(path)) {
		add_line(out, "%s: read-only", label);
		add_line(out, "  It is in a system directory.");
	} else if (mounts_is_private(path)) {
		add_line(out, "%s: private", label);
		add_line(out, "  The sandbox has its own.");
	} else {
		add_line(out, "%s: absent", label);
		add_line(out, "  It is outside every root. To bring it in: --ro %s", word);
	}
}

static const char *describe_writes(const struct policy *policy, const char *path, mode_t mode,
				   const struct policy_verdict *verdict)
{
	if (verdict->read_only_by)
		return "read-only";
	if (policy_system_root(policy, path))
		return "writable; writes are captured, and never applied";
	if (policy_is_kept(policy, path))
		return "writable; writes are copied to the real files";
	return policy_is_scratch(policy, path, mode)
		       ? "writable; writes are captured, but not reviewed"
		       : "writable; writes are captured";
}

/* Adds a line for each rule that applies to a visible path in a root. */
static void explain_visible(struct explanation *out, const struct policy *policy, const char *path,
			    mode_t mode, const struct policy_verdict *verdict)
{
	const struct rule *rules[] = { verdict->root, verdict->shown_by, verdict->read_only_by,
				       verdict->handled_by,
				       policy_autorun_rule(policy, path, mode) };

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		if (rules[i])
			add_rule_line(out, rules[i]);
	if (verdict->spared)
		add_line(out, "  Git tracks it, so it is not hidden with other %s.",
			 verdict->spared->why);
}

/* Resolves a path, except for a final symlink that is hidden: the sandbox cannot follow that. */
static char *resolve_unless_hidden(const struct policy *policy, const char *typed)
{
	g_autofree char *target = path_resolve(typed);
	g_autofree char *typed_dir = g_path_get_dirname(typed);
	g_autofree char *dir = path_resolve(typed_dir);
	g_autofree char *link = path_join(dir, path_name(typed));

	if (S_ISLNK(path_mode(link)) && policy_evaluate(policy, link, S_IFLNK).hidden_by)
		return g_steal_pointer(&link);
	return g_steal_pointer(&target);
}

/* Adds a line that says what a run can do with the path, and then the rules that decide it. */
static void explain(struct explanation *out, const struct policy *policy, const char *operand)
{
	g_autofree char *expanded = expand_home(operand, out->ws->places.home);
	g_autofree char *path = resolve_unless_hidden(policy, expanded);
	g_autofree char *label = out->label(out->ws, path);
	mode_t mode = path_mode(path) ?: S_IFREG;
	const struct policy_verdict verdict = policy_evaluate(policy, path, mode);

	if (policy_leaves_out(policy, path)) {
		add_line(out, "%s: absent", label);
		add_line(out, "  It is %s.", verdict.hidden_by->why);
	} else if (verdict.hidden_by) {
		g_autofree char *option = policy_option_to_show(policy, path);

		add_line(out, "%s: %s", label,
			 policy_masks(policy, path, mode)
				 ? "masked; read-only, with placeholders for its secrets"
				 : "hidden");
		add_rule_line(out, verdict.hidden_by);
		if (option)
			add_line(out, "  To reveal it: %s", option);
	} else if (verdict.shared_by) {
		add_line(out, "%s: shared; writes are real", label);
		add_rule_line(out, verdict.shared_by);
	} else if (!verdict.root) {
		explain_outside(out, policy, label, path);
	} else {
		add_line(out, "%s: %s", label, describe_writes(policy, path, mode, &verdict));
		explain_visible(out, policy, path, mode, &verdict);
	}
}

int ws_explain_policy(struct ws_workspace *ws, const struct ws_option_value *settings,
		      const char *const *paths,
		      char *(*label)(const struct ws_workspace *ws, const char *path),
		      GPtrArray **lines, struct ws_error *err)
{
	scoped(policy) policy = NULL;
	int rc = load_policy(&policy, ws, settings, NULL, err);

	if (rc < 0)
		return rc;
	*lines = g_ptr_array_new_with_free_func(g_free);
	for (; *paths; paths++)
		explain(&(struct explanation){ ws, label, *lines }, policy, *paths);
	return 0;
}

static bool setting_matches_host(const struct setting *setting, const struct host *host)
{
	g_autoptr(GArray) rules = host_rules_new();

	host_rules_add(rules, setting->value, HOST_GIVEN);
	return host_rules_check(rules, host) != ACL_UNLISTED;
}

static void warn_of_setting(const struct ws_workspace *ws, const struct setting *setting,
			    const char *effect)
{
	ws_warn(ws, NULL, "%s: '%s = %s' %s", setting->source, run_options[setting->key].name,
		setting->value, effect);
}

int ws_check_host(const char *host, struct ws_error *err)
{
	struct host parsed;

	return host_parse_allowed(&parsed, host, err);
}

int ws_allow(struct ws_workspace *ws, const char *host, bool allow,
	     void (*recorded)(const char *host, const char *project, bool allow, bool changed),
	     struct ws_error *err)
{
	scoped(allowlist) allowed = allowlist_open(&ws->places, ws->project);
	scoped(policy) policy = NULL;
	struct host parsed;
	int rc = host_parse_allowed(&parsed, host, err);

	if (rc >= 0)
		rc = allowlist_set(allowed, &parsed, allow, err);
	if (rc < 0)
		return rc;

	g_autofree char *name = host_format(&parsed);

	recorded(name, ws->project, allow, rc > 0);

	/* A broken config must not fail this: a run in progress needs the host. */
	policy_load(&policy, &ws->places, ws->project, NULL, NULL, NULL);
	if (!policy)
		return 0;

	/* The config overrides the recorded hosts, so warn of each line that contradicts them. */
	g_autoptr(GPtrArray) settings =
		policy_settings(policy, allow ? OPTION_DENY_NET : OPTION_ALLOW_NET);
	for (guint i = 0; i < settings->len; i++)
		if (setting_matches_host(settings->pdata[i], &parsed))
			warn_of_setting(ws, settings->pdata[i],
					allow ? "still blocks it" : "still allows it");
	if (allow && policy_net(policy) == NET_NONE)
		warn_of_setting(ws, policy_setting(policy, OPTION_NET), "still blocks it");
	return 0;
}
