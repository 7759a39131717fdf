/*
 * cowfsd mounts one workspace's view, and serves the commands that connect to its control socket
 * (session/control.h). The first run or mount starts it, and it exits when the last one has left.
 */

#include "daemon.h"

#include "base/path.h"
#include "base/watch_quota.h"
#include "policy/links.h"
#include "policy/moved_secrets.h"
#include "session/control.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	ARG_DIR = 1,
	ARG_CONTENT_DIR,
	ARG_STATE,
	ARG_PROJECT,
	ARG_SOCKET,
	ARG_TMP_DIR,
	ARG_TMP_MOUNTPOINT,
	ARG_MOUNTPOINT,
	ARG_ALLOW_OTHER
};

/* How long to wait when there is no descriptor left for a connection. */
#define RETRY_US 10000

#define USUAL_DESCRIPTORS 1024

/* A connected command. Each has a thread of its own. */
struct client {
	int connection;
	bool is_starter; /* it started the daemon, which waits for its first request */
	bool has_paused;
	char *command; /* of its run, or NULL */
};

static struct {
	struct view_setup setup;
	const char *socket_path;
	atomic_bool is_mounted; /* false until the first join or hold */

	/* Held for each request that changes something, and for all of a pause. Guards the rest. */
	pthread_mutex_t lock;
	char *rules;      /* the packed policy that is in force */
	char *held_rules; /* the packed policy of 'cowfs mount', or NULL */
	struct link_watch *links;
	bool awaits_starter;
	int64_t last_leave, last_release; /* times, or 0 */

	pthread_mutex_t runs_lock; /* taken after lock; runs changes only under both */
	GSList *runs;
} daemon_state = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.runs_lock = PTHREAD_MUTEX_INITIALIZER,
	.awaits_starter = true,
};

/* One request from a client, and the values or error for the reply. */
struct exchange {
	struct client *client;
	char **arguments;
	GStrvBuilder *values;
	struct ws_error err;
};

/* Removes the socket, saves the layer and unmounts both mounts. */
static int shut_down(struct ws_error *err)
{
	g_autofree char *runtime = path_parent(daemon_state.socket_path);
	const char *mountpoint = daemon_state.setup.mountpoint;

	assert(mutex_is_held(&daemon_state.lock) && daemon_state.socket_path);
	unlink(daemon_state.socket_path);
	int rc = daemon_state.is_mounted ? view_unmount(err) : 0;
	tmp_unmount(&daemon_state.setup);
	if (path_within(mountpoint, runtime))
		rmdir(mountpoint);
	/* A record that is not emptied tells the next command to repair the layer. */
	if (rc == 0)
		(void)!ftruncate(DAEMON_RECORD_FD, 0);
	close(DAEMON_RECORD_FD);
	return rc;
}

/* A thread that is stuck in a dead mount outlives the process, and would keep its files open. */
static _Noreturn void end_process(int status)
{
	if (remote_is_stuck())
		thread_close_from(0);
	_exit(status);
}

static _Noreturn void exit_daemon(void)
{
	remote_begin_hurry();
	mutex_lock(&daemon_state.lock);
	end_process(shut_down(NULL) < 0);
}

/* Takes over a policy and enforces it. The first call mounts the view. */
static int enforce_policy(struct policy *policy, struct ws_error *err)
{
	assert(mutex_is_held(&daemon_state.lock));
	int rc = policy_add_moved_secrets(policy, daemon_state.setup.state, err);

	if (rc < 0) {
		policy_free(policy);
		return rc;
	}
	g_autofree char *packed = policy_pack(policy);

	policy_forbid(policy, daemon_state.setup.mountpoint);
	rc = daemon_state.is_mounted ? view_set_policy(policy, err)
				     : view_mount(&daemon_state.setup, policy, err);
	if (rc < 0)
		return rc;
	daemon_state.is_mounted = true;
	g_free(daemon_state.rules);
	daemon_state.rules = g_steal_pointer(&packed);
	link_watch_rescan(daemon_state.links);
	return 0;
}

