#include "net/rules.h"

#include "net/address.h"

GArray *rules_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct host_rule));
}

void rules_add(GArray *rules, const char *text, enum host_rule_kind kind)
{
	struct host_rule rule = { .kind = kind };

	if (host_parse(&rule.host, text, NULL) == 0)
		g_array_append_val(rules, rule);
}

static bool name_matches(const char *pattern, const char *name)
{
	if (pattern[0] == '*')
		return g_str_has_suffix(name, pattern + 1);
	return !strcmp(pattern, name) ||
	       (address_names_loopback(pattern) && address_names_loopback(name));
}

static bool port_matches(const struct host_rule *rule, int port)
{
	if (rule->host.port)
		return rule->host.port == port;
	return rule->kind != HOST_BUILT_IN || port == 80 || port == 443;
}

static enum acl_verdict ruling_of(const struct host_rule *rule)
{
	if (rule->kind == HOST_DENY)
		return ACL_DENIED;
	if (rule->kind == HOST_GIVEN && rule->host.name[0] != '*')
		return ACL_ANYWHERE;
	return ACL_PUBLIC;
}

enum acl_verdict rules_judge(const GArray *rules, const struct host *host)
{
	enum acl_verdict verdict = ACL_UNLISTED;

	for (unsigned i = 0; i < rules->len; i++) {
		const struct host_rule *rule = &g_array_index(rules, struct host_rule, i);

		if (name_matches(rule->host.name, host->name) && port_matches(rule, host->port))
			verdict = MAX(verdict, ruling_of(rule));
	}
	return verdict;
}
