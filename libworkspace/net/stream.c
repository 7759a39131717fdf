#include "net/stream.h"

#include "base/io.h"
#include "base/thread.h"

#include <assert.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

struct socket_stream *stream_new(int fd)
{
	struct socket_stream *stream = g_new(struct socket_stream, 1);

	stream->fd = fd;
	stream->start = stream->end = 0;
	return stream;
}

void stream_free(struct socket_stream *stream)
{
	close_fd(&stream->fd);
	g_free(stream);
}

int send_text(int socket, const char *text)
{
	return write_all(socket, text, strlen(text));
}

void socket_linger(int socket)
{
	char data[16 * 1024];

	while (poll(&(struct pollfd){ socket, POLLIN, 0 }, 1, LINGER_MS) > 0 &&
	       read(socket, data, sizeof(data)) > 0)
		;
}

/* Reads if the buffer is empty. Returns the number of buffered bytes, which is never 0. */
static ssize_t fill(struct socket_stream *stream)
{
	assert(stream->start <= stream->end);
	if (stream->start == stream->end) {
		ssize_t got = TEMP_FAILURE_RETRY(
			read(stream->fd, stream->buffer, sizeof(stream->buffer)));

		if (got <= 0)
			return got < 0 ? -errno : -ENODATA;
		stream->start = 0;
		stream->end = got;
	}
	return (ssize_t)(stream->end - stream->start);
}

/* Appends a line, with its line end. Returns 1 if the line is empty, else 0. */
static int read_line(struct socket_stream *stream, GString *text)
{
	size_t before = text->len;

	for (const char *end = NULL; !end;) {
		ssize_t size = fill(stream);
		const char *data = stream->buffer + stream->start;

		if (size < 0)
			return size;
		if ((end = memchr(data, '\n', size)))
			size = end + 1 - data;
		if (text->len + size > sizeof(stream->buffer))
			return -EMSGSIZE;
		g_string_append_len(text, data, size);
		stream->start += size;
	}
	return !strcmp(text->str + before, "\r\n") || !strcmp(text->str + before, "\n");
}

int stream_read_head(struct socket_stream *stream, GString *head)
{
	int rc;

	while ((rc = read_line(stream, head)) == 0)
		;
	return MIN(rc, 0);
}

static int copy(struct socket_stream *stream, int target, int64_t left)
{
	while (left > 0) {
		ssize_t size = fill(stream);

		if (size < 0)
			return size;
		size = MIN(size, left);
		int rc = target < 0 ? 0 : write_all(target, stream->buffer + stream->start, size);
		if (rc < 0)
			return rc;
		stream->start += size;
		left -= size;
	}
	return 0;
}

/*
 * Copies one chunk and returns its size. Rewrites the framing without extensions or trailers, so
 * that the server cannot parse it differently.
 */
static int64_t copy_chunk(struct socket_stream *stream, int target)
{
	g_autoptr(GString) line = g_string_new(NULL);
	int rc = read_line(stream, line);
	int64_t size = chunk_size(line->str);

	if (rc < 0 || size < 0)
		return rc < 0 ? rc : -EPROTO;
	g_string_printf(line, "%" PRIx64 "\r\n", size);
	if ((rc = send_text(target, line->str)) < 0 || (rc = copy(stream, target, size)) < 0)
		return rc;
	rc = size ? read_line(stream, line) : stream_read_head(stream, line);
	if (rc < 0 || (size && rc == 0))
		return rc < 0 ? rc : -EPROTO;
	rc = send_text(target, "\r\n");
	return rc < 0 ? rc : size;
}

int stream_copy_body(struct socket_stream *stream, int target, int64_t size)
{
	if (size != BODY_CHUNKED)
		return copy(stream, target, size);
	while ((size = copy_chunk(stream, target)) > 0)
		;
	return (int)size;
}

int stream_copy_rest(struct socket_stream *stream, int target)
{
	int rc = copy(stream, target, INT64_MAX);

	return rc == -ENODATA ? 0 : rc;
}

struct relay {
	struct socket_stream *client, *server;
	const struct http_request *request; /* NULL for plain bytes */
};

/* Copies the request body, and discards the rest: a pipelined request would bypass the ACL. */
static int copy_request(const struct relay *relay)
{
	int rc = stream_copy_body(relay->client, relay->server->fd, relay->request->body_size);

	/* A server may answer early and stop reading. The client should still get that answer. */
	if (rc < 0 && rc != -EPIPE && rc != -ECONNRESET)
		return rc;
	return stream_copy_rest(relay->client, -1);
}

/* Forwards any 1xx responses, then the final head with "Connection: close". */
static int copy_response_head(const struct relay *relay)
{
	for (;;) {
		g_autoptr(GString) head = g_string_new(NULL);
		int rc = stream_read_head(relay->server, head);

		if (rc < 0)
			return rc;
		if (response_status(head->str) / 100 != 1) {
			g_autofree char *closing = response_closing(head->str);

			return send_text(relay->client->fd, closing);
		}
		if ((rc = send_text(relay->client->fd, head->str)) < 0)
			return rc;
	}
}

/* Half-closes target. After a failure it shuts down both ways, to wake the other thread. */
static void end_direction(int target, int rc)
{
	shutdown(target, rc < 0 && rc != -EPIPE ? SHUT_RDWR : SHUT_WR);
}

static void *copy_to_client(void *context)
{
	const struct relay *relay = context;
	int rc = relay->request ? copy_response_head(relay) : 0;

	if (rc == 0)
		rc = stream_copy_rest(relay->server, relay->client->fd);
	end_direction(relay->client->fd, rc);
	return NULL;
}

/* Sends small writes at once, and detects a peer that has vanished. */
static void tune(int socket)
{
	const int on = 1;

	setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

void relay(struct socket_stream *client, struct socket_stream *server,
	   const struct http_request *request)
{
	struct relay both = { client, server, request };
	pthread_t down;

	tune(client->fd);
	tune(server->fd);
	if (thread_start(&down, copy_to_client, &both) < 0)
		return;
	end_direction(server->fd,
		      request ? copy_request(&both) : stream_copy_rest(client, server->fd));
	pthread_join(down, NULL);
}
