#include "net/listeners.h"

#include "base/thread.h"
#include "net/address.h"
#include "net/proxy.h"
#include "net/relay.h"

#include <sys/resource.h>

#define VISITS_MAX 4096
#define SPARE_DESCRIPTORS 128
#define DRAIN_MS 250

/* One connection. */
struct visit {
	struct listener listener;
	struct stream *client;
	struct acl *acl;
	struct channel *channel;
};

/* Counted for the whole process, as its descriptors are. */
static int visits;

static void close_door(void *listener)
{
	close_fd(&((struct listener *)listener)->fd);
}

GArray *listeners_new(void)
{
	GArray *listeners = g_array_new(FALSE, FALSE, sizeof(struct listener));

	g_array_set_clear_func(listeners, close_door);
	return listeners;
}

static int add_door(GArray *listeners, struct listener listener, int family,
		    struct channel *channel)
{
	const union address address = address_loopback(family, listener.port);
	const int on = 1;
	scoped_fd fd = channel_socket(channel, family);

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

int listeners_add(GArray *listeners, enum listener_kind kind, int port, struct channel *channel)
{
	const struct listener listener = { .kind = kind, .port = port };
	int rc = add_door(listeners, listener, AF_INET, channel);

	if (rc == 0 && kind != LISTENER_PROXY)
		add_door(listeners, listener, AF_INET6, channel);
	return rc;
}

bool listeners_have_port(const GArray *listeners, int port)
{
	for (unsigned i = 0; i < listeners->len; i++)
		if (g_array_index(listeners, struct listener, i).port == port)
			return true;
	return false;
}

static int connect_loopback(struct channel *channel, int family, int port)
{
	const union address address = address_loopback(family, port);
	scoped_fd fd = channel_socket(channel, family);

	if (fd < 0)
		return fd;
	return connect(fd, &address.any, sizeof(address)) < 0 ? -errno : take_fd(&fd);
}

static void forward(const struct visit *visit)
{
	const struct host host = { .name = "localhost", .port = visit->listener.port };
	bool inward = visit->listener.kind == LISTENER_INWARD;
	struct channel *side = inward ? visit->channel : NULL;

	/* The door closes a moment after its rule has gone. */
	if (!inward && acl_judge(visit->acl, &host) != ACL_ANYWHERE)
		return;

	scoped(stream) server = stream_new(connect_loopback(side, AF_INET, host.port));
	if (server->fd < 0)
		server->fd = connect_loopback(side, AF_INET6, host.port);
	if (server->fd < 0)
		return;
	if (!inward)
		acl_log_reached(visit->acl, &host);
	relay_bytes(visit->client, server);
}

static void end_visit(struct visit *visit)
{
	stream_free(visit->client);
	g_clear_pointer(&visit->acl, acl_unref);
	channel_unref(visit->channel);
	g_free(visit);
	g_atomic_int_add(&visits, -1);
}

static void *serve_visit(void *context)
{
	struct visit *visit = context;

	if (visit->listener.kind == LISTENER_PROXY)
		proxy_serve(visit->acl, visit->client);
	else
		forward(visit);
	end_visit(visit);
	return NULL;
}

/* Each takes two descriptors, and the rest of the process must never go short. */
static bool has_room(void)
{
	struct rlimit limit = { 0 };
	int count = g_atomic_int_get(&visits);

	getrlimit(RLIMIT_NOFILE, &limit);
	return count < VISITS_MAX && (rlim_t)count * 2 + SPARE_DESCRIPTORS < limit.rlim_cur;
}

int listener_admit(const struct listener *listener, struct acl *acl, struct channel *channel)
{
	if (!has_room())
		return -EMFILE;

	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
	if (fd < 0)
		return -errno;

	struct visit *visit = g_new(struct visit, 1);
	*visit = (struct visit){ *listener, stream_new(fd), acl ? acl_ref(acl) : NULL,
				 channel_ref(channel) };
	g_atomic_int_inc(&visits);
	if (thread_start(NULL, serve_visit, visit) < 0) {
		end_visit(visit);
		return -ENOMEM;
	}
	return 0;
}

void listeners_drain(void)
{
	for (int ms = 0; ms < DRAIN_MS && g_atomic_int_get(&visits) > 0; ms++)
		g_usleep(1000);
}
