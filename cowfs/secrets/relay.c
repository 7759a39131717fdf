/*
 * Relays one connection. Requests pass through swap.h, and responses pass as they come. One thread
 * serves both directions without blocking, since an SSL cannot be used by two.
 */

#include "secrets.h"

#include "net/address.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>

#define HANDSHAKE_SECONDS 30
#define TLS_HANDSHAKE_RECORD 0x16
#define READ_SIZE (16 * 1024) /* a record of TLS */

struct endpoint {
	int fd;
	SSL *ssl;    /* NULL for plain bytes */
	short waits; /* the events for which a call has just failed with -EAGAIN */
};

struct direction {
	struct endpoint *from, *to;
	struct swap *swap; /* NULL for bytes as they are */
	GString *pending;
	size_t sent;
	bool has_ended; /* no more will be read */
};

/* Reads or writes. Returns the count, 0 at an orderly end, -EAGAIN or -EPIPE. */
static ssize_t transfer(struct endpoint *end, char *data, size_t size, short event)
{
	if (!end->ssl) {
		ssize_t count =
			event == POLLIN ? read(end->fd, data, size) : write(end->fd, data, size);

		if (count >= 0 || errno != EAGAIN)
			return count >= 0 ? count : -EPIPE;
		end->waits = (short)(end->waits | event);
		return -EAGAIN;
	}

	int count = event == POLLIN ? SSL_read(end->ssl, data, (int)size)
				    : SSL_write(end->ssl, data, (int)size);
	int error = SSL_get_error(end->ssl, count);

	if (count > 0 || error == SSL_ERROR_ZERO_RETURN)
		return MAX(count, 0);
	if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
		ERR_clear_error();
		return -EPIPE;
	}
	end->waits = (short)(end->waits | (error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT));
	return -EAGAIN;
}

/* Only an orderly end is passed on as one, so that the peer can tell a body that was cut. */
static void end_output(const struct endpoint *end, bool is_orderly)
{
	if (end->ssl && is_orderly) {
		while (SSL_get_error(end->ssl, SSL_shutdown(end->ssl)) == SSL_ERROR_WANT_WRITE &&
		       poll(&(struct pollfd){ end->fd, POLLOUT, 0 }, 1, LINGER_MS) > 0)
			;
		ERR_clear_error();
	}
	shutdown(end->fd, SHUT_WR);
}

static int take(struct direction *way, const char *data, size_t size, struct ws_error *err)
{
	if (way->swap)
		return swap_feed(way->swap, data, size, way->pending, err);
	g_string_append_len(way->pending, data, (gssize)size);
	return 0;
}

/* Writes what is pending, or else reads. Returns 1 if it got on, 0 if not, or a refusal. */
static int advance(struct direction *way, struct ws_error *err)
{
	char data[READ_SIZE];

	if (way->has_ended)
		return 0;

	bool writes = way->sent < way->pending->len;
	ssize_t count = writes ? transfer(way->to, way->pending->str + way->sent,
					  way->pending->len - way->sent, POLLOUT)
			       : transfer(way->from, data, sizeof(data), POLLIN);

	if (count == -EAGAIN)
		return 0;
	if (count <= 0) {
		way->has_ended = true;
		if (!writes)
			end_output(way->to, count == 0);
		return 1;
	}
	if (writes) {
		way->sent += count;
		return 1;
	}
	g_string_truncate(way->pending, way->sent = 0);
	return take(way, data, count, err) ?: 1;
}

static struct pollfd wait_of(struct endpoint *end)
{
	struct pollfd wait = { end->waits ? end->fd : -1, end->waits, 0 };

	end->waits = 0;
	return wait;
}

/* Copies both ways until the server has ended, or a request is refused. */
static int copy_both(struct endpoint *client, struct endpoint *server, struct swap *swap,
		     const GString *early, struct ws_error *err)
{
	g_autoptr(GString) requests = g_string_new(NULL);
	g_autoptr(GString) responses = g_string_new(NULL);
	struct direction up = { client, server, swap, .pending = requests };
	struct direction down = { server, client, .pending = responses };
	int rc = client->ssl ? 0 : take(&up, early->str, early->len, err);

	fcntl(client->fd, F_SETFL, O_NONBLOCK);
	fcntl(server->fd, F_SETFL, O_NONBLOCK);
	while (rc >= 0 && !down.has_ended) {
		rc = advance(&up, err);

		int answered = rc < 0 ? 0 : advance(&down, err);
		struct pollfd waits[] = { wait_of(client), wait_of(server) };

		if (rc == 0 && !answered)
			poll(waits, G_N_ELEMENTS(waits), -1);
	}
	return MIN(rc, 0);
}

