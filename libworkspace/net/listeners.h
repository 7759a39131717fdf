#pragma once

#include "net/acl.h"
#include "net/channel.h"

/*
 * The listening ports by which connections cross the sandbox's wall, and the threads that serve
 * them. A list of doors is a GArray of struct listener, for one thread at a time.
 */

enum listener_kind {
	LISTENER_PROXY,   /* inside; leads to the HTTP proxy */
	LISTENER_OUTWARD, /* inside; leads to the same port outside */
	LISTENER_INWARD,  /* outside; leads to the same port inside */
};

struct listener {
	enum listener_kind kind;
	int port;
	int fd;
};

/* Removing a door closes it. */
GArray *listeners_new(void);

/* Listens on IPv4's loopback, and on IPv6's if it can. LISTENER_INWARD needs no channel. */
int listeners_add(GArray *listeners, enum listener_kind kind, int port, struct channel *channel);

bool listeners_have_port(const GArray *listeners, int port);

/*
 * Hands a waiting connection to a thread of its own. -EAGAIN if there is none; another error means
 * that there is no room for it now. gate may be NULL for LISTENER_INWARD.
 */
int listener_admit(const struct listener *listener, struct acl *acl, struct channel *channel);

/* Gives connections a moment to deliver what the sandbox sent last. */
void listeners_drain(void);
