#pragma once

#include "base/places.h"
#include "policy/policy.h"
#include "store/store.h"

/*
 * A run's network. Unless the mode is NET_HOST, the sandbox has a network namespace with only
 * loopback. Its init creates sockets there and passes them out over a channel. Threads of the
 * process outside listen and connect with them; they block signals and reap their own children.
 *
 * The log gets "blocked" and "network" events, whose "host" is an argument for 'cowfs allow'.
 */
struct net;

/* Binds the ports to publish, but starts no thread. The arguments must outlive the result. */
int net_open(struct net **out, const struct places *places, const char *project,
	     const struct policy *policy, struct store *store, struct ws_error *err);

/* A warning to print before the command starts, or NULL. */
const char *net_warning(const struct net *net);

/* Takes ownership of the sandbox's env, and returns it with the proxy variables adjusted. */
char **net_environment(const struct net *net, char **env);

/*
 * Opens the listeners inside a sandbox that has just started, and lets init run the command. Takes
 * ownership of channel, a SOCK_SEQPACKET socket. -EPIPE if init has exited. Not for NET_HOST.
 */
int net_start(struct net *net, int channel, struct ws_error *err);

/*
 * Init calls this with the channel's other end, and gives up ownership of it. Returns once the
 * command may start. A thread goes on serving the channel; it blocks signals and takes no lock.
 */
int net_enter(int channel, struct ws_error *err);

/* Call it when the sandbox has ended. Afterwards nothing more is logged. */
void net_close(struct net *net);
DEFINE_SCOPED(net, net_close)
