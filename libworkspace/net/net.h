#pragma once

#include "base/places.h"
#include "policy/policy.h"
#include "store/store.h"

/*
 * A run's network. Unless the policy says host, the sandbox has a namespace with only loopback.
 * Its init makes sockets there and passes them out over a channel; threads of the process outside
 * listen and connect with them. Those threads take no signal, and wait for children of their own.
 *
 * The log gets "blocked" and "network" events, whose "host" is as 'cowfs allow' takes it.
 */
struct net;

/* Starts nothing yet, but takes the ports to publish. The arguments must outlive it. */
int net_open(struct net **out, const struct places *places, const char *project,
	     const struct policy *policy, struct store *store, struct ws_error *err);

/* What the user should hear before the command starts, or NULL. */
const char *net_warning(const struct net *net);

/* Takes over the sandbox's environment, and returns it with the proxy variables set right. */
char **net_environment(const struct net *net, char **env);

/*
 * Serves the sandbox that was just started; not for NET_HOST. channel is one end of a
 * SOCK_SEQPACKET pair, which it takes over. Returns -EPIPE if init went away first.
 */
int net_start(struct net *net, int channel, struct ws_error *err);

/*
 * In init, with the channel's other end, which it takes over. Returns once the command can start,
 * and leaves a thread behind that takes no signal and no lock.
 */
int net_enter(int channel, struct ws_error *err);

/* Call it when the sandbox has ended. Afterwards nothing more is logged. */
void net_close(struct net *net);
DEFINE_SCOPED(net, net_close)
