#include "session/locks.h"

#include "base/path.h"

#include <sys/file.h>

static int refuse_removed(const struct ws_workspace *ws, struct ws_error *err)
{
	return ws_refuse(err, ENOENT, "cannot use the workspace '%s': it was removed just now",
			 ws->name);
}

static int take(const struct ws_workspace *ws, const char *name, bool wait, int *lock,
		struct ws_error *err)
{
	if (!ws->dir || *lock >= 0)
		return 0;

	g_autofree char *path = path_join(ws->dir, name);
	scoped_fd fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 && errno == ENOENT)
		return refuse_removed(ws, err);
	if (fd < 0)
		return ws_fail(err, errno, "cannot write to the workspace in '%s'", ws->dir);
	if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX | (wait ? 0 : LOCK_NB))) == 0) {
		/* By now the name may even be a new workspace's. */
		if (ws->store && store_is_removed(ws->store))
			return refuse_removed(ws, err);
		*lock = take_fd(&fd);
		return 0;
	}
	if (errno == EWOULDBLOCK)
		return ws_refuse(err, EBUSY, "cannot use '%s': another cowfs is changing it",
				 ws->name);
	return ws_fail(err, errno, "cannot lock '%s'", path);
}

/* Closing is not enough while a child that has yet to exec shares the descriptor. */
static void give_back(int *lock)
{
	if (*lock >= 0)
		flock(*lock, LOCK_UN);
	close_fd(lock);
}

int ws_lock(struct ws_workspace *ws, bool wait, struct ws_error *err)
{
	return take(ws, "verb.lock", wait, &ws->verb_lock, err);
}

void ws_unlock(struct ws_workspace *ws)
{
	give_back(&ws->verb_lock);
}

int ws_lock_writing(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = take(ws, "write.lock", true, &ws->write_lock, err);

	ws->writers += rc == 0;
	return rc;
}

void ws_unlock_writing(struct ws_workspace *ws)
{
	if (--ws->writers == 0)
		give_back(&ws->write_lock);
}
