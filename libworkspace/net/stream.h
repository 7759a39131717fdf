#pragma once

#include "base/scoped.h"
#include "net/http.h"

#include <stdint.h>

/* Buffered reading and relaying of sockets. Calls block; a premature end of input is -ENODATA. */

#define STREAM_BUFFER_SIZE (64 * 1024)
#define LINGER_MS 2000

struct socket_stream {
	int fd;
	size_t start, end;
	char buffer[STREAM_BUFFER_SIZE];
};

/* Takes ownership of fd, which may be negative. */
struct socket_stream *stream_new(int fd);
void stream_free(struct socket_stream *stream);
DEFINE_SCOPED(socket_stream, stream_free)

/* Appends an HTTP head, with its empty line. -EMSGSIZE if it is larger than the buffer. */
int stream_read_head(struct socket_stream *stream, GString *head);

/* Sends a body of that size, or BODY_CHUNKED, to the socket target, and not a byte more. */
int stream_copy_body(struct socket_stream *stream, int target, int64_t size);

/* Copies to target until the end of input, or discards the input if target is negative. */
int stream_copy_rest(struct socket_stream *stream, int target);

int send_text(int socket, const char *text);

/* Discards input until it ends or pauses. Closing with unread input would lose the response. */
void socket_linger(int socket);

/*
 * Copies both directions at once until both have ended, with no idle timeout. With a NULL request
 * it copies plain bytes. Otherwise the head has been sent, and it copies the one request body and
 * the response.
 */
void relay(struct socket_stream *client, struct socket_stream *server,
	   const struct http_request *request);
