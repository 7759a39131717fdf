#pragma once

#include "net/http.h"

/* Puts secrets into the requests of one connection. A pure filter of untrusted bytes. */

#define SWAP_HEAD_MAX (64 * 1024)
#define SWAP_GRAPHQL_MAX (1 << 20)

/* The error of a request that is well-formed, but may not carry the secret. */
#define SWAP_FORBIDDEN HTTP_FORBIDDEN

struct swap_counts {
	int uses, refusals; /* atomic */
};

/* One secret at one host. */
struct swap_rule {
	struct host host;
	const char *name, *value;
	const char *placeholders[2]; /* the variable's and a masked file's, the longer first */
	const char *headers;         /* in lower case, each between spaces */
	bool read_only;
	struct swap_counts *counts;
};

#define SWAP_USUAL_HEADERS " authorization x-api-key x-goog-api-key "

/* Whether a connection to host is one to a rule's host, which may have no port. */
bool swap_host_matches(const struct host *rule, const struct host *host);

struct swap;

/* rules has the struct swap_rule for host. Both must outlive the result. */
struct swap *swap_new(const GPtrArray *rules, const struct host *host);
void swap_free(struct swap *swap);
DEFINE_SCOPED(swap, swap_free)

/*
 * Takes the client's next bytes, and appends to out what the server gets. After a failure, which is
 * counted, the connection must end.
 */
int swap_feed(struct swap *swap, const char *data, size_t size, GString *out, struct ws_error *err);

/* Counts a refusal for each rule. */
void swap_count_refusal(const GPtrArray *rules);

/* read_only.c */

enum request_effect {
	REQUEST_READS,
	REQUEST_MAY_WRITE,
	REQUEST_GRAPHQL, /* its body decides */
};

enum request_effect request_effect(const struct http_request *request);

/* Whether the body is GraphQL in JSON, with neither a mutation nor a subscription. */
bool graphql_only_reads(const char *body, size_t size);
