#include "net/relay.h"

#include "base/thread.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

struct relay {
	struct stream *client, *server;
	const struct request *request; /* NULL for plain bytes */
};

/* Whatever follows the body is dropped: it would be a request that no rule has seen. */
static int copy_request(const struct relay *relay)
{
	int rc = stream_copy_body(relay->client, relay->server->fd, relay->request->body_size);

	/* A server may answer early and stop reading. The client should still get that answer. */
	if (rc < 0 && rc != -EPIPE && rc != -ECONNRESET)
		return rc;
	return stream_copy_rest(relay->client, -1);
}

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

/* Passes the end of one direction on. After a failure it also wakes the thread of the other. */
static void finish(int target, int rc)
{
	shutdown(target, rc < 0 && rc != -EPIPE ? SHUT_RDWR : SHUT_WR);
}

static void *send_down(void *context)
{
	const struct relay *relay = context;
	int rc = relay->request ? copy_response_head(relay) : 0;

	if (rc == 0)
		rc = stream_copy_rest(relay->server, relay->client->fd);
	finish(relay->client->fd, rc);
	return NULL;
}

/* Small writes go out at once, and a peer that vanished is noticed in the end. */
static void tune(int socket)
{
	const int on = 1;

	setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

void relay_exchange(struct stream *client, struct stream *server, const struct request *request)
{
	struct relay relay = { client, server, request };
	pthread_t down;

	tune(client->fd);
	tune(server->fd);
	if (thread_start(&down, send_down, &relay) < 0)
		return;
	finish(server->fd, request ? copy_request(&relay) : stream_copy_rest(client, server->fd));
	pthread_join(down, NULL);
}

void relay_bytes(struct stream *client, struct stream *server)
{
	relay_exchange(client, server, NULL);
}
