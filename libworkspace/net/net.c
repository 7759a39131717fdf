#include "net/net.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/thread.h"
#include "net/listener.h"
#include "net/variables.h"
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

/* A server is usually gone by the end of its run, so the acceptor looks for servers now and then.
 */
#define FIRST_LOOK_MS 250
#define LOOK_MS 2000
#define SERVERS_MAX 64

/* From here on the kernel picks ports, as it does for tests and for tools' own helpers. */
#define EPHEMERAL_PORTS 32768

struct net {
	enum net_mode mode;
	struct acl *acl; /* only if filtered */
	struct channel *channel;
	int proxy_port;
	char *warning;

	int last_state; /* the file of CHANNEL_LAST_STATE, or -1 */

	pthread_mutex_t lock; /* guards these three */
	GArray *listeners;
	GArray *unpublished; /* int: the ports of servers that were seen and never published */
	bool is_stopping;

	pthread_t acceptor;
	int wake;  /* an eventfd that wakes the acceptor, or -1 if there is no acceptor */
	int watch; /* inotify on the allowlist's directory, or -1 */
	int look_ms;
	int64_t next_look; /* in monotonic milliseconds */
};

static bool has_port(const GArray *ports, int port)
{
	for (unsigned i = 0; i < ports->len; i++)
		if (g_array_index(ports, int, i) == port)
			return true;
	return false;
}

static const struct listener *listener_at(const struct net *net, unsigned index)
{
	return &g_array_index(net->listeners, struct listener, index);
}

/* A listener that has this port inside: it listens on it, or forwards to it. */
static const struct listener *find_inner(const struct net *net, int port)
{
	for (unsigned i = 0; i < net->listeners->len; i++)
		if (listener_at(net, i)->ports.inner == port)
			return listener_at(net, i);
	return NULL;
}

static bool publishes(const struct listener *listener, struct port_pair ports)
{
	return listener->kind == LISTENER_INWARD && listener->ports.outer == ports.outer &&
	       listener->ports.inner == ports.inner;
}

static GArray *outward_ports(const struct net *net)
{
	return net->acl ? acl_local_ports(net->acl) : g_array_new(FALSE, FALSE, sizeof(int));
}

static int fail_to_listen(int rc, struct port_pair ports, struct ws_error *err)
{
	int other = ports.outer < 1024 ? 8000 + ports.outer : ports.outer + 1;

	ws_fail(err, rc, "cannot publish port %d", ports.outer);
	if (rc == -EADDRINUSE || rc == -EACCES)
		ws_hint(err, "Choose another port outside, as in %d:%d.",
			other > UINT16_MAX ? ports.outer - 1 : other, ports.inner);
	return rc;
}

int net_publish(struct net *net, struct port_pair ports, struct ws_error *err)
{
	g_autoptr(GArray) outward = outward_ports(net);
	HOLDING(&net->lock);

	assert(net->mode != NET_HOST);
	for (unsigned i = 0; i < net->listeners->len; i++)
		if (publishes(listener_at(net, i), ports))
			return 0;
	if (has_port(outward, ports.inner)) {
		ws_refuse(err, ELOOP, "cannot publish port %d: it also leads out of the sandbox",
			  ports.inner);
		ws_hint(err, "Either publish it, or allow localhost:%d.", ports.inner);
		return -ELOOP;
	}
	if (net->acl && ports.inner == net->proxy_port)
		return ws_refuse(err, ELOOP, "cannot publish port %d: it is the sandbox's proxy",
				 ports.inner);

	int rc = listeners_add(net->listeners, LISTENER_INWARD, ports, NULL);
	if (rc < 0)
		return fail_to_listen(rc, ports, err);
	for (unsigned i = net->unpublished->len; i-- > 0;)
		if (g_array_index(net->unpublished, int, i) == ports.inner)
			g_array_remove_index(net->unpublished, i);
	if (net->wake >= 0)
		eventfd_write(net->wake, 1);
	return 0;
}

static int publish_setting(struct net *net, const struct setting *setting, struct ws_error *err)
{
	struct port_pair ports;
	int rc = port_pair_parse(&ports, setting->value, err) ?: net_publish(net, ports, err);

	if (rc == 0 || rc == -EINVAL || rc == -ELOOP || setting->rank == RANK_COMMAND_LINE)
		return rc;

	/* A second run reads the same config, and must be able to join the first. */
	if (!net->warning)
		net->warning = g_strdup_printf("port %d is not published for this run: %s",
					       ports.outer, g_strerror(-rc));
	return 0;
}

/* The ports in a file of sockets on which the sandbox's own programs listen, as a new array. */
static GArray *server_ports(const struct net *net, int file)
{
	g_autoptr(GArray) addresses = loopback_listening(file);
	GArray *ports = g_array_new(FALSE, FALSE, sizeof(int));

	assert(mutex_is_held(&net->lock));
	for (unsigned i = 0; i < addresses->len; i++) {
		int port = address_port(&g_array_index(addresses, union address, i));
		const struct listener *ours = find_inner(net, port);

		if ((!ours || ours->kind == LISTENER_INWARD) && !has_port(ports, port))
			g_array_append_val(ports, port);
	}
	return ports;
}

