#pragma once

#include "base/places.h"
#include "base/scoped.h"

#include <stdbool.h>

/* HOST[:PORT] values, and the allowlist that 'cowfs allow' keeps for each project. */

struct host {
	char name[256]; /* lower case; may start with "*." or be "*"; IPv6 without brackets */
	int port;       /* 0 if none was given */
};

#define SSH_PORT 22

/* Parses HOST[:PORT]. */
int host_parse(struct host *host, const char *text, struct ws_error *err);

/* Like host_parse(), but refuses localhost without a port. */
int host_parse_allowed(struct host *host, const char *text, struct ws_error *err);

/* Returns the canonical HOST[:PORT], as a new string. */
char *host_format(const struct host *host);

/* A port on the machine's loopback, and the one in a sandbox to which it leads. */
struct port_pair {
	int outer, inner;
};

/* Parses [OUTER:]INNER. */
int port_pair_parse(struct port_pair *ports, const char *text, struct ws_error *err);

/* Returns the shortest [OUTER:]INNER, as a new string. */
char *port_pair_format(struct port_pair ports);

/* A project's allowlist. Not thread-safe. */
struct allowlist;

struct allowlist *allowlist_open(const struct places *places, const char *project);
void allowlist_close(struct allowlist *allowlist);
DEFINE_SCOPED(allowlist, allowlist_close)

/* Follows a host that is allowed at public addresses only. */
#define PUBLIC_ONLY " (public)"

/* Parses an entry of an allowlist. Returns 1 if it ends in PUBLIC_ONLY, and 0 if not. */
int allowlist_parse(struct host *host, const char *entry);

/*
 * Returns the current entries, ending in NULL and valid until the next call. Costs one
 * stat() if the file has not changed. An unreadable file allows nothing.
 */
const char *const *allowlist_hosts(struct allowlist *allowlist);

/* The allowlist's file. It may not exist yet, and is replaced by rename. Safe from any thread. */
const char *allowlist_path(const struct allowlist *allowlist);

/* Adds or removes a host in the file. Returns 1 if that changed it, 0 if not. */
int allowlist_set(struct allowlist *allowlist, const struct host *host, bool allow,
		  struct ws_error *err);

/* The same, to add a host with PUBLIC_ONLY unless it is listed. */
int allowlist_add_public(struct allowlist *allowlist, const struct host *host,
			 struct ws_error *err);
