/*
 * Runs a verb for a sandbox in a process of its own, so that neither a slow verb nor a crash can
 * reach the supervisor. The process has the run's policy as its input, and writes to files in
 * memory. Its answer is a series of messages, of which the first byte tells what they hold.
 */

#include "ops/inside_verb.h"

#include "base/io.h"
#include "base/path.h"
#include "base/spawn.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define VERB_SECONDS 60
#define LOCKED_SECONDS 10
#define ERRORS_BYTES (1 << 20)
#define PART_BYTES (32 * 1024)

enum part {
	PART_OUTPUT = 'o',
	PART_ERRORS = 'e',
	PART_CODE = 'c', /* the last one */
};

bool is_verb_request(const char *const *words)
{
	if (strcmp(words[0], VERB_REQUEST) != 0 || !words[1] || !words[2])
		return false;

	g_autofree char *normal = g_canonicalize_filename(words[1], "/");
	return !*words[1] || (strcmp(normal, words[1]) == 0 && !g_str_has_prefix(normal, "//"));
}

static bool send_part(int connection, enum part part, const void *data, size_t size, int flags)
{
	struct iovec pieces[] = { { &(char){ (char)part }, 1 }, { (void *)data, size } };
	const struct msghdr message = { .msg_iov = pieces, .msg_iovlen = G_N_ELEMENTS(pieces) };

	return TEMP_FAILURE_RETRY(sendmsg(connection, &message, MSG_NOSIGNAL | flags)) > 0;
}

static void refuse(int connection, const char *why)
{
	g_autofree char *line = g_strdup_printf("cowfs: cannot start the verb: %s\n", why);

	send_part(connection, PART_ERRORS, line, strlen(line), MSG_DONTWAIT);
	send_part(connection, PART_CODE, &(char){ 1 }, 1, MSG_DONTWAIT);
}

/* A file in memory that cannot grow. Its offset tells how much was written. */
static int limited_file(off_t size)
{
	scoped_fd fd = memfd_create("cowfs", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0 || ftruncate(fd, size) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) < 0)
		return -errno;
	return take_fd(&fd);
}

/* In the child. With a session of its own, Ctrl-Z cannot stop it while it has paused the view. */
static _Noreturn void become_verb(const char *const *argv, const int fds[VERB_CONNECTION_FD + 1],
				  pid_t parent)
{
	sigset_t none;

	for (int fd = 0; fd <= VERB_CONNECTION_FD; fd++)
		dup2(fds[fd], fd);
	fcntl(VERB_CONNECTION_FD, F_SETFD, 0);
	closefrom(VERB_CONNECTION_FD + 1);
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	alarm(VERB_SECONDS);
	if (getppid() == parent && chdir("/") == 0)
		execv(argv[0], (char *const *)argv);
	_exit(127);
}

/* Returns the process's id. */
static pid_t spawn_verb(const char *const *argv, const char *text, int connection)
{
	scoped_fd input = limited_file((off_t)strlen(text));
	scoped_fd output = limited_file((off_t)WS_ANSWER_MIB << 20);
	scoped_fd errors = limited_file(ERRORS_BYTES);
	const pid_t parent = getpid();
	int rc = MIN(input, MIN(output, errors));

	if (rc >= 0)
		rc = write_all_at(input, text, strlen(text), 0);
	if (rc < 0)
		return rc;

	pid_t pid = fork();
	if (pid == 0)
		become_verb(argv, (const int[]){ input, output, errors, connection }, parent);
	return pid < 0 ? -errno : pid;
}

/* Reaps the processes that have ended, and returns an unused place, or NULL. */
static pid_t *find_place(struct verb_processes *processes)
{
	pid_t *unused = NULL;

	for (pid_t *pid = processes->pids; pid < processes->pids + VERBS_AT_ONCE; pid++) {
		if (*pid && waitpid(*pid, NULL, WNOHANG) != 0)
			*pid = 0;
		if (!*pid)
			unused = pid;
	}
	return unused;
}

int verb_process_start(struct verb_processes *processes, const char *const *argv, const char *input,
		       int connection)
{
	pid_t *place = find_place(processes);
	pid_t pid = place ? spawn_verb(argv, input, connection) : -EAGAIN;

	if (pid > 0)
		*place = pid;
	return MIN(pid, 0);
}

void verb_start(struct verb_processes *processes, int connection, const struct ws_workspace *ws,
		const struct policy *policy, const struct run_record *record,
		const char *const *request)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *run =
		g_strdup_printf("%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s",
				record->event, record->checkpoint, record->start, ws->id);
	g_autofree char *packed = policy_pack(policy);

	g_strv_builder_add_many(words, processes->cowfs ?: "/proc/self/exe", WS_CONFINED, run,
				NULL);
	g_strv_builder_addv(words, (const char **)request + 1);

	g_auto(GStrv) argv = g_strv_builder_end(words);
	int rc = verb_process_start(processes, (const char *const *)argv, packed, connection);

	if (rc == -EAGAIN)
		refuse(connection, G_STRINGIFY(VERBS_AT_ONCE) " others are running; try again");
	else if (rc < 0)
		refuse(connection, g_strerror(-rc));
}

