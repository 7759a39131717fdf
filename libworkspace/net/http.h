#pragma once

#include "policy/hosts.h"

#include <stdint.h>

/* The part of HTTP/1.1 that the proxy needs, as pure functions on untrusted text. */

#define BODY_CHUNKED (-1)

/* The error of a request that gets a 403; no socket call gives it. */
#define HTTP_FORBIDDEN EKEYREJECTED

struct http_request {
	struct host host; /* with a port, and no wildcard */
	bool tunnel;      /* CONNECT */

	/* path, fields and body_size matter only if the request is not a CONNECT. */
	char *method, *path, *version;
	GString *fields;   /* header lines, without Host and hop-by-hop fields */
	int64_t body_size; /* or BODY_CHUNKED */

	bool is_direct, is_websocket; /* from request_parse_direct() */
};

/* Parses a request head, including its empty line. Clear the request even after a failure. */
int request_parse(struct http_request *request, const char *head, size_t size,
		  struct ws_error *err);

/*
 * The same for a request to a server and not to a proxy. Its host is that of Host, and may have no
 * port. Its fields keep an Upgrade to WebSocket, and close, keep-alive and upgrade in Connection.
 */
int request_parse_direct(struct http_request *request, const char *head, size_t size,
			 struct ws_error *err);

bool request_has_field(const struct http_request *request, const char *name);

/* Returns the field's value if line is the header field name, else NULL. */
const char *field_value(const char *line, const char *name);

void request_clear(struct http_request *request);
#define scoped_request __attribute__((cleanup(request_clear))) struct http_request

/*
 * Returns the head to forward: to the origin server if proxy_fields is NULL, else to an upstream
 * proxy, with those header lines added. Except for CONNECT, it has "Connection: close".
 */
char *request_format(const struct http_request *request, const char *proxy_fields);

/* The status in a response's head, or -1. */
int response_status(const char *head);

/* Returns a response head with its hop-by-hop fields replaced by "Connection: close". */
char *response_closing(const char *head);

/* Returns the whole response to a request that failed with rc. */
char *response_for_error(int rc, const struct ws_error *err);

/* The size that a chunk's first line gives, or -1. */
int64_t chunk_size(const char *line);
