#pragma once

#include "net/ssh_host.h"
#include "store/store.h"

/*
 * An SSH agent for a sandbox, in front of the user's own. It lists keys, and signs what the user
 * confirms. It refuses all else, and a login to a server that is none of the hosts.
 *
 * The log gets "signature" events, with the "request" in words and, if it was "refused", why.
 */
struct ssh_agent;

/* Listens at path, and starts a thread. real is the user's socket; hosts has struct ssh_host. */
int ssh_agent_start(struct ssh_agent **out, const char *path, const char *real, GArray *hosts,
		    struct store *store, struct ws_error *err);

/* Returns how many signatures were refused because there was nobody to ask. */
unsigned ssh_agent_stop(struct ssh_agent *agent);

/* Returns a connection to the user's agent. */
int ssh_agent_connect(const char *path);
