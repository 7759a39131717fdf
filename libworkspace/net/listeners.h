#pragma once

#include "acl.h"
#include "channel.h"

/*
 * The listening ports by which connections cross the sandbox's wall, and the threads that serve
 * them. A list of doors is a GArray of struct door, for one thread at a time.
 */

enum door_kind {
	DOOR_PROXY,   /* inside; leads to the HTTP proxy */
	DOOR_OUTWARD, /* inside; leads to the same port outside */
	DOOR_INWARD,  /* outside; leads to the same port inside */
};

struct door {
	enum door_kind kind;
	int port;
	int fd;
};

/* Removing a door closes it. */
GArray *doors_new(void);

/* Listens on IPv4's loopback, and on IPv6's if it can. DOOR_INWARD needs no channel. */
int doors_add(GArray *doors, enum door_kind kind, int port, struct channel *channel);

bool doors_have_port(const GArray *doors, int port);

/*
 * Hands a waiting connection to a thread of its own. -EAGAIN if there is none; another error means
 * that there is no room for it now. gate may be NULL for DOOR_INWARD.
 */
int door_admit(const struct door *door, struct gate *gate, struct channel *channel);

/* Gives connections a moment to deliver what the sandbox sent last. */
void doors_drain(void);
