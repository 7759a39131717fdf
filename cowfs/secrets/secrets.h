#pragma once

#include "net/secrets.h"
#include "net/swap.h"

#include <openssl/ssl.h>

/* What the files of cowfs-secrets share. */

/* tls.c. A process has one authority. Its key is only ever in memory. */

/*
 * Makes the authority, limited to the hosts of rules, an array of struct swap_rule. Returns its
 * certificate in PEM, or NULL. Servers are also verified with the bundles or directories in
 * trusted, which must stay valid.
 */
char *tls_start(const GArray *rules, char *const *trusted);

/* Ends a client's TLS as host. early has the bytes that were read from it already. NULL if not. */
SSL *tls_accept(int fd, const struct host *host, const GString *early);

/* Connects to a server, and verifies that it is host. */
int tls_connect(SSL **out, int fd, const struct host *host, struct ws_error *err);

/* relay.c */

/* A connection from the proxy. */
struct handed {
	struct host host;
	GString *early;
	int fds[HANDED_COUNT];
	GPtrArray *rules; /* those for host */
};

/* Relays it until it ends. */
void handed_relay(struct handed *handed);
