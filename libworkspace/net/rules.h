#pragma once

#include "policy/hosts.h"

/* Which hosts a sandbox may reach, by name alone. Rules come as a GArray of struct host_rule. */

/* Of all the rules that match, the greatest decides. */
enum acl_verdict {
	ACL_UNLISTED,
	ACL_PUBLIC,   /* allowed, if its addresses are public */
	ACL_ANYWHERE, /* the user gave this very name */
	ACL_DENIED,
};

enum host_rule_kind {
	HOST_BUILT_IN, /* without a port, it holds for 80 and 443 only */
	HOST_GIVEN,
	HOST_DENY,
};

struct host_rule {
	struct host host;
	enum host_rule_kind kind;
};

GArray *rules_new(void);

/* Text that is no HOST[:PORT] adds nothing. */
void rules_add(GArray *rules, const char *text, enum host_rule_kind kind);

enum acl_verdict rules_judge(const GArray *rules, const struct host *host);