static void send_refusal(struct endpoint *client, int rc, const struct ws_error *err)
{
	g_autofree char *response = response_for_error(rc, err);

	transfer(client, response, strlen(response), POLLOUT);
	end_output(client, true);
}

/* The client's first byte, or -1 if the server speaks first, as none does in HTTP or TLS. */
static int first_byte(const struct handed *handed)
{
	struct pollfd waits[] = { { handed->fds[HANDED_CLIENT], POLLIN, 0 },
				  { handed->fds[HANDED_SERVER], POLLIN, 0 } };
	unsigned char byte;

	if (handed->early->len)
		return (unsigned char)handed->early->str[0];
	poll(waits, G_N_ELEMENTS(waits), -1);
	return recv(waits[0].fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT) == 1 ? byte : -1;
}

static void tune(int fd)
{
	const struct timeval time = { .tv_sec = HANDSHAKE_SECONDS };
	const int on = 1;

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time));
}

/* Leaves client->ssl NULL if the client gave up. */
static int open_tls(const struct handed *handed, struct endpoint *client, struct endpoint *server,
		    struct ws_error *err)
{
	/* Loopback has several names, and the certificates are for the one in the rule. */
	const struct host *host = &((struct swap_rule *)handed->rules->pdata[0])->host;

	if (!(client->ssl = tls_accept(client->fd, host, handed->early)))
		return 0;

	const char *asked = SSL_get_servername(client->ssl, TLSEXT_NAMETYPE_host_name);
	struct host named;
	int rc = asked && (host_parse(&named, asked, NULL) < 0 ||
			   !swap_host_matches(&named, &handed->host))
			 ? ws_refuse(err, SWAP_FORBIDDEN, "the name in TLS is not %s", host->name)
			 : tls_connect(&server->ssl, server->fd, host, err);

	if (rc < 0) {
		swap_count_refusal(handed->rules);

		/* Some clients drop a response that comes before their request. */
		transfer(client, &(char){ 0 }, 1, POLLIN);
	}
	return rc;
}

/* A resolver may answer a name such as a.localhost with any address. */
static bool peer_is_loopback(int fd)
{
	union address peer = { 0 };
	socklen_t size = sizeof(peer);

	return getpeername(fd, &peer.any, &size) == 0 &&
	       address_classify(&peer) == ADDRESS_LOOPBACK;
}

/* Plain HTTP carries a secret only to a port on loopback that its rule names. */
static GPtrArray *rules_for_plain(const struct handed *handed)
{
	GPtrArray *rules = g_ptr_array_new();

	for (guint i = 0; i < handed->rules->len; i++) {
		struct swap_rule *rule = handed->rules->pdata[i];

		if (rule->host.port && address_names_any_loopback(rule->host.name) &&
		    peer_is_loopback(handed->fds[HANDED_SERVER]))
			g_ptr_array_add(rules, rule);
	}
	return rules;
}

void handed_relay(struct handed *handed)
{
	struct endpoint client = { .fd = handed->fds[HANDED_CLIENT] };
	struct endpoint server = { .fd = handed->fds[HANDED_SERVER] };
	struct ws_error err = { 0 };

	tune(client.fd);
	tune(server.fd);

	int first = first_byte(handed);
	bool is_tls = first == TLS_HANDSHAKE_RECORD;
	g_autoptr(GPtrArray) rules =
		is_tls ? g_ptr_array_ref(handed->rules) : rules_for_plain(handed);
	scoped(swap) swap = rules->len && first >= 0 ? swap_new(rules, &handed->host) : NULL;
	int rc = is_tls ? open_tls(handed, &client, &server, &err) : 0;

	if (rc == 0 && (!is_tls || server.ssl))
		rc = copy_both(&client, &server, swap, handed->early, &err);
	shutdown(server.fd, SHUT_RDWR);
	if (rc < 0)
		send_refusal(&client, rc, &err);
	socket_linger(client.fd);
	SSL_free(client.ssl);
	SSL_free(server.ssl);
}