void verbs_stop(struct verb_processes *processes)
{
	for (pid_t *pid = processes->pids; pid < processes->pids + VERBS_AT_ONCE; pid++) {
		if (*pid && waitpid(*pid, NULL, WNOHANG) == 0) {
			kill(*pid, SIGKILL);
			kill(-*pid, SIGTERM);
			spawn_wait(*pid);
		}
		*pid = 0;
	}
}

/* Reads what verb_start() wrote as RUN. Returns the workspace's id, or NULL. */
static const char *parse_run(const char *text, struct confinement *run)
{
	int64_t *const numbers[] = { &run->event, &run->checkpoint, &run->start };

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		char *end;

		*numbers[i] = g_ascii_strtoll(text, &end, 10);
		if (*numbers[i] <= 0 || *end != ' ')
			return NULL;
		text = end + 1;
	}
	return text;
}

static int read_policy(struct policy **out, const struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GBytes) packed = NULL;
	int rc = lseek(STDIN_FILENO, 0, SEEK_SET) < 0
			 ? -errno
			 : read_to_end(STDIN_FILENO, SIZE_MAX, &packed);

	if (rc < 0)
		return ws_fail(err, rc, "cannot read the rules of the run in '%s'", ws->name);
	return policy_unpack(out, g_bytes_get_data(packed, NULL) ?: "", err);
}

/* Unlike ws_open(), this recovers no apply, and leaves the warnings of a power cut to the user. */
int ws_open_confined(struct ws_workspace **out, const char *run, const char *cwd,
		     const struct ws_callbacks *callbacks, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	struct confinement confinement;
	struct policy *policy = NULL;
	const char *id = parse_run(run, &confinement);

	if (!id)
		return ws_refuse(err, EINVAL, "cannot find the run '%s'", run);
	/* The programs that a verb starts must not keep the sandbox waiting for its answer. */
	fcntl(VERB_CONNECTION_FD, F_SETFD, FD_CLOEXEC);
	path_set_cwd(cwd);

	int rc = ws_open_id(&ws, id, err);
	if (rc != 0)
		return rc;
	ws->notify = callbacks->notify;
	ws->hint = callbacks->hint;
	ws_lock_reading(ws);
	rc = read_policy(&policy, ws, err) ?: ws_confine(ws, &confinement, policy, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

void verb_shorten_time(void)
{
	unsigned left = alarm(0);

	alarm(MIN(left, LOCKED_SECONDS));
}

static bool send_written(int fd, enum part part)
{
	char data[PART_BYTES];

	for (off_t at = 0, end = lseek(fd, 0, SEEK_CUR); at < end; at += PART_BYTES) {
		ssize_t size = read_all_at(fd, data, MIN(PART_BYTES, end - at), at);

		if (size < 0 || !send_part(VERB_CONNECTION_FD, part, data, size, 0))
			return false;
	}
	return true;
}

void ws_send_answer(int code)
{
	if (send_written(STDOUT_FILENO, PART_OUTPUT) && send_written(STDERR_FILENO, PART_ERRORS))
		send_part(VERB_CONNECTION_FD, PART_CODE, &(char){ (char)code }, 1, 0);
}

int verb_receive_answer(int connection, struct ws_answer *answer, struct ws_error *err)
{
	char part[1 + PART_BYTES];
	ssize_t size;

	*answer = (struct ws_answer){ 0, g_string_new(NULL), g_string_new(NULL) };
	while ((size = TEMP_FAILURE_RETRY(recv(connection, part, sizeof(part), 0))) > 1) {
		if (part[0] == PART_CODE) {
			answer->code = (unsigned char)part[1];
			return 0;
		}
		g_string_append_len(part[0] == PART_OUTPUT ? answer->output : answer->errors,
				    part + 1, size - 1);
	}
	ws_refuse(err, ECONNRESET, "the verb ended without an answer");
	ws_hint(err,
		"Inside the sandbox it may take %d seconds, and a rollback %d. Name fewer paths, "
		"or ask the user.",
		VERB_SECONDS, LOCKED_SECONDS);
	return -ECONNRESET;
}

void ws_answer_clear(struct ws_answer *answer)
{
	if (!answer->output)
		return;
	g_string_free(g_steal_pointer(&answer->output), true);
	g_string_free(g_steal_pointer(&answer->errors), true);
}
