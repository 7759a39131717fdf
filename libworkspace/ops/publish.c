/* Lists and publishes the ports of runs in progress: the run's end first, and then the verb's. */

#include "ops/publish.h"

#include "base/path.h"
#include "base/spawn.h"
#include "base/thread.h"
#include "session/daemon.h"

#include <signal.h>

/*
 * The requests, in the format of control.h. The first answers the command, "host" or "own" for its
 * network, and then three values for each port: outer, inner, and 1 if a program listens on it.
 */
#define ASK_PORTS "ports"
#define ASK_PUBLISH "publish"     /* takes [OUTER:]INNER */
#define ASK_UNPUBLISH "unpublish" /* the same */

#define ANSWER_SECONDS 5

struct port_service {
	const char *command;
	struct net *net;
	char *path;
	int listener;
	pthread_t thread;
	bool has_thread;
};

/* A run's socket has this name, followed by the id of its process. NULL if no daemon runs. */
static char *socket_prefix(const struct ws_workspace *ws)
{
	g_autofree char *daemon = daemon_socket(ws);

	return daemon ? g_strconcat(daemon, ".", NULL) : NULL;
}

static void limit_wait(int connection)
{
	const struct timeval limit = { .tv_sec = ANSWER_SECONDS };

	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

static void add_number(GStrvBuilder *values, int number)
{
	g_autofree char *text = g_strdup_printf("%d", number);

	g_strv_builder_add(values, text);
}

static void describe_run(const struct port_service *service, GStrvBuilder *values)
{
	bool is_host = net_is_host(service->net);
	g_autoptr(GArray) ports = is_host ? NULL : net_ports(service->net);

	g_strv_builder_add_many(values, service->command, is_host ? "host" : "own", NULL);
	for (guint i = 0; ports && i < ports->len; i++) {
		const struct net_port *port = &g_array_index(ports, struct net_port, i);

		add_number(values, port->ports.outer);
		add_number(values, port->ports.inner);
		add_number(values, port->is_listening);
	}
}

static int handle(const struct port_service *service, char **request, GStrvBuilder *values,
		  struct ws_error *err)
{
	struct port_pair ports;

	if (!strcmp(request[0], ASK_PORTS)) {
		describe_run(service, values);
		return 0;
	}
	bool is_publish = !strcmp(request[0], ASK_PUBLISH);

	if ((!is_publish && strcmp(request[0], ASK_UNPUBLISH) != 0) || !request[1] ||
	    port_pair_parse(&ports, request[1], NULL) < 0 || net_is_host(service->net))
		return ws_fail(err, EPROTO, "the run cannot understand the request");
	if (is_publish)
		return net_publish(service->net, ports, err);
	net_unpublish(service->net, ports);
	return 0;
}

static void answer(const struct port_service *service, int connection)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) request = NULL;
	struct ws_error err = { 0 };

	limit_wait(connection);
	if (control_receive(connection, &request) < 0)
		return;

	int rc = handle(service, request, builder, &err);
	g_auto(GStrv) values = g_strv_builder_end(builder);
	control_answer(connection, rc, &err, (const char *const *)values);
}

static void *serve(void *context)
{
	const struct port_service *service = context;

	for (;;) {
		scoped_fd connection = accept4(service->listener, NULL, NULL, SOCK_CLOEXEC);

		/* A socket that was shut down gives EINVAL. */
		if (connection < 0 && errno == EINVAL)
			return NULL;
		if (connection < 0)
			g_usleep(G_USEC_PER_SEC / 10);
		else
			answer(service, connection);
	}
}

int port_service_open(struct port_service **out, const struct ws_workspace *ws, const char *command,
		      struct net *net, struct ws_error *err)
{
	g_autofree char *prefix = socket_prefix(ws);

	if (!prefix)
		return ws_refuse(err, ENOTCONN, "cannot start: the workspace's daemon has died");

	g_autofree char *path = g_strdup_printf("%s%d", prefix, getpid());
	int listener = control_open(path, true);
	if (listener < 0)
		return ws_fail(err, listener, "cannot listen at '%s'", path);
	*out = g_new(struct port_service, 1);
	**out = (struct port_service){ command, net, g_steal_pointer(&path), .listener = listener };
	return 0;
}

int port_service_start(struct port_service *service, struct ws_error *err)
{
	int rc = thread_start(&service->thread, serve, service);

	service->has_thread = rc == 0;
	return rc < 0 ? ws_fail(err, rc, "cannot start a thread") : 0;
}

