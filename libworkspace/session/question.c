#include "session/question.h"

#include "base/io.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/spawn.h"
#include "session/control.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define SOCKET_NAME "watch.socket"
#define LOCK_NAME "watch.lock" /* holds the id of the process that has it */

static const char *const answer_words[] = {
	[ANSWER_NOBODY] = "nobody", [ANSWER_NONE] = "none",     [ANSWER_NO] = "no",
	[ANSWER_YES] = "yes",       [ANSWER_ALWAYS] = "always",
};

static void limit_reading(int connection, int seconds)
{
	const struct timeval limit = { .tv_sec = seconds };

	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

static bool holder_is_suspended(const char *lock)
{
	g_autofree char *pid = NULL;

	return g_file_get_contents(lock, &pid, NULL, NULL) &&
	       process_is_suspended((int)strtol(pid, NULL, 10));
}

static int connect_to_watch(const char *dir)
{
	g_autofree char *lock = path_join(dir, LOCK_NAME), *path = path_join(dir, SOCKET_NAME);

	return holder_is_suspended(lock) ? -ESRCH : control_open(path, false);
}

enum answer question_ask(const char *dir, const char *kind, const char *subject, const char *remark)
{
	scoped_fd connection = connect_to_watch(dir);
	struct pollfd peer = { .fd = connection, .events = POLLRDHUP };
	g_auto(GStrv) values = NULL;

	if (connection < 0)
		return ANSWER_NOBODY;
	limit_reading(connection, QUESTION_SECONDS);
	if (control_ask(connection, MESSAGE(kind, subject, remark), &values, NULL) < 0)
		return poll(&peer, 1, 0) > 0 ? ANSWER_NOBODY : ANSWER_NONE;
	for (size_t i = 0; i < G_N_ELEMENTS(answer_words); i++)
		if (g_strcmp0(values[0], answer_words[i]) == 0)
			return (enum answer)i;
	return ANSWER_NONE;
}

int questions_listen(const char *dir, int *lock, struct ws_error *err)
{
	g_autofree char *lock_path = path_join(dir, LOCK_NAME), *path = path_join(dir, SOCKET_NAME);
	g_autofree char *pid = g_strdup_printf("%10d\n", getpid());

	/* A suspended watch cannot let go of its lock, so a new file takes the place of that. */
	if (holder_is_suspended(lock_path))
		unlink(lock_path);

	scoped_fd file = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (file < 0)
		return ws_fail(err, errno, "cannot open '%s'", lock_path);
	if (flock(file, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? -EBUSY
					    : ws_fail(err, errno, "cannot lock '%s'", lock_path);

	int listener = write_all(file, pid, strlen(pid)) ?: control_open(path, true);
	if (listener < 0)
		return ws_fail(err, listener, "cannot listen at '%s'", path);
	*lock = take_fd(&file);
	return listener;
}

bool questions_were_taken(int lock)
{
	struct stat st;

	return fstat(lock, &st) == 0 && st.st_nlink == 0;
}

int question_accept(int listener, char ***words, int *pid)
{
	scoped_fd connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	g_auto(GStrv) received = NULL;
	struct ucred peer = { 0 };

	if (connection < 0)
		return -errno;
	limit_reading(connection, 1);
	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	if (control_receive(connection, &received) != 0 || g_strv_length(received) < 3)
		return -EPROTO;
	*words = g_steal_pointer(&received);
	*pid = peer.pid;
	return take_fd(&connection);
}

bool question_answer(int connection, enum answer answer)
{
	const struct ws_error none = { 0 };

	return control_answer(connection, 0, &none, MESSAGE(answer_words[answer])) == 0;
}
