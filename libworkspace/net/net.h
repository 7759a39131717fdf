#pragma once

#include "base/places.h"
#include "net/loopback.h"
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

/* Whether the sandbox shares the machine's network. */
bool net_is_host(const struct net *net);

/* Lets the sandbox reach a host through the proxy. Returns false if it has no proxy. */
bool net_allow(struct net *net, const struct host *host);

/* Makes the proxy put the secrets in. Only for the filtered network, and before net_start(). */
struct secrets;
void net_use_secrets(struct net *net, struct secrets *secrets);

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

/* Init calls this when the command has ended, and before it ends any programs that are left. */
void net_leave(bool has_programs);

/* Any thread may call the next three, once net_start() has returned. */

/* Leads a port on the machine's loopback to one inside, unless it does already. Not for NET_HOST.
 */
int net_publish(struct net *net, struct port_pair ports, struct ws_error *err);

/* Takes that back. Open connections go on. */
void net_unpublish(struct net *net, struct port_pair ports);

struct net_port {
	struct port_pair ports; /* outer is 0 if it is not published */
	bool is_listening;      /* a program inside listens on it */
};

/* A new array of struct net_port: what is published, and then what else listens inside. */
GArray *net_ports(struct net *net);

/* Whether the kernel picks such ports. Nobody expects to reach those from outside. */
bool net_port_is_ephemeral(int port);

/* Once the sandbox has ended: the fixed ports of its servers that were never published (int). */
GArray *net_unpublished(struct net *net);

/* Once the sandbox has ended: what its programs could not reach. */
struct net_failures net_failures(struct net *net);

/* Call it when the sandbox has ended. Afterwards nothing more is logged. */
void net_close(struct net *net);
DEFINE_SCOPED(net, net_close)
