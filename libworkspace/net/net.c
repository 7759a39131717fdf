#include "net/net.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/thread.h"
#include "net/listeners.h"
#include "policy/options.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>

/* Below the ephemeral ports, and no well-known server's. */
#define PROXY_PORT 28417
#define UNWATCHED_MS 200
#define CROWDED_MS 20

struct net {
	enum net_mode mode;
	struct acl *acl; /* only if filtered */
	struct channel *channel;
	int proxy_port;
	char *warning;

	GArray *listeners; /* the doorman's, once it runs */
	pthread_t doorman;
	int stop;  /* an eventfd, if the doorman runs */
	int watch; /* inotify on what 'cowfs allow' records, if that is to be had */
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

	*net = (struct net){
		.mode = policy_net(policy), .listeners = listeners_new(), .stop = -1, .watch = -1
	};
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

/* The user's own proxies cannot be reached from inside. */
static char **without_proxies(char **env)
{
	static const char *const others[] = {
		"all_proxy",          "ALL_PROXY",        "no_proxy",
		"NO_PROXY",           "npm_config_proxy", "npm_config_https_proxy",
		"npm_config_noproxy",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(proxy_variables); i++)
		env = g_environ_unsetenv(env, proxy_variables[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		env = g_environ_unsetenv(env, others[i]);
	return env;
}

char **net_environment(const struct net *net, char **env)
{
	static const char direct[] = "localhost,127.0.0.1,::1,0.0.0.0";

	if (net->mode == NET_HOST)
		return env;
	env = without_proxies(env);
	if (net->mode == NET_NONE)
		return env;

	g_autofree char *url = g_strdup_printf("http://127.0.0.1:%d", net->proxy_port);
	for (size_t i = 0; i < G_N_ELEMENTS(proxy_variables); i++)
		env = g_environ_setenv(env, proxy_variables[i], url, TRUE);
	env = g_environ_setenv(env, "no_proxy", direct, TRUE);
	env = g_environ_setenv(env, "NO_PROXY", direct, TRUE);

	/* These would prefer a proxy from their own settings, or look for none. */
	env = g_environ_setenv(env, "npm_config_proxy", url, TRUE);
	env = g_environ_setenv(env, "npm_config_https_proxy", url, TRUE);
	env = g_environ_setenv(env, "YARN_HTTP_PROXY", url, TRUE);
	env = g_environ_setenv(env, "YARN_HTTPS_PROXY", url, TRUE);
	env = g_environ_setenv(env, "CARGO_HTTP_PROXY", url, TRUE);
	return g_environ_setenv(env, "NODE_USE_ENV_PROXY", "1", FALSE);
}

/* Makes the outward doors match the rules. Returns the last failure. */
static int follow_rules(struct net *net, struct ws_error *err)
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

/* Returns whether all that waited came in. */
static bool admit_all(struct net *net)
{
	bool all = true;

	for (unsigned i = 0; i < net->listeners->len; i++) {
		int rc = 0;

		for (int count = 0; count < 64 && rc == 0; count++)
			rc = listener_admit(&g_array_index(net->listeners, struct listener, i),
					    net->acl, net->channel);
		all &= rc == 0 || rc == -EAGAIN;
	}
	return all;
}

static int watch_record(const struct acl *acl)
{
	g_autofree char *dir = path_parent(acl_record_path(acl));
	scoped_fd watch = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);

	if (watch < 0 || dirs_make(dir, NULL) < 0 ||
	    inotify_add_watch(watch, dir, IN_CLOSE_WRITE | IN_MOVED_TO | IN_DELETE) < 0)
		return -1;
	return take_fd(&watch);
}

/* Returns false once it is time to stop. */
static bool await_work(struct net *net, bool crowded)
{
	unsigned count = 2 + (crowded ? 0 : net->listeners->len);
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
	poll(waits, count, crowded ? CROWDED_MS : idle_ms);
	if (waits[0].revents)
		return false;

	/* Closing a watch takes the kernel 10 ms, so a short run goes without one. */
	if (unwatched)
		net->watch = watch_record(net->acl);
	if (unwatched || (waits[1].revents && read(net->watch, events, sizeof(events)) > 0))
		follow_rules(net, NULL);
	return true;
}

static void *tend_doors(void *context)
{
	struct net *net = context;

	for (bool crowded = false; await_work(net, crowded);)
		crowded = !admit_all(net);
	admit_all(net);
	return NULL;
}

static int open_filtered(struct net *net, struct ws_error *err)
{
	int rc = listeners_add(net->listeners, LISTENER_PROXY, net->proxy_port, net->channel);

	if (rc < 0)
		return ws_fail(err, rc, "cannot start the sandbox's proxy");
	return follow_rules(net, err);
}

static int start_doorman(struct net *net)
{
	struct rlimit limit;

	/* The sandbox has started, so it keeps the limit that the user set. */
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	if ((net->stop = eventfd(0, EFD_CLOEXEC)) < 0)
		return -errno;

	int rc = thread_start(&net->doorman, tend_doors, net);
	if (rc < 0)
		close_fd(&net->stop);
	return rc;
}

int net_start(struct net *net, int channel, struct ws_error *err)
{
	net->channel = channel_new(channel);

	int rc = net->acl ? open_filtered(net, err) : 0;
	if (rc < 0)
		return rc;
	rc = channel_release(net->channel);
	if (rc == 0 && net->listeners->len > 0)
		rc = start_doorman(net);
	return rc < 0 ? ws_fail(err, rc, "cannot start the sandbox's network") : 0;
}

void net_close(struct net *net)
{
	if (net->stop >= 0) {
		eventfd_write(net->stop, 1);
		pthread_join(net->doorman, NULL);
		listeners_drain();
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
