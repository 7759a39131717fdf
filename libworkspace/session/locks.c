#include "session/workspace.h"

#include "base/path.h"

#include <stdio.h>
#include <sys/file.h>

#define APPLY_LOCK "apply.lock"

static int refuse_removed(const struct ws_workspace *ws, struct ws_error *err)
{
	return ws_refuse(err, ENOENT, "cannot use the workspace '%s': it was removed just now",
			 ws->name);
}

void ws_notify(const struct ws_workspace *ws, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *line = g_strdup_vprintf(format, values);
	va_end(values);
	if (ws->notify)
		ws->notify(line);
}

static int take(const struct ws_workspace *ws, const char *path, bool wait, int *lock,
		struct ws_error *err)
{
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

/* The number that follows the last label in a file, or 0. */
static int64_t read_number(const char *path, const char *label)
{
	g_autofree char *text = NULL;
	const char *at =
		g_file_get_contents(path, &text, NULL, NULL) ? g_strrstr(text, label) : NULL;

	return at ? g_ascii_strtoll(at + strlen(label), NULL, 10) : 0;
}

static bool is_held_by_ancestor(const char *path)
{
	int64_t holder = read_number(path, "pid ");
	int64_t pid = getppid();

	while (pid > 0 && pid != holder) {
		g_autofree char *status = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/status", pid);

		pid = read_number(status, "\nPPid:");
	}
	return pid > 0;
}

/*
 * For a lock that may span a hook or an editor. Its file names the holder, so that a cowfs which
 * those start does not wait for ever. Nor does one wait under an apply, for which the holder of any
 * other lock may be waiting.
 */
static int take_long(const struct ws_workspace *ws, const char *path, const char *holder, bool wait,
		     int *lock, struct ws_error *err)
{
	g_autofree char *apply_lock = path_join(ws->places.state, APPLY_LOCK);
	int rc = take(ws, path, false, lock, err);

	if (rc == -EBUSY && wait) {
		if (is_held_by_ancestor(path) || is_held_by_ancestor(apply_lock)) {
			ws_refuse(err, EDEADLK,
				  "cannot wait for %s: this command was started by an apply, "
				  "which waits for it in turn",
				  holder);
			ws_hint(err, "Run it after that apply, not from its hook or editor.");
			return -EDEADLK;
		}
		ws_notify(ws, "waiting for %s", holder);
		rc = take(ws, path, true, lock, err);
	}
	/* On a full disk the lock still holds. */
	if (rc == 0)
		dprintf(*lock, "pid %-10d\n", getpid());
	return rc;
}

/* Closing is not enough while a child that has yet to exec shares the descriptor. */
static void give_back(int *lock)
{
	if (*lock >= 0)
		flock(*lock, LOCK_UN);
	close_fd(lock);
}

static void give_back_long(int *lock)
{
	if (*lock >= 0 && lseek(*lock, 0, SEEK_SET) == 0)
		dprintf(*lock, "pid %-10d\n", 0);
	give_back(lock);
}

int ws_lock_applying(struct ws_workspace *ws, bool wait, struct ws_error *err)
{
	if (!ws->dir || ws->apply_lock >= 0)
		return 0;

	g_autofree char *path = path_join(ws->places.state, APPLY_LOCK);
	return take_long(ws, path, "another apply or undo", wait, &ws->apply_lock, err);
}

void ws_unlock_applying(struct ws_workspace *ws)
{
	give_back_long(&ws->apply_lock);
}

int ws_lock(struct ws_workspace *ws, bool wait, struct ws_error *err)
{
	if (!ws->dir || ws->verb_lock >= 0)
		return 0;

	g_autofree char *path = path_join(ws->dir, "verb.lock");
	return take_long(ws, path, "another command in this workspace", wait, &ws->verb_lock, err);
}

void ws_unlock(struct ws_workspace *ws)
{
	give_back_long(&ws->verb_lock);
}

int ws_lock_writing(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *path = ws->dir ? path_join(ws->dir, "write.lock") : NULL;
	int rc = path && ws->write_lock < 0 ? take(ws, path, true, &ws->write_lock, err) : 0;

	ws->writers += rc == 0;
	return rc;
}

void ws_unlock_writing(struct ws_workspace *ws)
{
	if (--ws->writers == 0)
		give_back(&ws->write_lock);
}

bool ws_holds_apply_lock(const struct ws_workspace *ws)
{
	return !ws->dir || ws->apply_lock >= 0;
}

bool ws_holds_verb_lock(const struct ws_workspace *ws)
{
	return !ws->dir || ws->verb_lock >= 0;
}

bool ws_holds_write_lock(const struct ws_workspace *ws)
{
	return !ws->dir || ws->write_lock >= 0;
}