/* Called when a symlink may have appeared on a rule's path. Extends the rules to its target. */
static int follow_new_links(struct link_scan_options scan_options)
{
	HOLDING(&daemon_state.lock);
	scoped(policy) policy = NULL;
	int rc = policy_unpack(&policy, daemon_state.rules, NULL);

	scan_options.avoid = daemon_state.setup.mountpoint;
	if (rc < 0 || !policy_follow_new_links(policy, scan_options))
		return rc;
	return enforce_policy(g_steal_pointer(&policy), NULL);
}

/* Merges the request's policy into the daemon's. Replies with the mount point and old policy. */
static int add_rules(struct exchange *exchange)
{
	struct ws_error *err = &exchange->err;
	scoped(policy) joining = NULL;
	scoped(policy) merged = NULL;
	int rc = policy_unpack(&joining, exchange->arguments[0], err);

	g_strv_builder_add_many(exchange->values, daemon_state.setup.mountpoint,
				daemon_state.rules ?: "", NULL);
	if (rc == 0 && !daemon_state.links)
		rc = link_watch_start(&daemon_state.links, follow_new_links, err);
	if (rc < 0 || !daemon_state.rules)
		return rc ?: enforce_policy(g_steal_pointer(&joining), err);

	rc = policy_unpack(&merged, daemon_state.rules, err);
	if (rc == 0 && policy_merge(merged, joining))
		rc = enforce_policy(g_steal_pointer(&merged), err);
	view_prepare_run();
	return rc;
}

/* Registers a run, which keeps the daemon alive until it leaves. */
static int join(struct exchange *exchange)
{
	struct client *client = exchange->client;
	int rc = client->command ? -EPROTO : tmp_mount(&daemon_state.setup, &exchange->err);

	if (rc == 0)
		rc = add_rules(exchange);
	if (rc < 0)
		return rc;
	if (!daemon_state.runs)
		view_restart_space();
	HOLDING(&daemon_state.runs_lock);
	client->command = g_strdup(exchange->arguments[1]);
	daemon_state.runs = g_slist_append(daemon_state.runs, client);
	return 0;
}

/* Ends a run. After the last one, a view that stays mounted returns to the mount's own rules. */
static int leave(struct exchange *exchange)
{
	struct client *client = exchange->client;
	struct policy *policy = NULL;

	if (client->command)
		daemon_state.last_leave = time_now();
	mutex_lock(&daemon_state.runs_lock);
	daemon_state.runs = g_slist_remove(daemon_state.runs, client);
	g_clear_pointer(&client->command, g_free);
	mutex_unlock(&daemon_state.runs_lock);

	const char *held = daemon_state.held_rules;
	if (!daemon_state.runs && !held)
		return 0;
	if (daemon_state.runs || strcmp(held, daemon_state.rules) == 0)
		return view_save(&exchange->err);

	int rc = policy_unpack(&policy, held, &exchange->err);
	if (rc < 0)
		return rc;
	policy_follow_new_links(
		policy, (struct link_scan_options){ .avoid = daemon_state.setup.mountpoint });
	return enforce_policy(policy, &exchange->err);
}

/* Keeps the view mounted without a run, until release(). */
static int hold(struct exchange *exchange)
{
	int rc = add_rules(exchange);

	if (rc == 0) {
		g_free(daemon_state.held_rules);
		daemon_state.held_rules = g_strdup(exchange->arguments[0]);
	}
	return rc;
}

static int release(G_GNUC_UNUSED struct exchange *exchange)
{
	if (daemon_state.held_rules)
		daemon_state.last_release = time_now();
	g_clear_pointer(&daemon_state.held_rules, g_free);
	return 0;
}

static int shared_until(struct exchange *exchange)
{
	const int64_t times[] = {
		g_slist_length(daemon_state.runs) > 1 ? INT64_MAX : daemon_state.last_leave,
		daemon_state.held_rules ? INT64_MAX : daemon_state.last_release,
	};

	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, times[i]);

		g_strv_builder_add(exchange->values, number);
	}
	return 0;
}

/* Enforces the same policy again, which rereads the recorded paths that are hidden too. */
static int reload_hidden(struct exchange *exchange)
{
	struct policy *policy = NULL;

	if (!daemon_state.rules)
		return 0;
	return policy_unpack(&policy, daemon_state.rules, &exchange->err)
		       ?: enforce_policy(policy, &exchange->err);
}