void port_service_close(struct port_service *service)
{
	unlink(service->path);
	shutdown(service->listener, SHUT_RDWR);
	if (service->has_thread)
		pthread_join(service->thread, NULL);
	close(service->listener);
	g_free(service->path);
	g_free(service);
}

/* -ESRCH if the run has ended, -EAGAIN if it is suspended. */
static int ask_run(const char *prefix, int pid, const char *const *request, char ***values,
		   struct ws_error *err)
{
	g_autofree char *path = g_strdup_printf("%s%d", prefix, pid);
	scoped_fd connection = control_open(path, false);

	/* A run that was killed has left its socket. */
	if (connection == -ECONNREFUSED && kill(pid, 0) < 0 && errno == ESRCH)
		unlink(path);
	if (connection >= 0 && process_is_suspended(pid))
		return ws_refuse(err, EAGAIN, "run %d is suspended", pid);
	if (connection >= 0)
		limit_wait(connection);

	int rc = connection < 0 ? -ENOTCONN : control_ask(connection, request, values, err);
	return rc == -ENOTCONN ? ws_refuse(err, ESRCH, "run %d has ended", pid) : rc;
}

static void run_ports_free(void *data)
{
	struct ws_run_ports *run = data;

	g_free(run->command);
	g_array_unref(run->ports);
	g_free(run);
}

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static int compare_ports(const void *a, const void *b)
{
	const struct ws_port *left = a, *right = b;

	return left->inner - right->inner ?: left->outer - right->outer;
}

static int compare_runs(const void *a, const void *b)
{
	return (*(struct ws_run_ports *const *)a)->pid - (*(struct ws_run_ports *const *)b)->pid;
}

static void add_run(GPtrArray *runs, const char *prefix, int pid)
{
	g_auto(GStrv) values = NULL;
	int rc = ask_run(prefix, pid, MESSAGE(ASK_PORTS), &values, NULL);
	guint count = values ? g_strv_length(values) : 0;

	if (rc != -EAGAIN && count < 2)
		return;

	struct ws_run_ports *run = g_new(struct ws_run_ports, 1);
	*run = (struct ws_run_ports){
		.pid = pid,
		.command = g_strdup(count ? values[0] : ""),
		.is_suspended = !count,
		.has_host_network = count && !strcmp(values[1], "host"),
		.ports = g_array_new(FALSE, FALSE, sizeof(struct ws_port)),
	};
	for (guint i = 2; i + 2 < count; i += 3) {
		struct ws_port port = { .outer = number(values[i]),
					.inner = number(values[i + 1]),
					.is_listening = number(values[i + 2]) };

		port.is_ephemeral = net_port_is_ephemeral(port.inner);
		g_array_append_val(run->ports, port);
	}
	g_array_sort(run->ports, compare_ports);
	g_ptr_array_add(runs, run);
}

GPtrArray *ws_ports(const struct ws_workspace *ws)
{
	GPtrArray *runs = g_ptr_array_new_with_free_func(run_ports_free);
	g_autofree char *prefix = socket_prefix(ws);
	g_autofree char *dir = prefix ? path_parent(prefix) : NULL;
	g_autoptr(GPtrArray) names = NULL;

	if (!dir || real_list(dir, &names) < 0)
		return runs;
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];

		if (g_str_has_prefix(name, path_name(prefix)))
			add_run(runs, prefix, number(name + strlen(path_name(prefix))));
	}
	g_ptr_array_sort(runs, compare_runs);
	return runs;
}

/* Whether a published port is meant by --remove. One number names either of its ends. */
static bool is_named(const struct ws_port *port, struct port_pair ports)
{
	if (ports.outer == ports.inner)
		return port->outer && (port->outer == ports.outer || port->inner == ports.inner);
	return port->outer == ports.outer && port->inner == ports.inner;
}

/* A run's first port that listens on ports.inner, or is published as ports; or NULL. */
static const struct ws_port *find_port(const struct ws_run_ports *run, struct port_pair ports)
{
	const struct ws_port *found = NULL;

	for (guint i = 0; i < run->ports->len; i++) {
		const struct ws_port *port = &g_array_index(run->ports, struct ws_port, i);

		if (port->inner == ports.inner &&
		    (port->is_listening || port->outer == ports.outer))
			found = port;
	}
	return found;
}

