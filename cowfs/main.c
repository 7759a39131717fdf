/* cowfsd: serves one workspace's view. Verbs start it; see session/daemon.h. */

#include "clients.h"

#include "session/control.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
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

/* Once there are threads, the kernel stalls for milliseconds each time that the table grows. */
static void grow_descriptor_table(void)
{
	scoped_fd last = fcntl(DAEMON_RECORD_FD, F_DUPFD_CLOEXEC, USUAL_DESCRIPTORS - 1);

	(void)last;
}

int main(int argc, char **argv)
{
	if (argc <= ARG_MOUNTPOINT || fcntl(DAEMON_LISTENER_FD, F_SETFD, FD_CLOEXEC) < 0 ||
	    fcntl(DAEMON_RECORD_FD, F_SETFD, FD_CLOEXEC) < 0) {
		fputs("cowfsd is started by 'cowfs run' and 'cowfs mount'.\n", stderr);
		return 2;
	}

	const struct view_setup setup = {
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
	clients_prepare(&setup, argv[ARG_SOCKET]);
	while (poll(waits, G_N_ELEMENTS(waits), -1) < 0 || !waits[0].revents) {
		int connection = accept4(DAEMON_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);

		if (connection >= 0)
			clients_add(connection);
		else
			g_usleep(RETRY_US);
	}
	clients_end();
}
