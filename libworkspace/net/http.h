#pragma once

#include "policy/hosts.h"

#include <stdint.h>

/* The little of HTTP/1.1 that a proxy must understand, as pure functions on untrusted text. */

#define BODY_CHUNKED (-1)

struct request {
	struct host host; /* with a port, and no wildcard */
	bool tunnel;      /* CONNECT */

	/* The rest is for requests that are no tunnel. */
	char *method, *path, *version;
	GString *fields;   /* whole lines, without those that are meant for a proxy */
	int64_t body_size; /* or BODY_CHUNKED */
};

/* Reads a head, up to and with its empty line. Clear the request even if that fails. */
int request_parse(struct request *request, const char *head, size_t size, struct ws_error *err);
void request_clear(struct request *request);
#define scoped_request __attribute__((cleanup(request_clear))) struct request

/*
 * The head to send on: to the host itself if proxy_fields is NULL, else to another proxy, with
 * those lines added. It asks for the connection to end after one response.
 */
char *request_format(const struct request *request, const char *proxy_fields);

/* The status in a response's head, or -1. */
int response_status(const char *head);

/* A response's head, changed to say that the connection ends with it. */
char *response_closing(const char *head);

/* The size that a chunk's first line gives, or -1. */
int64_t chunk_size(const char *line);
