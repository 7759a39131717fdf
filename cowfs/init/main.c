/*
 * cowfs-init is process 1 of a sandbox. It starts the command, forwards signals to it, reports its
 * status to the supervisor ('cowfs run'), and reaps orphans. When it exits, the kernel kills all
 * other processes in the sandbox.
 */
#include "net/net.h"
#include "sandbox/wire.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The command to run, as the supervisor sent it. */
struct command {
	struct wire_command orders;
	const char *cwd;
	char **argv, **env;
};

enum {
	EXIT_NO_SANDBOX = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
};

/* Prints what failed, with errno's reason, for the supervisor to report, and exits. */
static _Noreturn void die(const char *what)
{
	perror(what);
	_exit(EXIT_NO_SANDBOX);
}

/* Returns a NULL-terminated array of the next count strings at *cursor, and moves past them. */
static char **take_strings(char **cursor, int count)
{
	char **strings = calloc((size_t)count + 1, sizeof(*strings));

	if (!strings)
		die("cannot read the command");
	for (int i = 0; i < count; i++) {
		strings[i] = *cursor;
		*cursor += strlen(*cursor) + 1;
	}
	return strings;
}

static void command_read(struct command *command)
{
	struct stat info;
	char *data = MAP_FAILED;

	if (fstat(WIRE_COMMAND, &info) == 0)
		data = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, WIRE_COMMAND, 0);
	if (data == MAP_FAILED)
		die("cannot read the command");

	memcpy(&command->orders, data, sizeof(command->orders));
	command->cwd = data + sizeof(command->orders);
	char *cursor = data + sizeof(command->orders) + strlen(command->cwd) + 1;
	command->argv = take_strings(&cursor, command->orders.argument_count);
	command->env = take_strings(&cursor, command->orders.variable_count);
}

/* Marks all descriptors but the three standard streams close-on-exec. */
static void set_cloexec_on_others(void)
{
	if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) == 0)
		return;

	/* That call needs Linux 5.11. */
	DIR *open_fds = opendir("/proc/self/fd");
	if (!open_fds)
		die("cannot list descriptors");
	for (const struct dirent *entry; (entry = readdir(open_fds));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO)
			fcntl(fd, F_SETFD, FD_CLOEXEC);
	}
	closedir(open_fds);
}

/* Whether the program exists. execvp() also says EACCES if it cannot search a directory of PATH. */
static bool is_on_path(const char *name)
{
	char *dirs = strdup(getenv("PATH") ?: "");
	bool found = strchr(name, '/') != NULL;

	for (char *rest = dirs, *dir; !found && (dir = strsep(&rest, ":"));) {
		int fd = open(dir[0] ? dir : ".", O_PATH | O_CLOEXEC);

		if (fd >= 0) {
			found = faccessat(fd, name, F_OK, 0) == 0;
			close(fd);
		}
	}
	free(dirs);
	return found;
}

/* In the child: enters the process group, Landlock and the working directory, and calls exec. */
static _Noreturn void exec_command(const struct command *command, int terminal)
{
	sigset_t none;

	if (command->orders.own_group) {
		setpgid(0, 0);
		if (command->orders.foreground)
			tcsetpgrp(terminal, getpid());
	}
	set_cloexec_on_others();
	errno = -scopes_enter();
	if (errno)
		die("cannot enter Landlock's scopes");
	if (chdir(command->cwd) < 0)
		die(command->cwd);
	wire_send(WIRE_CONTROL, MESSAGE_READY, 0);

	dup2(WIRE_STDERR, STDERR_FILENO);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	environ = command->env;
	assert(command->argv[0]);
	execvp(command->argv[0], command->argv);

	int code = errno;
	if (code == EACCES && !is_on_path(command->argv[0]))
		code = ENOENT;
	wire_send(WIRE_CONTROL, MESSAGE_NOT_RUN, code);
	_exit(code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Returns the command's process id. terminal is the controlling terminal, or -1. */
static pid_t command_start(const struct command *command, int terminal)
{
	pid_t pid = fork();

	if (pid < 0)
		die("cannot start the command");
	if (pid == 0)
		exec_command(command, terminal);
	return pid;
}

/* How long the programs that the command leaves running get to end by themselves. */
#define GRACE_MS 1000

struct init {
	pid_t command;
	int terminal; /* or -1 */
	int children; /* a signalfd, readable when a child has stopped or ended */
};

static int watch_children(void)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &child, NULL);
	int fd = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		die("cannot watch the command");
	return fd;
}