static int save(struct exchange *exchange)
{
	return daemon_state.is_mounted ? view_save(&exchange->err) : 0;
}

static int stop_prefetching(struct exchange *exchange)
{
	if (!exchange->client->has_paused)
		view_stop_own_use();
	return 0;
}

static int pause_view(struct exchange *exchange)
{
	struct client *client = exchange->client;

	if (client->has_paused || !daemon_state.is_mounted)
		return 0;
	int rc = view_pause(&exchange->err);
	client->has_paused = rc == 0;
	return rc;
}

static int resume_view(struct exchange *exchange)
{
	if (!exchange->client->has_paused)
		return 0;
	exchange->client->has_paused = false;
	return view_resume(&exchange->err);
}

static int info(struct exchange *exchange)
{
	g_strv_builder_add(exchange->values, daemon_state.setup.mountpoint);
	HOLDING(&daemon_state.runs_lock);
	for (const GSList *run = daemon_state.runs; run; run = run->next)
		g_strv_builder_add(exchange->values, ((struct client *)run->data)->command);
	return 0;
}

static int list_open(struct exchange *exchange)
{
	g_autoptr(GArray) contents = g_array_new(false, false, sizeof(int64_t));

	if (daemon_state.is_mounted)
		view_open_contents(contents);
	for (guint i = 0; i < contents->len; i++) {
		g_autofree char *number =
			g_strdup_printf("%" G_GINT64_FORMAT, g_array_index(contents, int64_t, i));

		g_strv_builder_add(exchange->values, number);
	}
	/* A file that an undo has just brought back is not in that list, and has no row yet. */
	return daemon_state.is_mounted ? view_save(&exchange->err) : 0;
}

static int list_links(struct exchange *exchange)
{
	if (daemon_state.is_mounted)
		view_outward_links(exchange->values);
	return 0;
}

static const struct handler {
	const char *word;
	guint arguments;
	bool needs_lock;
	int (*handle)(struct exchange *exchange);
} handlers[] = {
	{ ASK_JOIN, 2, true, join },          { ASK_LEAVE, 0, true, leave },
	{ ASK_HOLD, 1, true, hold },          { ASK_RELEASE, 0, true, release },
	{ ASK_SAVE, 0, false, save },         { ASK_PAUSE, 0, true, pause_view },
	{ ASK_RESUME, 0, true, resume_view }, { ASK_INFO, 0, false, info },
	{ ASK_HIDE, 0, true, reload_hidden }, { ASK_IDLE, 0, true, stop_prefetching },
	{ ASK_OPEN, 0, false, list_open },    { ASK_SHARED, 0, true, shared_until },
	{ ASK_LINKS, 0, true, list_links },
};

static const struct handler *find_handler(char **request)
{
	for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
		if (strcmp(handlers[i].word, request[0]) == 0 &&
		    handlers[i].arguments == g_strv_length(request + 1))
			return &handlers[i];
	return NULL;
}

static void answer(struct exchange *exchange, int rc)
{
	g_auto(GStrv) values = g_strv_builder_end(exchange->values);

	control_answer(exchange->client->connection, rc, &exchange->err, (const char **)values);
}

/* Runs a handler under the lock, which a pause keeps. Exits once nothing needs the daemon. */
static int handle_locked(const struct handler *handler, struct exchange *exchange)
{
	struct client *client = exchange->client;

	if (!client->has_paused)
		mutex_lock(&daemon_state.lock);
	int rc = handler->handle(exchange);

	if (client->is_starter)
		daemon_state.awaits_starter = false;
	if (!daemon_state.runs && !daemon_state.held_rules && !daemon_state.awaits_starter) {
		int ended = shut_down(rc < 0 ? NULL : &exchange->err);

		answer(exchange, rc ?: ended);
		end_process(0);
	}
	if (!client->has_paused)
		mutex_unlock(&daemon_state.lock);
	return rc;
}

