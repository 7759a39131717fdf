/* The supervisor: starts bubblewrap, relays signals and waits for the command. */

#include "sandbox/sandbox.h"

#include "base/io.h"
#include "base/spawn.h"
#include "net/net.h"
#include "policy/options.h"
#include "policy/system.h"
#include "sandbox/acp.h"
#include "sandbox/internal.h"

#include <assert.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define REQUEST_SECONDS 2
#define EXIT_SECONDS 3

struct sandbox {
	const struct sandbox_spec *spec;
	struct job job;
	pid_t bwrap; /* 0 once it has been waited for */
	struct bwrap_channels channels;
	struct acp_relay *acp; /* or NULL */
	bool ended;            /* init has reported the command's wait status */
	bool trusts_init;      /* with --system, it loads libraries from the view */
	int status, start_error;
};

static int make_pair(int *here, int *there)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -errno;
	*here = pair[0];
	*there = pair[1];
	return 0;
}

static int open_channels(struct sandbox *sandbox, int *init_control, int *init_net)
{
	struct bwrap_channels *channels = &sandbox->channels;

	channels->errors = memfd_create("complaints", MFD_CLOEXEC);
	if (channels->errors < 0)
		return -errno;

	/* Init binds this socket, so its name exists only inside. */
	channels->service = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (channels->service < 0)
		return -errno;

	int rc = make_pair(&channels->control, init_control);
	if (rc == 0 && policy_net(sandbox->spec->policy) != NET_HOST)
		rc = make_pair(&channels->net, init_net);
	return rc;
}

/* Refuses a directory as a standard stream: through it the command could open any real file. */
static int check_streams(struct ws_error *err)
{
	struct stat info;

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &info) == 0 && S_ISDIR(info.st_mode))
			return ws_fail(err, EISDIR, "cannot pass descriptor %d to the command", fd);
	return 0;
}

static void close_streams(int (*streams)[3])
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close_fd(&(*streams)[fd]);
}

static int launch(struct sandbox *sandbox, struct ws_error *err)
{
	const struct sandbox_spec *spec = sandbox->spec;
	__attribute__((cleanup(close_streams))) int streams[3] = { -1, -1, -1 };
	scoped_fd init_control = -1;
	scoped_fd init_net = -1;
	int rc = job_begin(&sandbox->job);

	if (rc == 0)
		rc = open_channels(sandbox, &init_control, &init_net);
	if (rc == 0 && spec->acp)
		rc = acp_relay_start(&sandbox->acp, streams, spec->warn, spec->context);
	if (rc < 0)
		return ws_fail(err, rc, "cannot prepare the sandbox");

	/* The filter could not read a terminal that the command's own group has taken. */
	if (spec->acp && sandbox->job.terminal >= 0)
		sandbox->job.own_group = false;

	struct bwrap_channels passed = sandbox->channels;
	struct wire_command header = { .own_group = sandbox->job.own_group,
				       .foreground = job_in_foreground(&sandbox->job) };
	passed.control = init_control;
	passed.net = init_net;
	passed.streams = streams;
	rc = check_streams(err);
	if (rc == 0)
		rc = bwrap_spawn(spec, header, &passed, err);
	if (rc < 0)
		return rc;
	sandbox->bwrap = rc;
	return 0;
}

static void kill_unless_it_exits(pid_t child)
{
	scoped_fd fd = (int)syscall(SYS_pidfd_open, child, 0);
	struct pollfd exited = { .fd = fd, .events = POLLIN };

	if (TEMP_FAILURE_RETRY(poll(&exited, 1, EXIT_SECONDS * 1000)) <= 0)
		kill(child, SIGKILL);
}

/* Closes the channels and reaps bubblewrap. Init then exits, which kills everything inside. */
static void shut_down(struct sandbox *sandbox)
{
	if (!sandbox->bwrap)
		return;
	close_fd(&sandbox->channels.control);
	close_fd(&sandbox->channels.net);
	if (!sandbox->trusts_init)
		kill_unless_it_exits(sandbox->bwrap);
	spawn_wait(sandbox->bwrap);
	sandbox->bwrap = 0;
	job_reclaim_terminal(&sandbox->job, !sandbox->ended || WIFSIGNALED(sandbox->status));
}

/* Shuts down, and fills err with the error output of bubblewrap and init. */
static int fail_with_output(struct sandbox *sandbox, int code, const char *what,
			    struct ws_error *err)
{
	char output[512] = "";

	shut_down(sandbox);
	read_all_at(sandbox->channels.errors, output, sizeof(output) - 1, 0);
	g_strdelimit(g_strstrip(output), "\n", ' ');
	return ws_refuse(err, code, "%s: %s", what, output[0] ? output : "it was killed");
}

static bool receives(const struct sandbox *sandbox, enum message_type type)
{
	struct wire_message message;

	return wire_receive(sandbox->channels.control, &message) && message.type == (int)type;
}