/* The only run with a loopback of its own, or else the only one that has the port. */
static int choose_run(const GPtrArray *runs, struct port_pair ports,
		      const struct ws_run_ports **out, struct ws_error *err)
{
	g_autoptr(GPtrArray) possible = g_ptr_array_new(), having = g_ptr_array_new();

	for (guint i = 0; i < runs->len; i++) {
		struct ws_run_ports *run = runs->pdata[i];

		if (!run->has_host_network)
			g_ptr_array_add(possible, run);
		if (find_port(run, ports))
			g_ptr_array_add(having, run);
	}
	*out = having->len == 1 ? having->pdata[0] : possible->len == 1 ? possible->pdata[0] : NULL;
	if (*out)
		return 0;
	if (!possible->len) {
		ws_refuse(err, EINVAL, "cannot publish port %d: the run has --net host",
			  ports.inner);
		ws_hint(err, "Its servers listen on this machine's own ports already.");
		return -EINVAL;
	}
	ws_refuse(err, ENOTUNIQ, "cannot publish port %d: %u runs are in progress, and %s on it",
		  ports.inner, possible->len, having->len ? "several listen" : "none listens");
	ws_hint(err, "Choose one with --run PID; 'cowfs publish' lists them.");
	return -ENOTUNIQ;
}

static int change_port(const struct ws_workspace *ws, const struct ws_run_ports *run,
		       const char *word, struct ws_port port, GArray *changed, struct ws_error *err)
{
	g_autofree char *prefix = socket_prefix(ws);
	g_autofree char *ports = port_pair_format((struct port_pair){ port.outer, port.inner });
	int rc = prefix ? ask_run(prefix, run->pid, MESSAGE(word, ports), NULL, err)
			: ws_refuse(err, ESRCH, "run %d has ended", run->pid);

	if (rc == -EAGAIN)
		ws_hint(err, "Continue it with 'fg' or 'bg', and try again.");
	if (rc == 0)
		g_array_append_val(changed, port);
	return rc;
}

static int publish(const struct ws_workspace *ws, const GPtrArray *runs, struct port_pair ports,
		   GArray *changed, struct ws_error *err)
{
	const struct ws_run_ports *run;
	int rc = choose_run(runs, ports, &run, err);

	if (!run)
		return rc;

	const struct ws_port *known = find_port(run, ports);
	const struct ws_port port = { .outer = ports.outer,
				      .inner = ports.inner,
				      .is_listening = known && known->is_listening };
	return change_port(ws, run, ASK_PUBLISH, port, changed, err);
}

static int unpublish(const struct ws_workspace *ws, const GPtrArray *runs, struct port_pair ports,
		     GArray *changed, struct ws_error *err)
{
	g_autofree char *name = port_pair_format(ports);
	const struct ws_run_ports *suspended = NULL;
	int rc = 0;

	for (guint i = 0; i < runs->len; i++) {
		const struct ws_run_ports *run = runs->pdata[i];

		for (guint j = 0; rc == 0 && j < run->ports->len; j++) {
			const struct ws_port *port = &g_array_index(run->ports, struct ws_port, j);

			if (is_named(port, ports))
				rc = change_port(ws, run, ASK_UNPUBLISH, *port, changed, err);
		}
		if (run->is_suspended)
			suspended = run;
	}
	if (rc < 0 || changed->len)
		return rc;
	if (suspended)
		return ws_refuse(err, EAGAIN, "cannot remove port %s: run %d is suspended", name,
				 suspended->pid);
	ws_refuse(err, ENOENT, "cannot remove port %s: it is not published", name);
	ws_hint(err, "'cowfs publish' lists those that are.");
	return -ENOENT;
}

int ws_check_ports(const char *text, struct ws_error *err)
{
	return port_pair_parse(&(struct port_pair){ 0 }, text, err);
}

int ws_publish(const struct ws_workspace *ws, const struct ws_publish_options *options,
	       GArray **changed, struct ws_error *err)
{
	g_autoptr(GPtrArray) runs = ws_ports(ws);
	struct port_pair ports;
	int rc = port_pair_parse(&ports, options->ports, err);

	*changed = g_array_new(FALSE, FALSE, sizeof(struct ws_port));
	if (rc < 0)
		return rc;
	if (!runs->len) {
		ws_refuse(err, ESRCH, "no run is in progress in workspace '%s'", ws->name);
		if (!options->remove)
			ws_hint(err, "Start one with: cowfs run --publish %s COMMAND",
				options->ports);
		return -ESRCH;
	}
	for (guint i = runs->len; options->pid && i-- > 0;)
		if (((struct ws_run_ports *)runs->pdata[i])->pid != options->pid)
			g_ptr_array_remove_index(runs, i);
	if (!runs->len) {
		ws_refuse(err, ESRCH, "workspace '%s' has no run %d", ws->name, options->pid);
		ws_hint(err, "'cowfs publish' lists its runs.");
		return -ESRCH;
	}
	return (options->remove ? unpublish : publish)(ws, runs, ports, *changed, err);
}
