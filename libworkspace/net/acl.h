#pragma once

#include "policy/hosts.h"
#include "policy/policy.h"
#include "store/store.h"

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

/*
 * A run's host rules as they stand from moment to moment, and the log of what they decided. It is
 * safe from any thread, and counts references because a connection may outlast the run.
 */
struct acl;

/* Keeps none of its arguments. */
int acl_open(struct acl **out, const struct places *places, const char *project,
	     const struct policy *policy, struct store *store, struct ws_error *err);
struct acl *acl_ref(struct acl *acl);
void acl_unref(struct acl *acl);

/* Asks the package managers only about a host that nothing else lists. */
enum acl_verdict acl_judge(struct acl *acl, const struct host *host);

/* Whether one of them is set to this very host. */
bool acl_is_users_registry(struct acl *acl, const struct host *host);

/* A new array of int: the ports on loopback that the rules let through. */
GArray *acl_local_ports(struct acl *acl);

/* The file in which 'cowfs allow' records hosts. */
const char *acl_record_path(const struct acl *acl);

/* The host as 'cowfs allow' should be given it, as a new string. */
char *acl_describe(const struct host *host);

/* These log each host once, and only so many hosts. */
void acl_log_reached(struct acl *acl, const struct host *host);
void acl_log_blocked(struct acl *acl, const struct host *host, enum acl_verdict verdict);

void acl_stop_logging(struct acl *acl);