/* Lets init start the command. Returns false if init has failed. */
static bool start_command(const struct sandbox *sandbox)
{
	struct ucred init;
	socklen_t size = sizeof(init);

	/* A listening socket has the credentials of the process that called listen(). */
	if (getsockopt(sandbox->channels.service, SOL_SOCKET, SO_PEERCRED, &init, &size) == 0)
		pids_start_at_random(init.pid);
	wire_send(sandbox->channels.control, MESSAGE_START, 0);
	return receives(sandbox, MESSAGE_READY);
}

int sandbox_start(struct sandbox **out, const struct sandbox_spec *spec, struct ws_error *err)
{
	scoped(sandbox) sandbox = g_new0(struct sandbox, 1);

	sandbox->spec = spec;
	sandbox->trusts_init = !policy_has_system(spec->policy);
	sandbox->channels = (struct bwrap_channels){ -1, -1, -1, -1, NULL };
	int rc = launch(sandbox, err);
	if (rc == 0 && sandbox->channels.net >= 0)
		rc = net_start(spec->net, take_fd(&sandbox->channels.net), err);
	if (rc < 0 && rc != -EPIPE)
		return rc;
	bool is_waiting = rc == 0 && receives(sandbox, MESSAGE_WAITING);

	if (is_waiting && (rc = scope_check(spec->policy, sandbox->bwrap, err)) < 0)
		return rc;
	if (!is_waiting || !start_command(sandbox))
		return fail_with_output(sandbox, ECHILD, "cannot set up the sandbox", err);
	*out = g_steal_pointer(&sandbox);
	return 0;
}

/* Accepts a connection into *waiting, or else serves that one, whose request has come. */
static void serve(const struct sandbox *sandbox, int *waiting)
{
	const struct timeval limit = { .tv_sec = REQUEST_SECONDS };
	scoped_fd connection = take_fd(waiting);

	if (connection < 0) {
		*waiting = accept4(sandbox->channels.service, NULL, NULL, SOCK_CLOEXEC);
		return;
	}
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
	setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit));
	sandbox->spec->serve(connection, sandbox->spec->context);
}

/* Handles one message. Returns false once init is gone. */
static bool read_init_message(struct sandbox *sandbox)
{
	int control = sandbox->channels.control;
	struct wire_message message;

	if (!wire_receive(control, &message))
		return false;
	if (message.type == MESSAGE_NOT_RUN)
		sandbox->start_error = message.value;
	if (message.type == MESSAGE_STOPPED)
		job_stop(&sandbox->job, control, message.value);
	if (message.type == MESSAGE_ENDED) {
		sandbox->ended = true;
		sandbox->status = message.value;
	}
	return true;
}

/* Relays signals and answers requests until init exits, or cancel becomes readable. */
static int supervise(struct sandbox *sandbox, int cancel)
{
	enum {
		CANCEL,
		SIGNALS,
		CONTROL,
		SERVICE
	};
	struct pollfd watched[] = {
		[CANCEL] = { .fd = cancel, .events = POLLIN },
		[SIGNALS] = { .fd = sandbox->job.signals, .events = POLLIN },
		[CONTROL] = { .fd = sandbox->channels.control, .events = POLLIN },
		[SERVICE] = { .events = POLLIN },
	};
	scoped_fd waiting = -1; /* polled too, so that a silent one holds up no signal */

	for (;;) {
		int timeout = waiting < 0 ? -1 : REQUEST_SECONDS * 1000;

		watched[SERVICE].fd = waiting < 0 ? sandbox->channels.service : waiting;

		int ready = TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), timeout));
		if (ready < 0)
			return -errno;
		if (ready == 0)
			close_fd(&waiting);
		if (watched[CANCEL].revents)
			return -ENOTCONN;
		if (watched[SIGNALS].revents)
			job_forward(&sandbox->job, sandbox->channels.control);
		if (watched[CONTROL].revents && !read_init_message(sandbox))
			return 0;
		if (watched[SERVICE].revents)
			serve(sandbox, &waiting);
	}
}

int sandbox_wait(struct sandbox *sandbox, int cancel, struct sandbox_exit *exit,
		 struct ws_error *err)
{
	assert(sandbox->bwrap > 0);

	int rc = supervise(sandbox, cancel);
	int status = sandbox->status;

	shut_down(sandbox);
	g_clear_pointer(&sandbox->acp, acp_relay_finish);
	if (rc < 0)
		return ws_fail(err, rc, "cannot watch the sandbox");
	if (!sandbox->ended)
		return fail_with_output(sandbox, EIO, "the sandbox ended early", err);
	*exit = (struct sandbox_exit){
		.code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
		.start_error = sandbox->start_error,
		.interrupted = WIFSIGNALED(status) && WTERMSIG(status) == SIGINT &&
			       sandbox->job.terminal >= 0,
	};
	return 0;
}

void sandbox_free(struct sandbox *sandbox)
{
	shut_down(sandbox);
	g_clear_pointer(&sandbox->acp, acp_relay_finish);
	job_end(&sandbox->job);
	close_fd(&sandbox->channels.control);
	close_fd(&sandbox->channels.net);
	close_fd(&sandbox->channels.service);
	close_fd(&sandbox->channels.errors);
	g_free(sandbox);
}
