#pragma once

#include "net/acl.h"
#include "net/stream.h"
#include "policy/hosts.h"

/* Serves one connection to the HTTP proxy, to its end: a tunnel, or a single request. */
void proxy_serve(struct acl *acl, struct stream *client);

/* The proxy that the user's own environment names, through which requests go on. */

struct upstream {
	struct host host;
	char *fields; /* header lines for it; may be empty */
};

/*
 * Returns 1 and fills upstream if a request to host goes through one, else 0. As in curl, tunnels
 * follow https_proxy, other requests http_proxy, and both all_proxy and no_proxy.
 */
int upstream_find(struct upstream *upstream, const struct host *host, bool tunnel,
		  struct ws_error *err);

void upstream_clear(struct upstream *upstream);
#define scoped_upstream __attribute__((cleanup(upstream_clear))) struct upstream