/* Binds the socket through which cowfs commands in the sandbox reach the supervisor. */
static void open_service(void)
{
	const struct sockaddr_un address = { AF_UNIX, SANDBOX_SOCKET };

	if (bind(WIRE_SERVICE, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(WIRE_SERVICE, SOMAXCONN) < 0)
		die("cannot listen at " SANDBOX_SOCKET);
	close(WIRE_SERVICE);
}

static void open_network(void)
{
	struct ws_error err;

	if (net_enter(WIRE_NET, &err) < 0) {
		fputs(err.message, stderr);
		_exit(1);
	}
}

/* Meanwhile the supervisor chooses the command's process id. */
static void await_start(void)
{
	struct wire_message message;

	wire_send(WIRE_CONTROL, MESSAGE_WAITING, 0);
	if (!wire_receive(WIRE_CONTROL, &message))
		_exit(1);
}

static void drain_signals(const struct init *init)
{
	struct signalfd_siginfo info;

	while (read(init->children, &info, sizeof(info)) > 0)
		continue;
}

/* Reaps children, and reports when the command stops or ends. Returns false once it has ended. */
static bool reap_children(const struct init *init)
{
	int status;

	drain_signals(init);
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
		if (pid != init->command)
			continue;
		if (!WIFSTOPPED(status)) {
			wire_send(WIRE_CONTROL, MESSAGE_ENDED, status);
			return false;
		}
		wire_send(WIRE_CONTROL, MESSAGE_STOPPED, WSTOPSIG(status));
	}
	return true;
}

/* Reads a message from the supervisor, and sends its signal to the command or its group. */
static void forward_signal(const struct init *init)
{
	pid_t group = getpgid(init->command); /* 0 while it is in the supervisor's */
	struct wire_message message;

	if (!wire_receive(WIRE_CONTROL, &message))
		_exit(1);
	if (message.type == MESSAGE_CONTINUE && message.value && group > 0)
		tcsetpgrp(init->terminal, group);

	bool to_group = message.type != MESSAGE_SIGNAL && group > 1;
	kill(to_group ? -group : init->command,
	     message.type == MESSAGE_CONTINUE ? SIGCONT : message.value);
}

static int64_t milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Sends SIGTERM to all remaining processes, and waits up to GRACE_MS for them to exit. */
static void terminate_remaining(const struct init *init)
{
	struct pollfd watched = { .fd = init->children, .events = POLLIN };
	int64_t deadline = milliseconds() + GRACE_MS;

	kill(-1, SIGTERM);
	kill(-1, SIGCONT);
	for (int64_t left; (left = deadline - milliseconds()) > 0;) {
		pid_t pid = waitpid(-1, NULL, WNOHANG);

		if (pid < 0)
			return;
		if (pid == 0 && poll(&watched, 1, (int)left) > 0)
			drain_signals(init);
	}
}

/* Runs outside. With --system, the init inside has the view's libraries, and could skip this. */
static _Noreturn void run_scoped(char **argv)
{
	errno = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? errno : -scopes_enter();
	if (errno)
		die("cannot enter Landlock's scopes");
	execvp(argv[0], argv);
	die(argv[0]);
}

int main(int argc, char **argv)
{
	struct command command;

	if (argc > 2 && strcmp(argv[1], INIT_SCOPED) == 0)
		run_scoped(argv + 2);

	/* Only ever process 1: anywhere else, kill(-1) would hit all of the user's programs. */
	if (getpid() != 1) {
		fputs("cowfs-init: only 'cowfs run' starts this program\n", stderr);
		return 2;
	}

	/* The command has the same user, and must not get at these descriptors through /proc. */
	prctl(PR_SET_DUMPABLE, 0);
	command_read(&command);

	struct init init = { .children = watch_children(),
			     .terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK) };
	if (command.orders.service)
		open_service();
	if (command.orders.net)
		open_network();
	await_start();
	init.command = command_start(&command, init.terminal);

	struct pollfd watched[] = { { .fd = WIRE_CONTROL, .events = POLLIN },
				    { .fd = init.children, .events = POLLIN } };
	while (reap_children(&init))
		if (poll(watched, 2, -1) > 0 && watched[0].revents)
			forward_signal(&init);
	if (command.orders.net)
		net_leave(waitpid(-1, NULL, WNOHANG) >= 0);
	terminate_remaining(&init);
	_exit(0);
}
