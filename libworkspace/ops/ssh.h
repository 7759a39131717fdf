#pragma once

#include "net/net.h"
#include "session/workspace.h"

/* What --ssh adds to a run: its hosts, a confirming agent, and the settings of ssh inside. */
struct ssh_access;

/* Leaves *out NULL if the run has no such host. ws must outlive the result. */
int ssh_access_open(struct ssh_access **out, const struct ws_workspace *ws,
		    const struct policy *policy, struct net *net, struct ws_error *err);

/* Adds to the files of a sandbox_spec. Takes ownership of env, and returns the new one. */
char **ssh_access_furnish(const struct ssh_access *ssh, GHashTable *files, char **env);

/* The socket to bind at SANDBOX_SSH_AGENT, or NULL. ssh may be NULL. */
const char *ssh_access_socket(const struct ssh_access *ssh);

/* Warns of the signatures that nobody could be asked about. */
void ssh_access_close(struct ssh_access *ssh);
