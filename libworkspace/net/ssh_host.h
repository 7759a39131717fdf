#pragma once

#include "net/ssh_message.h"
#include "policy/hosts.h"

/* What the user's own ssh knows about a host of --ssh. */
struct ssh_host {
	struct host named;  /* as the user wrote it, which may be an alias */
	struct host server; /* with its port */
	char *user;
	char *key_alias, *agent; /* HostKeyAlias and IdentityAgent, or NULL */
	GString *known_lines;    /* for a known_hosts file */
	GPtrArray *keys;         /* GBytes: the server's known keys */
	bool has_authority;      /* known_hosts trusts certificates for it */
};

/* Runs 'ssh -G' and 'ssh-keygen -F', which connect nowhere. Clear host even after a failure. */
int ssh_host_load(struct ssh_host *host, const char *text, const char *home, struct ws_error *err);
void ssh_host_clear(void *data);

bool ssh_host_has_key(const struct ssh_host *host, struct ssh_bytes key);

/* The server's name, and its port unless that is 22, as a new string. */
char *ssh_host_describe(const struct ssh_host *host);