GArray *net_ports(struct net *net)
{
	GArray *list = g_array_new(FALSE, FALSE, sizeof(struct net_port));
	scoped_fd sockets = channel_open(net->channel, CHANNEL_SOCKETS);
	HOLDING(&net->lock);
	g_autoptr(GArray) servers = server_ports(net, sockets);

	for (unsigned i = 0; i < net->listeners->len; i++) {
		const struct listener *listener = listener_at(net, i);
		struct net_port port = { listener->ports,
					 has_port(servers, listener->ports.inner) };

		/* The listener for IPv6 follows its twin. */
		if (listener->kind == LISTENER_INWARD &&
		    (i == 0 || !publishes(listener_at(net, i - 1), port.ports)))
			g_array_append_val(list, port);
	}
	for (unsigned i = 0; i < servers->len; i++) {
		struct net_port port = { { .inner = g_array_index(servers, int, i) }, true };

		if (!find_inner(net, port.ports.inner))
			g_array_append_val(list, port);
	}
	return list;
}

bool net_port_is_ephemeral(int port)
{
	return port >= EPHEMERAL_PORTS;
}

static void note_servers(struct net *net, int file)
{
	HOLDING(&net->lock);
	g_autoptr(GArray) servers = server_ports(net, file);

	for (unsigned i = 0; i < servers->len && net->unpublished->len < SERVERS_MAX; i++) {
		int port = g_array_index(servers, int, i);

		if (!net_port_is_ephemeral(port) && !find_inner(net, port) &&
		    !has_port(net->unpublished, port))
			g_array_append_val(net->unpublished, port);
	}
}

GArray *net_unpublished(struct net *net)
{
	note_servers(net, net->last_state);

	HOLDING(&net->lock);
	return g_array_copy(net->unpublished);
}

struct net_failures net_failures(struct net *net)
{
	return net->channel ? loopback_failures(net->channel, net->last_state)
			    : (struct net_failures){ 0 };
}

/* Binds the published ports, and picks a proxy port that collides with no forwarded port. */
static int plan_ports(struct net *net, const struct policy *policy, struct ws_error *err)
{
	g_autoptr(GPtrArray) published = policy_settings(policy, OPTION_PUBLISH);
	g_autoptr(GArray) outward = outward_ports(net);

	for (unsigned i = 0; i < published->len; i++) {
		const struct setting *setting = published->pdata[i];

		if (net->mode == NET_NONE &&
		    setting->rank < policy_setting(policy, OPTION_NET)->rank)
			continue;
		int rc = publish_setting(net, setting, err);
		if (rc < 0)
			return rc;
	}
	net->proxy_port = PROXY_PORT;
	while (has_port(outward, net->proxy_port) || find_inner(net, net->proxy_port))
		net->proxy_port++;
	return 0;
}

int net_open(struct net **out, const struct places *places, const char *project,
	     const struct policy *policy, struct store *store, struct ws_error *err)
{
	scoped(net) net = g_new(struct net, 1);
	int rc = 0;

	*net = (struct net){
		.mode = policy_net(policy), .last_state = -1, .wake = -1, .watch = -1
	};
	pthread_mutex_init(&net->lock, NULL);
	net->listeners = listeners_new();
	net->unpublished = g_array_new(FALSE, FALSE, sizeof(int));
	if (net->mode == NET_FILTERED)
		rc = acl_open(&net->acl, places, project, policy, store, err);
	if (rc == 0 && net->mode != NET_HOST)
		rc = plan_ports(net, policy, err);
	if (rc == 0)
		*out = g_steal_pointer(&net);
	return rc;
}

bool net_is_host(const struct net *net)
{
	return net->mode == NET_HOST;
}

bool net_allow(struct net *net, const struct host *host)
{
	g_autofree char *name = host_format(host);

	if (net->acl)
		acl_grant(net->acl, name);
	return net->acl;
}

void net_use_secrets(struct net *net, struct secrets *secrets)
{
	acl_set_secrets(net->acl, secrets);
}

const char *net_warning(const struct net *net)
{
	return net->warning;
}

char **net_environment(const struct net *net, char **env)
{
	if (net->mode == NET_HOST)
		return env;
	env = variables_unset_proxy(env);
	return net->acl ? variables_set_proxy(env, net->proxy_port, net->acl) : env;
}

/* Opens and closes outward listeners to match the ACL. Returns the last failure. */
static int update_listeners(struct net *net, struct ws_error *err)
{
	g_autoptr(GArray) ports = acl_local_ports(net->acl);
	HOLDING(&net->lock);
	int result = 0;

	for (unsigned i = net->listeners->len; i-- > 0;) {
		const struct listener *listener = listener_at(net, i);

		if (listener->kind == LISTENER_OUTWARD && !has_port(ports, listener->ports.inner))
			g_array_remove_index(net->listeners, i);
	}
	for (unsigned i = 0; i < ports->len; i++) {
		int port = g_array_index(ports, int, i), rc = 0;

		if (!find_inner(net, port))
			rc = listeners_add(net->listeners, LISTENER_OUTWARD,
					   (struct port_pair){ port, port }, net->channel);
		if (rc < 0)
			result = ws_fail(err, rc, "cannot offer localhost:%d in the sandbox", port);
	}
	return result;
}

