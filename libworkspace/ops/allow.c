/* Edits the hosts that 'cowfs allow' has recorded for a project. */

#include "net/rules.h"
#include "policy/hosts.h"
#include "policy/options.h"
#include "session/workspace.h"

static bool matches(const struct setting *setting, const struct host *host)
{
	g_autoptr(GArray) rules = rules_new();

	rules_add(rules, setting->value, HOST_GIVEN);
	return rules_judge(rules, host) != ACL_UNLISTED;
}

static void warn_of_setting(const struct ws_workspace *ws, const struct setting *setting,
			    const char *effect)
{
	ws_warn(ws, NULL, "%s: '%s = %s' %s", setting->source, run_options[setting->key].name,
		setting->value, effect);
}

/* The config overrides the recorded hosts, so warn of each line that contradicts the change. */
static void compare_with_config(const struct ws_workspace *ws, const struct policy *policy,
				const struct host *host, bool allow)
{
	g_autoptr(GPtrArray) settings =
		policy_settings(policy, allow ? OPTION_DENY_NET : OPTION_ALLOW_NET);

	for (guint i = 0; i < settings->len; i++)
		if (matches(settings->pdata[i], host))
			warn_of_setting(ws, settings->pdata[i],
					allow ? "still blocks it" : "still allows it");
	if (allow && policy_net(policy) == NET_NONE)
		warn_of_setting(ws, policy_setting(policy, OPTION_NET), "still blocks it");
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
	scoped(allowed) allowed = allowed_open(&ws->places, ws->project);
	scoped(policy) policy = NULL;
	struct host parsed;
	int rc = host_parse_allowed(&parsed, host, err);

	if (rc >= 0)
		rc = allowed_set(allowed, &parsed, allow, err);
	if (rc < 0)
		return rc;

	g_autofree char *name = host_format(&parsed);

	recorded(name, ws->project, allow, rc > 0);

	/* A broken config must not fail this: a run in progress needs the host. */
	policy_load(&policy, &ws->places, ws->project, NULL, NULL, NULL);
	if (policy)
		compare_with_config(ws, policy, &parsed, allow);
	return 0;
}
