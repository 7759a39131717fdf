#pragma once

#include "net/profile_keys.h"
#include "net/stream.h"
#include "store/store.h"

/*
 * A run's secrets. The sandbox holds placeholders. The proxy checks and makes each connection as
 * ever, and hands one to a secret's host to cowfs-secrets, which puts the values in.
 *
 * The log gets a "secret" event for each name and host, with its "uses" and "refusals", and one
 * with an "error" if cowfs-secrets has died.
 */
struct secrets;

/* Whether an --env passes the real value, as one on the command line does over the config. */
bool secret_is_overridden(const struct policy *policy, const struct secret *secret);

/* Fails if the policy's secrets contradict its other settings. Reads no value. */
int secrets_check(const struct policy *policy, struct ws_error *err);

/*
 * Reads the values, puts placeholders in run->env, and starts cowfs-secrets. Adds the bundles of
 * trust.h to files, which are in dir inside. Without a secret or key, *out stays NULL.
 */
int secrets_open(struct secrets **out, struct profile_run *run, const GArray *keys,
		 struct store *store, const char *dir, GHashTable *files, struct ws_error *err);

/* A connection may outlast the run, and holds a reference. */
struct secrets *secrets_ref(struct secrets *secrets);
void secrets_unref(struct secrets *secrets);

/* Ends all connections, logs the last counts, and drops a reference. */
void secrets_close(struct secrets *secrets);

/* Whether a connection to host goes through secrets_relay(). secrets may be NULL. */
bool secrets_cover(const struct secrets *secrets, const struct host *host);

/* Like relay(). head, unless it is NULL, counts as the client's first bytes. */
void secrets_relay(struct secrets *secrets, const struct host *host, const char *head,
		   struct socket_stream *client, struct socket_stream *server);

/*
 * The protocol. cowfs-secrets reads a JSON array of rules from standard input, and sends its
 * authority's certificate over SECRETS_CONTROL. It exits when that socket closes. Its arguments
 * are the paths of more authorities to trust.
 */
enum {
	SECRETS_CONTROL = 3, /* SOCK_SEQPACKET */
	SECRETS_COUNTS,      /* a file to map, with a struct swap_counts for each rule */
};

#define SECRETS_RULES_MAX 256
#define SECRETS_RULE_FORMAT "{ss ss ss ss ss ss sb}"

/* Each message is a struct host, then the client's bytes that were read already, with these. */
enum {
	HANDED_CLIENT,
	HANDED_SERVER,
	HANDED_DONE, /* a pipe, which it closes at the connection's end */
	HANDED_COUNT,
};

#define HANDED_BYTES_MAX (2 * STREAM_BUFFER_SIZE + 1024)
