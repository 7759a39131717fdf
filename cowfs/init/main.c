/*
 * cowfs-init is process 1 of a sandbox. It starts the command, passes signals in and the command's
 * fate out, and collects orphans. When it exits, the kernel kills all else inside.
 */
#include "command.h"

#include "net/net.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

/* How long the programs that the command leaves running get to end by themselves. */
#define GRACE_MS 1000

struct init {
	pid_t command;
	int terminal; /* or -1 */
	int children; /* readable when one has stopped or ended */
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
		give_up("cannot watch the command");
	return fd;
}

static void open_service(void)
{
	const struct sockaddr_un address = { AF_UNIX, SANDBOX_SOCKET };

	if (bind(WIRE_SERVICE, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(WIRE_SERVICE, SOMAXCONN) < 0)
		give_up("cannot listen at " SANDBOX_SOCKET);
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

static void acknowledge(const struct init *init)
{
	struct signalfd_siginfo info;

	while (read(init->children, &info, sizeof(info)) > 0)
		continue;
}

/* Returns false once the command has ended. */
static bool collect_children(const struct init *init)
{
	int status;

	acknowledge(init);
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

static void obey(const struct init *init)
{
	pid_t group = getpgid(init->command); /* 0 while it is in the supervisor's */
	struct message message;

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

static void dismiss_leftovers(const struct init *init)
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
			acknowledge(init);
	}
}

int main(void)
{
	struct command command;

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
	init.command = command_start(&command, init.terminal);

	struct pollfd watched[] = { { .fd = WIRE_CONTROL, .events = POLLIN },
				    { .fd = init.children, .events = POLLIN } };
	while (collect_children(&init))
		if (poll(watched, 2, -1) > 0 && watched[0].revents)
			obey(&init);
	dismiss_leftovers(&init);
	_exit(0);
}
