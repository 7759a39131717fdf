#include "net/net.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/thread.h"
#include "net/address.h"
#include "net/channel.h"
#include "net/proxy.h"
#include "policy/options.h"

#include <assert.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>

/* PROXY_PORT is below the ephemeral ports, and no well-known server uses it. */
#define PROXY_PORT 28417
#define UNWATCHED_MS 200 /* how often to reread the allowlist without inotify */
#define OVERLOADED_MS 20 /* the pause after a connection could not be accepted */
#define CONNECTIONS_MAX 4096
#define SPARE_DESCRIPTORS 128
#define DRAIN_MS 250

enum listener_kind {
	LISTENER_PROXY,   /* listens inside; is the HTTP proxy */
	LISTENER_OUTWARD, /* listens inside; forwards to the same port outside */
	LISTENER_INWARD,  /* listens outside; forwards to the same port inside */
};

struct listener {
	enum listener_kind kind;
	int port;
	int fd;
};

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
	close_fd(&((struct listener *)listener)->fd);
}

static int add_listener(GArray *listeners, struct listener listener, int family,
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

/* Listens on IPv4 loopback and, except for the proxy, on IPv6 loopback if possible. */
static int listeners_add(GArray *listeners, enum listener_kind kind, int port,
			 struct channel *channel)
{
	const struct listener listener = { .kind = kind, .port = port };

	assert((kind == LISTENER_INWARD) == !channel);
	int rc = add_listener(listeners, listener, AF_INET, channel);

	if (rc == 0 && kind != LISTENER_PROXY)
		add_listener(listeners, listener, AF_INET6, channel);
	return rc;
}

static bool listeners_have_port(const GArray *listeners, int port)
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

/* Relays a connection to the same loopback port on the other side of the sandbox. */
static void forward(const struct net_connection *connection)
{
	const struct host host = { .name = "localhost", .port = connection->listener.port };
	bool inward = connection->listener.kind == LISTENER_INWARD;
	struct channel *side = inward ? connection->channel : NULL;

	/* The listener may outlive its rule by a moment, so check the ACL again. */
	if (!inward && acl_check(connection->acl, &host) != ACL_ANYWHERE)
		return;

	scoped(socket_stream) server = stream_new(connect_loopback(side, AF_INET, host.port));
	if (server->fd < 0)
		server->fd = connect_loopback(side, AF_INET6, host.port);
	if (server->fd < 0)
		return;
	if (!inward)
		acl_log_reached(connection->acl, &host);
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
		proxy_serve(connection->acl, connection->client);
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

/* Accepts one connection and starts its thread. -EAGAIN if none is waiting. */
static int listener_accept(const struct listener *listener, struct acl *acl,
			   struct channel *channel)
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

struct net {
	enum net_mode mode;
	struct acl *acl; /* only if filtered */
	struct channel *channel;
	int proxy_port;
	char *warning;

	GArray *listeners; /* owned by the acceptor thread once it runs */
	pthread_t acceptor;
	int stop;  /* an eventfd that stops the acceptor, or -1 */
	int watch; /* inotify on the allowlist's directory, or -1 */
};

static const char *const proxy_variables[] = { "http_proxy", "HTTP_PROXY", "https_proxy",
					       "HTTPS_PROXY" };

static bool has_port(const GArray *ports, int port)
{
	for (unsigned i = 0; i < ports->len; i++)
		if (g_array_index(ports, int, i) == port)
			return true;
	return false;
}

/* Listens outside on a published port. outward lists the ports forwarded the other way. */
static int publish(struct net *net, const struct setting *setting, const GArray *outward,
		   struct ws_error *err)
{
	int port = port_parse(setting->value, err);

	if (port < 0 || listeners_have_port(net->listeners, port))
		return MIN(port, 0);
	if (has_port(outward, port)) {
		ws_refuse(err, ELOOP, "cannot publish port %d: it also leads out of the sandbox",
			  port);
		ws_hint(err, "Use one of --publish %d and --allow-net localhost:%d.", port, port);
		return -ELOOP;
	}

	int rc = listeners_add(net->listeners, LISTENER_INWARD, port, NULL);
	if (rc < 0 && setting->rank == RANK_COMMAND_LINE)
		return ws_fail(err, rc, "cannot publish port %d", port);

	/* A second run reads the same config, and must be able to join the first. */
	if (rc < 0 && !net->warning)
		net->warning = g_strdup_printf("port %d is not published for this run: %s", port,
					       g_strerror(-rc));
	return 0;
}

/* Binds the published ports, and picks a proxy port that collides with no forwarded port. */
static int plan_ports(struct net *net, const struct policy *policy, struct ws_error *err)
{
	g_autoptr(GPtrArray) published = policy_settings(policy, OPTION_PUBLISH);
	g_autoptr(GArray) outward =
		net->acl ? acl_local_ports(net->acl) : g_array_new(FALSE, FALSE, sizeof(int));

	for (unsigned i = 0; i < published->len; i++) {
		const struct setting *setting = published->pdata[i];

		if (net->mode == NET_NONE &&
		    setting->rank < policy_setting(policy, OPTION_NET)->rank)
			continue;
		int rc = publish(net, setting, outward, err);
		if (rc < 0)
			return rc;
	}
	net->proxy_port = PROXY_PORT;
	while (has_port(outward, net->proxy_port) ||
	       listeners_have_port(net->listeners, net->proxy_port))
		net->proxy_port++;
	return 0;
}

int net_open(struct net **out, const struct places *places, const char *project,
	     const struct policy *policy, struct store *store, struct ws_error *err)
{
	scoped(net) net = g_new(struct net, 1);
	int rc = 0;

	*net = (struct net){ .mode = policy_net(policy), .stop = -1, .watch = -1 };
	net->listeners = owning_array(sizeof(struct listener), close_listener);
	if (net->mode == NET_FILTERED)
		rc = acl_open(&net->acl, places, project, policy, store, err);
	if (rc == 0 && net->mode != NET_HOST)
		rc = plan_ports(net, policy, err);
	if (rc == 0)
		*out = g_steal_pointer(&net);
	return rc;
}

const char *net_warning(const struct net *net)
{
	return net->warning;
}

char **net_environment(const struct net *net, char **env)
{
	static const char *const others[] = {
		"all_proxy",          "ALL_PROXY",        "no_proxy",
		"NO_PROXY",           "npm_config_proxy", "npm_config_https_proxy",
		"npm_config_noproxy",
	};
	static const char direct[] = "localhost,127.0.0.1,::1,0.0.0.0";

	if (net->mode == NET_HOST)
		return env;
	/* The user's own proxies cannot be reached from inside. */
	for (size_t i = 0; i < G_N_ELEMENTS(proxy_variables); i++)
		env = g_environ_unsetenv(env, proxy_variables[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		env = g_environ_unsetenv(env, others[i]);
	if (net->mode == NET_NONE)
		return env;

	g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", net->proxy_port);
	for (size_t i = 0; i < G_N_ELEMENTS(proxy_variables); i++)
		env = g_environ_setenv(env, proxy_variables[i], url, TRUE);
	env = g_environ_setenv(env, "no_proxy", direct, TRUE);
	env = g_environ_setenv(env, "NO_PROXY", direct, TRUE);

	/* These tools would prefer a proxy from their own settings, or use none. */
	env = g_environ_setenv(env, "npm_config_proxy", url, TRUE);
	env = g_environ_setenv(env, "npm_config_https_proxy", url, TRUE);
	env = g_environ_setenv(env, "YARN_HTTP_PROXY", url, TRUE);
	env = g_environ_setenv(env, "YARN_HTTPS_PROXY", url, TRUE);
	env = g_environ_setenv(env, "CARGO_HTTP_PROXY", url, TRUE);
	return g_environ_setenv(env, "NODE_USE_ENV_PROXY", "1", FALSE);
}

/* Opens and closes outward listeners to match the ACL. Returns the last failure. */
static int update_listeners(struct net *net, struct ws_error *err)
{
	g_autoptr(GArray) ports = acl_local_ports(net->acl);
	int result = 0;

	for (unsigned i = net->listeners->len; i-- > 0;) {
		const struct listener *listener =
			&g_array_index(net->listeners, struct listener, i);

		if (listener->kind == LISTENER_OUTWARD && !has_port(ports, listener->port))
			g_array_remove_index(net->listeners, i);
	}
	for (unsigned i = 0; i < ports->len; i++) {
		int port = g_array_index(ports, int, i), rc = 0;

		if (!listeners_have_port(net->listeners, port))
			rc = listeners_add(net->listeners, LISTENER_OUTWARD, port, net->channel);
		if (rc < 0)
			result = ws_fail(err, rc, "cannot offer localhost:%d in the sandbox", port);
	}
	return result;
}

/* Accepts waiting connections on all listeners. Returns false if one could not be accepted. */
static bool accept_all(struct net *net)
{
	bool all = true;

	for (unsigned i = 0; i < net->listeners->len; i++) {
		int rc = 0;

		for (int count = 0; count < 64 && rc == 0; count++)
			rc = listener_accept(&g_array_index(net->listeners, struct listener, i),
					     net->acl, net->channel);
		all &= rc == 0 || rc == -EAGAIN;
	}
	return all;
}

static int watch_allowlist(const struct acl *acl)
{
	g_autofree char *dir = path_parent(acl_allowlist_path(acl));
	scoped_fd watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

	if (watch < 0 || dirs_make(dir, NULL) < 0 ||
	    inotify_add_watch(watch, dir, IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE) < 0)
		return -1;
	return take_fd(&watch);
}

/* Waits for a connection or a change to the allowlist, which it applies. False means stop. */
static bool await_work(struct net *net, bool overloaded)
{
	unsigned count = 2 + (overloaded ? 0 : net->listeners->len);
	g_autofree struct pollfd *waits = g_new0(struct pollfd, count);
	bool unwatched = net->acl && net->watch < 0;
	int idle_ms = unwatched ? UNWATCHED_MS : -1;
	char events[4096];

	waits[0].fd = net->stop;
	waits[1].fd = net->watch;
	for (unsigned i = 0; i < count; i++) {
		waits[i].events = POLLIN;
		if (i >= 2)
			waits[i].fd = g_array_index(net->listeners, struct listener, i - 2).fd;
	}
	poll(waits, count, overloaded ? OVERLOADED_MS : idle_ms);
	if (waits[0].revents)
		return false;

	/* Closing a watch takes the kernel 10 ms, so a short run goes without one. */
	if (unwatched)
		net->watch = watch_allowlist(net->acl);
	if (unwatched || (waits[1].revents && read(net->watch, events, sizeof(events)) > 0))
		update_listeners(net, NULL);
	return true;
}

static void *accept_loop(void *context)
{
	struct net *net = context;

	for (bool overloaded = false; await_work(net, overloaded);)
		overloaded = !accept_all(net);
	accept_all(net);
	return NULL;
}

static int start_acceptor(struct net *net)
{
	struct rlimit limit;

	/* Raise the descriptor limit only now, so that the sandbox does not inherit it. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	if ((net->stop = eventfd(0, EFD_CLOEXEC)) < 0)
		return -errno;

	int rc = thread_start(&net->acceptor, accept_loop, net);
	if (rc < 0)
		close_fd(&net->stop);
	return rc;
}

int net_start(struct net *net, int channel, struct ws_error *err)
{
	assert(net->mode != NET_HOST && !net->channel);
	net->channel = channel_new(channel);
	if (net->acl) {
		int rc = listeners_add(net->listeners, LISTENER_PROXY, net->proxy_port,
				       net->channel);

		if (rc < 0)
			return ws_fail(err, rc, "cannot start the sandbox's proxy");
		if ((rc = update_listeners(net, err)) < 0)
			return rc;
	}

	int rc = channel_send(net->channel, CHANNEL_START);
	if (rc == 0 && net->listeners->len > 0)
		rc = start_acceptor(net);
	return rc < 0 ? ws_fail(err, rc, "cannot start the sandbox's network") : 0;
}

void net_close(struct net *net)
{
	if (net->stop >= 0) {
		eventfd_write(net->stop, 1);
		pthread_join(net->acceptor, NULL);
		/* Give connections a moment to deliver what the sandbox sent last. */
		for (int ms = 0; ms < DRAIN_MS && g_atomic_int_get(&connections) > 0; ms++)
			g_usleep(1000);
	}
	if (net->acl) {
		acl_stop_logging(net->acl);
		acl_unref(net->acl);
	}
	g_clear_pointer(&net->channel, channel_unref);
	g_array_unref(net->listeners);
	close_fd(&net->stop);
	close_fd(&net->watch);
	g_free(net->warning);
	g_free(net);
}
