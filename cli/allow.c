#include "open.h"
#include "output.h"

#include "net/rules.h"
#include "policy/hosts.h"
#include "policy/options.h"

static bool matches(const struct setting *setting, const struct host *host)
{
	g_autoptr(GArray) rules = rules_new();

	rules_add(rules, setting->value, HOST_GIVEN);
	return rules_judge(rules, host) != ACL_UNLISTED;
}

static void point_out(const struct setting *setting, const char *effect)
{
	tell("cowfs: %s: '%s = %s' %s", setting->source, run_options[setting->key].name,
	     setting->value, effect);
}

/* The config has the last word, so say where it contradicts what was just asked for. */
static void compare_with_config(const struct policy *policy, const struct host *host, bool allow)
{
	g_autoptr(GPtrArray) settings =
		policy_settings(policy, allow ? OPTION_DENY_NET : OPTION_ALLOW_NET);

	for (guint i = 0; i < settings->len; i++)
		if (matches(settings->pdata[i], host))
			point_out(settings->pdata[i],
				  allow ? "still blocks it" : "still allows it");
	if (allow && policy_net(policy) == NET_NONE)
		point_out(policy_setting(policy, OPTION_NET), "still blocks it");
}

static int record(const struct ws_workspace *ws, const struct host *host, bool allow,
		  struct ws_error *err)
{
	scoped(allowed) allowed = allowed_open(&ws->places, ws->project);
	g_autofree char *name = host_format(host);
	int changed = allowed_set(allowed, host, allow, err);

	if (changed < 0)
		return changed;
	if (allow)
		say("%s is %s allowed in %s.", name, changed ? "now" : "already", ws->project);
	else if (changed)
		say("Removed %s from the hosts allowed in %s.", name, ws->project);
	else
		say("Nothing to remove: 'cowfs allow' has not recorded %s for %s.", name,
		    ws->project);
	return 0;
}

static int change_all(const struct args *args, const struct host *hosts, bool allow,
		      struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	scoped(policy) policy = NULL;
	int rc = open_workspace(&ws, args, WS_EXISTING, err);

	/* A fault in the config is for the next run to report; one in progress needs the host. */
	if (rc == 0)
		policy_load(&policy, &ws->places, ws->project, NULL, NULL, NULL);
	for (int i = 0; rc == 0 && i < args->operand_count; i++) {
		rc = record(ws, &hosts[i], allow, err);
		if (rc == 0 && policy)
			compare_with_config(policy, &hosts[i], allow);
	}
	return rc;
}

static int allow_hosts(const struct args *args)
{
	g_autofree struct host *hosts = g_new(struct host, args->operand_count);
	struct ws_error err = { 0 };

	if (!args->operand_count)
		return args_misused(args, "name a host; 'cowfs policy' lists the allowed ones");
	for (int i = 0; i < args->operand_count; i++) {
		if (host_parse_allowed(&hosts[i], args->operands[i], &err) < 0) {
			fail(&err);
			return EXIT_USAGE;
		}
	}
	return change_all(args, hosts, !args_has(args, "remove"), &err) < 0 ? fail(&err) : 0;
}

static const struct verb_option options[] = {
	{ "remove", 0, NULL, "take an earlier 'allow' back" },
	{ 0 },
};

const struct verb allow_verb = {
	.name = "allow",
	.operands = "HOST[:PORT]...",
	.summary = "Let this project's workspaces reach a host, running ones too",
	.examples = "cowfs allow github.com\n"
		    "cowfs allow '*.example.com' localhost:5432\n"
		    "cowfs allow --remove github.com",
	.options = options,
	.run = allow_hosts,
};
