#include "net/listener.h"

#include "base/thread.h"
#include "net/loopback.h"
#include "net/proxy.h"
#include "net/secrets.h"

#include <assert.h>
#include <sys/resource.h>

#define CONNECTIONS_MAX 4096
#define SPARE_DESCRIPTORS 128
#define DRAIN_MS 250

/* An accepted connection, served by a thread of its own. */
struct net_connection {
	struct listener listener;
	struct socket_stream *client;
	struct acl *acl;
	struct channel *channel;
};

/* Open connections in the whole process, since the descriptor limit is per process. */
static int connections;

static void close_listener(void *listener)
{
	int *fd = &((struct listener *)listener)->fd;

	/* This frees the port at once, even while another thread polls the socket. */
	shutdown(*fd, SHUT_RDWR);
	close_fd(fd);
}

GArray *listeners_new(void)
{
	return owning_array(sizeof(struct listener), close_listener);
}

static int add_listener(GArray *listeners, struct listener listener, int family,
			struct channel *channel)
{
	const union address address = address_loopback(family, listener.ports.outer);
	const int on = 1;
	scoped_fd fd = channel_open(channel, family);

	if (fd < 0)
		return fd;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
	    bind(fd, &address.any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
		return -errno;
	listener.fd = take_fd(&fd);
	g_array_append_val(listeners, listener);
	return 0;
}

int listeners_add(GArray *listeners, enum listener_kind kind, struct port_pair ports,
		  struct channel *channel)
{
	const struct listener listener = { .kind = kind, .ports = ports };

	assert((kind == LISTENER_INWARD) == !channel);
	int rc = add_listener(listeners, listener, AF_INET, channel);
	if (rc < 0 || kind == LISTENER_PROXY)
		return rc;

	/* Browsers try ::1 first, and would show the user's own server in place of the sandbox's.
	 */
	if (add_listener(listeners, listener, AF_INET6, channel) != -EADDRINUSE || channel)
		return 0;
	g_array_remove_index(listeners, listeners->len - 1);
	return -EADDRINUSE;
}

/* Relays a connection to the loopback on the other side of the sandbox. */
static void forward(const struct net_connection *connection)
{
	const struct host host = { .name = "localhost", .port = connection->listener.ports.inner };
	bool inward = connection->listener.kind == LISTENER_INWARD;
	struct channel *side = inward ? connection->channel : NULL;

	/* The listener may outlive its rule by a moment, so check the ACL again. */
	if (!inward && acl_check(connection->acl, &host) != ACL_ANYWHERE)
		return;

	scoped(socket_stream) server = stream_new(loopback_connect(side, &host));
	if (server->fd < 0)
		return;
	if (!inward)
		acl_log_reached(connection->acl, &host);
	if (!inward && secrets_cover(acl_secrets(connection->acl), &host))
		secrets_relay(acl_secrets(connection->acl), &host, NULL, connection->client,
			      server);
	else
		relay(connection->client, server, NULL);
}

static void end_connection(struct net_connection *connection)
{
	stream_free(connection->client);
	g_clear_pointer(&connection->acl, acl_unref);
	channel_unref(connection->channel);
	g_free(connection);
	g_atomic_int_add(&connections, -1);
}

static void *serve_connection(void *context)
{
	struct net_connection *connection = context;

	if (connection->listener.kind == LISTENER_PROXY)
		proxy_serve(connection->acl, connection->channel, connection->client);
	else
		forward(connection);
	end_connection(connection);
	return NULL;
}

/* Whether another connection, which takes two descriptors, leaves enough for the process. */
static bool has_room(void)
{
	struct rlimit limit = { 0 };
	int count = g_atomic_int_get(&connections);

	getrlimit(RLIMIT_NOFILE, &limit);
	return count < CONNECTIONS_MAX && (rlim_t)count * 2 + SPARE_DESCRIPTORS < limit.rlim_cur;
}

int listener_accept(const struct listener *listener, struct acl *acl, struct channel *channel)
{
	if (!has_room())
		return -EMFILE;

	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0)
		return -errno;

	struct net_connection *connection = g_new(struct net_connection, 1);
	*connection = (struct net_connection){ *listener, stream_new(fd), acl ? acl_ref(acl) : NULL,
					       channel_ref(channel) };
	g_atomic_int_inc(&connections);
	if (thread_start(NULL, serve_connection, connection) < 0) {
		end_connection(connection);
		return -ENOMEM;
	}
	return 0;
}

void listeners_drain(void)
{
	for (int ms = 0; ms < DRAIN_MS && g_atomic_int_get(&connections) > 0; ms++)
		g_usleep(1000);
}
