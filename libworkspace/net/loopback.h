#pragma once

#include "net/address.h"
#include "net/channel.h"

/* The sandbox's loopback as seen from outside: what listens there, and which connections failed. */

/* Connects to a loopback address or name: inside, or outside if channel is NULL. */
int loopback_connect(struct channel *channel, const struct host *host);

/*
 * A new array of union address: the TCP sockets that listen in a file of CHANNEL_SOCKETS or
 * CHANNEL_LAST_STATE. Empty if file is negative.
 */
GArray *loopback_listening(int file);

/* What the sandbox's own programs could not reach. */
struct net_failures {
	bool refused;    /* a loopback port on which nothing listened */
	bool unrouted;   /* an address elsewhere */
	bool unanswered; /* a UDP port on loopback, such as that of a name server */
};

/* last_state is the file of CHANNEL_LAST_STATE. */
struct net_failures loopback_failures(struct channel *channel, int last_state);