static void handle(struct client *client, const char *const *message)
{
	g_autoptr(GStrvBuilder) values = g_strv_builder_new();
	char **request = (char **)message;
	struct exchange exchange = { .client = client, .arguments = request + 1, .values = values };
	const struct handler *handler = find_handler(request);
	int rc;

	remote_begin_hurry();
	if (!handler)
		rc = ws_refuse(&exchange.err, EPROTO,
			       "cannot use the workspace: its daemon is from another version");
	else
		rc = handler->needs_lock ? handle_locked(handler, &exchange)
					 : handler->handle(&exchange);
	remote_end_hurry();
	answer(&exchange, rc);
}

/* A client's thread. When the connection closes, it ends the client's pause and run. */
static void *serve(void *context)
{
	g_autofree struct client *client = context;

	for (char **request; control_receive(client->connection, &request) == 0;) {
		handle(client, (const char *const *)request);
		g_strfreev(request);
	}
	if (client->has_paused)
		handle(client, MESSAGE(ASK_RESUME));
	if (client->command || client->is_starter)
		handle(client, MESSAGE(ASK_LEAVE));
	close(client->connection);
	return NULL;
}

/* Starts a thread for a connection. The first is from the command that started the daemon. */
static void add_client(int connection)
{
	static bool has_had_one;
	struct client *client = g_new(struct client, 1);

	*client = (struct client){ connection, .is_starter = !has_had_one };
	has_had_one = true;
	if (thread_start(NULL, serve, client) == 0)
		return;
	if (client->is_starter)
		exit_daemon();
	close(connection);
	g_free(client);
}

/* Returns a descriptor that becomes readable when the daemon is to end. */
static int take_signals(void)
{
	static const int endings[] = { SIGTERM, SIGINT, SIGHUP };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		signal(endings[i], SIG_DFL);
		sigaddset(&set, endings[i]);
	}
	sigprocmask(SIG_SETMASK, &set, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

/* Grows the table now: once there are threads, each growth stalls for milliseconds. */
static void grow_descriptor_table(void)
{
	scoped_fd last = fcntl(DAEMON_RECORD_FD, F_DUPFD_CLOEXEC, USUAL_DESCRIPTORS - 1);

	(void)last;
}

/* Without these places nothing works, so the daemon waits for their mounts however long. */
static void guard_other_mounts(const struct view_setup *setup)
{
	g_autofree char *home = path_resolve(g_get_home_dir());

	remote_guard((const char *[]){ home, setup->project, setup->dir, setup->content_dir,
				       setup->mountpoint, setup->tmp_mountpoint, NULL });
}

int main(int argc, char **argv)
{
	if (argc <= ARG_MOUNTPOINT || fcntl(DAEMON_LISTENER_FD, F_SETFD, FD_CLOEXEC) < 0 ||
	    fcntl(DAEMON_RECORD_FD, F_SETFD, FD_CLOEXEC) < 0) {
		fputs("cowfsd is started by 'cowfs run' and 'cowfs mount'.\n", stderr);
		return 2;
	}

	daemon_state.setup = (struct view_setup){
		.dir = argv[ARG_DIR],
		.content_dir = argv[ARG_CONTENT_DIR],
		.state = argv[ARG_STATE],
		.project = argv[ARG_PROJECT],
		.mountpoint = argv[ARG_MOUNTPOINT],
		.tmp_dir = argv[ARG_TMP_DIR],
		.tmp_mountpoint = argv[ARG_TMP_MOUNTPOINT],
		.allow_other = argc > ARG_ALLOW_OTHER,
	};
	struct pollfd waits[] = { { take_signals(), POLLIN, 0 },
				  { DAEMON_LISTENER_FD, POLLIN, 0 } };

	grow_descriptor_table();
	umask(S_IRWXG | S_IRWXO);
	daemon_state.socket_path = argv[ARG_SOCKET];

	g_autofree char *runtime = path_parent(daemon_state.socket_path);

	watch_quota_share(runtime);
	guard_other_mounts(&daemon_state.setup);
	while (poll(waits, G_N_ELEMENTS(waits), -1) < 0 || !waits[0].revents) {
		int connection = accept4(DAEMON_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);

		if (connection >= 0)
			add_client(connection);
		else
			g_usleep(RETRY_US);
	}
	exit_daemon();
}
