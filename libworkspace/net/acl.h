#pragma once

#include "policy/hosts.h"
#include "policy/policy.h"
#include "store/store.h"

/* The access control list: which hosts a sandbox may reach, by name. */

/* If several rules match, the greatest verdict wins. */
enum acl_verdict {
	ACL_UNLISTED,
	ACL_PUBLIC,   /* allowed, if its addresses are public */
	ACL_ANYWHERE, /* allowed at any address: the user gave this exact name */
	ACL_DENIED,
};

enum host_rule_kind {
	HOST_BUILT_IN, /* without a port, it holds for 80 and 443 only */
	HOST_GIVEN,    /* allowed by the user */
	HOST_PUBLIC,   /* allowed by the user, at public addresses only */
	HOST_DENY,
};

struct host_rule {
	struct host host;
	enum host_rule_kind kind;
};

/* Returns an empty array of struct host_rule. */
GArray *host_rules_new(void);

/* Appends a rule, unless text is not a valid HOST[:PORT]. */
void host_rules_add(GArray *rules, const char *text, enum host_rule_kind kind);

enum acl_verdict host_rules_check(const GArray *rules, const struct host *host);

/*
 * A run's rules (settings, the current allowlist and package registries), and the log of their
 * verdicts. Thread-safe, and reference-counted because a connection may outlast the run.
 */
struct acl;

/* Keeps none of its arguments. */
int acl_open(struct acl **out, const struct places *places, const char *project,
	     const struct policy *policy, struct store *store, struct ws_error *err);
struct acl *acl_ref(struct acl *acl);
void acl_unref(struct acl *acl);

/* The run's secrets, or NULL. Set them before any connection; this takes a reference. */
struct secrets;
void acl_set_secrets(struct acl *acl, struct secrets *secrets);
struct secrets *acl_secrets(const struct acl *acl);

/* Returns the verdict for host. May run package managers to learn their registries. */
enum acl_verdict acl_check(struct acl *acl, const struct host *host);

/* Allows HOST[:PORT] through the proxy for the rest of the run, as 'cowfs allow' would. */
void acl_grant(struct acl *acl, const char *name);

/*
 * For a host that is unlisted, or that has a private address: asks the user if a watch runs, and
 * waits for the answer. Returns the verdict after that. A yes holds for this port, and for a
 * private address only if the question spoke of one.
 */
enum acl_verdict acl_ask(struct acl *acl, const struct host *host, bool is_private);

/* Whether one of the user's package managers is configured with exactly this host. */
bool acl_is_users_registry(struct acl *acl, const struct host *host);

/* Whether a built-in rule names the host. */
bool acl_is_built_in(struct acl *acl, const struct host *host);

/* Whether the user has allowed an address of the outer 127.0.0.0/8 other than 127.0.0.1. */
bool acl_has_second_loopback(struct acl *acl);

/* A new array of int: the ports on loopback that the rules let through. */
GArray *acl_local_ports(struct acl *acl);

/* The file of the project's allowlist. */
const char *acl_allowlist_path(const struct acl *acl);

/* Formats host as an argument for 'cowfs allow', as a new string. */
char *acl_describe(const struct host *host);

/* These log each host once, up to LOGGED_HOSTS_MAX hosts. */
void acl_log_reached(struct acl *acl, const struct host *host);
void acl_log_blocked(struct acl *acl, const struct host *host, enum acl_verdict verdict);

/* Closes the connection to the store. Later log calls do nothing. */
void acl_stop_logging(struct acl *acl);
