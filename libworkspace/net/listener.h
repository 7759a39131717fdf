#pragma once

#include "net/acl.h"
#include "net/channel.h"

/* The sockets on which a run listens, and the connections that they accept. */

enum listener_kind {
	LISTENER_PROXY,   /* listens inside; is the HTTP proxy */
	LISTENER_OUTWARD, /* listens inside; forwards to the same port outside */
	LISTENER_INWARD,  /* listens outside; forwards to a port inside */
};

struct listener {
	enum listener_kind kind;
	struct port_pair ports; /* the same twice, unless it is inward */
	int fd;
};

/* Returns an empty array of struct listener. Removing one closes it. */
GArray *listeners_new(void);

/* Listens on IPv4 loopback and, except for the proxy, on IPv6 loopback if there is one. */
int listeners_add(GArray *listeners, enum listener_kind kind, struct port_pair ports,
		  struct channel *channel);

/* Accepts one connection and starts its thread. -EAGAIN if none is waiting. acl may be NULL. */
int listener_accept(const struct listener *listener, struct acl *acl, struct channel *channel);

/* Gives open connections a moment to deliver what the sandbox sent last. */
void listeners_drain(void);