static void stop_publishing(struct net *net, struct port_pair ports)
{
	HOLDING(&net->lock);

	for (unsigned i = net->listeners->len; i-- > 0;)
		if (publishes(listener_at(net, i), ports))
			g_array_remove_index(net->listeners, i);
}

void net_unpublish(struct net *net, struct port_pair ports)
{
	stop_publishing(net, ports);
	/* The port may have been allowed while it was published. */
	if (net->acl)
		update_listeners(net, NULL);
	if (net->wake >= 0)
		eventfd_write(net->wake, 1);
}

/* Accepts waiting connections on all listeners. Returns false if one could not be accepted. */
static bool accept_all(struct net *net)
{
	HOLDING(&net->lock);
	bool all = true;

	for (unsigned i = 0; i < net->listeners->len; i++) {
		int rc = 0;

		for (int count = 0; count < 64 && rc == 0; count++)
			rc = listener_accept(listener_at(net, i), net->acl, net->channel);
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

/* Notes the servers inside if that is due. Returns the milliseconds until the next time. */
static int look_when_due(struct net *net)
{
	int64_t now = g_get_monotonic_time() / 1000;

	if (now >= net->next_look) {
		scoped_fd sockets = net->look_ms ? channel_open(net->channel, CHANNEL_SOCKETS) : -1;

		note_servers(net, sockets);
		net->look_ms = CLAMP(net->look_ms * 2, FIRST_LOOK_MS, LOOK_MS);
		net->next_look = now + net->look_ms;
	}
	return (int)(net->next_look - now);
}

/* Returns a new array: wake, watch, and then the listeners, unless they would only fail again. */
static struct pollfd *list_waits(struct net *net, bool overloaded, unsigned *count)
{
	HOLDING(&net->lock);

	*count = 2 + (overloaded ? 0 : net->listeners->len);
	struct pollfd *waits = g_new(struct pollfd, *count);

	waits[0] = (struct pollfd){ .fd = net->wake, .events = POLLIN };
	waits[1] = (struct pollfd){ .fd = net->watch, .events = POLLIN };
	for (unsigned i = 2; i < *count; i++)
		waits[i] = (struct pollfd){ .fd = listener_at(net, i - 2)->fd, .events = POLLIN };
	return waits;
}

static bool is_stopping(struct net *net)
{
	HOLDING(&net->lock);

	return net->is_stopping;
}

/* Waits for a connection or a change to the allowlist, which it applies. False means stop. */
static bool await_work(struct net *net, bool overloaded)
{
	int look_ms = look_when_due(net);
	unsigned count;
	g_autofree struct pollfd *waits = list_waits(net, overloaded, &count);
	bool unwatched = net->acl && net->watch < 0;
	int idle_ms = unwatched ? MIN(look_ms, UNWATCHED_MS) : look_ms;
	char events[4096];

	poll(waits, count, overloaded ? OVERLOADED_MS : idle_ms);
	if (waits[0].revents)
		eventfd_read(net->wake, &(eventfd_t){ 0 });
	if (is_stopping(net))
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
	if ((net->wake = eventfd(0, EFD_CLOEXEC)) < 0)
		return -errno;

	int rc = thread_start(&net->acceptor, accept_loop, net);
	if (rc < 0)
		close_fd(&net->wake);
	return rc;
}

int net_start(struct net *net, int channel, struct ws_error *err)
{
	assert(net->mode != NET_HOST && !net->channel);
	net->channel = channel_new(channel);
	if (net->acl) {
		int rc = listeners_add(net->listeners, LISTENER_PROXY,
				       (struct port_pair){ net->proxy_port, net->proxy_port },
				       net->channel);

		if (rc < 0)
			return ws_fail(err, rc, "cannot start the sandbox's proxy");
		if ((rc = update_listeners(net, err)) < 0)
			return rc;
	}

	net->last_state = channel_open(net->channel, CHANNEL_LAST_STATE);
	int rc = channel_send(net->channel, CHANNEL_START);
	if (rc == 0)
		rc = start_acceptor(net);
	return rc < 0 ? ws_fail(err, rc, "cannot start the sandbox's network") : 0;
}

void net_close(struct net *net)
{
	if (net->wake >= 0) {
		mutex_lock(&net->lock);
		net->is_stopping = true;
		mutex_unlock(&net->lock);
		eventfd_write(net->wake, 1);
		pthread_join(net->acceptor, NULL);
		listeners_drain();
	}
	if (net->acl) {
		acl_stop_logging(net->acl);
		acl_unref(net->acl);
	}
	g_clear_pointer(&net->channel, channel_unref);
	g_array_unref(net->listeners);
	g_array_unref(net->unpublished);
	pthread_mutex_destroy(&net->lock);
	close_fd(&net->last_state);
	close_fd(&net->wake);
	close_fd(&net->watch);
	g_free(net->warning);
	g_free(net);
}
