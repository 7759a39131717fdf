#pragma once

#include "net/acl.h"
#include "net/channel.h"
#include "net/stream.h"
#include "policy/hosts.h"

/* The HTTP proxy through which a sandbox reaches the hosts that its ACL allows. */

/* Serves one connection until it ends: a CONNECT tunnel, or a single request. */
void proxy_serve(struct acl *acl, struct channel *channel, struct socket_stream *client);

/* The proxy that the user's own environment names. Requests are forwarded through it. */
struct upstream {
	struct host host;
	char *fields; /* its Proxy-Authorization line, or "" */
};

/*
 * Returns 1 and fills upstream if a request to host must use an upstream proxy, else 0. As in curl,
 * tunnels follow https_proxy, other requests http_proxy, and both all_proxy and no_proxy.
 */
int upstream_find(struct upstream *upstream, const struct host *host, bool tunnel,
		  struct ws_error *err);

void upstream_clear(struct upstream *upstream);
#define scoped_upstream __attribute__((cleanup(upstream_clear))) struct upstream
