#pragma once

#include "base/places.h"
#include "base/scoped.h"

#include <stdbool.h>

/* Hosts as people name them, and the ones that 'cowfs allow' has recorded for a project. */

struct host {
	char name[256]; /* lower case; may start with "*." or be "*"; IPv6 without brackets */
	int port;       /* 0 if none was given */
};

/* Reads HOST[:PORT]. */
int host_parse(struct host *host, const char *text, struct ws_error *err);

/* The same for a host to allow: localhost needs a port. */
int host_parse_allowed(struct host *host, const char *text, struct ws_error *err);

/* The one way to write it, as a new string. */
char *host_format(const struct host *host);

int port_parse(const char *text, struct ws_error *err);

/* A project's recorded hosts. Not for several threads at once. */
struct allowed;

struct allowed *allowed_open(const struct places *places, const char *project);
void allowed_close(struct allowed *allowed);
DEFINE_SCOPED(allowed, allowed_close)

/*
 * The hosts as they stand now, as HOST[:PORT], ending in NULL and valid until the next call.
 * Costs one stat() while nothing changed. A record that cannot be read allows nothing.
 */
const char *const *allowed_hosts(struct allowed *allowed);

/* The file that holds the record. It may not exist yet, and is replaced by rename. */
const char *allowed_path(const struct allowed *allowed);

/* Records or removes a host. Returns whether that changed anything. */
int allowed_set(struct allowed *allowed, const struct host *host, bool allow, struct ws_error *err);
