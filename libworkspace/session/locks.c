/* The file locks of workspace.h: apply.lock, verb.lock, write.lock and the readers' lock. */

#include "session/workspace.h"

#include "base/path.h"

#include <assert.h>
#include <stdio.h>
#include <sys/file.h>

#define APPLY_LOCK "apply.lock"

static int refuse_removed(const struct ws_workspace *ws, struct ws_error *err)
{
	return ws_refuse(err, ENOENT, "cannot use the workspace '%s': it was removed just now",
			 ws->name);
}

/* Stores the locked descriptor in lock. Without wait, -EBUSY if another process has the lock. */
static int take_lock(const struct ws_workspace *ws, const char *path, bool wait, int *lock,
		     struct ws_error *err)
{
	scoped_fd fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 && errno == ENOENT)
		return refuse_removed(ws, err);
	if (fd < 0)
		return ws_fail(err, errno, "cannot write to the workspace in '%s'", ws->dir);
	if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX | (wait ? 0 : LOCK_NB))) == 0) {
		/* The workspace may have been removed meanwhile, and another made at its path. */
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

/* Returns the number after the last occurrence of label in a file, or 0. */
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
 * Takes a lock that may span a hook or an editor, and writes this process's id into its file. A
 * cowfs that such a hook starts then fails instead of waiting for ever. So does one started by the
 * holder of apply.lock, since the holder of any other lock may be waiting for that one.
 */
static int take_owned_lock(const struct ws_workspace *ws, const char *path, const char *holder,
			   bool wait, int *lock, struct ws_error *err)
{
	g_autofree char *apply_lock = path_join(ws->places.state, APPLY_LOCK);
	int rc = take_lock(ws, path, false, lock, err);

	if (rc == -EBUSY && wait) {
		if (is_held_by_ancestor(path) || is_held_by_ancestor(apply_lock)) {
			ws_refuse(err, EDEADLK,
				  "cannot wait for %s: this command was started by an apply, "
				  "which waits for it in turn",
				  holder);
			ws_hint(err, "Run it after that apply, not from its hook or editor.");
			return -EDEADLK;
		}
		ws_warn(ws, NULL, "waiting for %s", holder);
		rc = take_lock(ws, path, true, lock, err);
	}
	/* This write may fail on a full disk. The lock is held all the same. */
	if (rc == 0)
		dprintf(*lock, "pid %-10d\n", getpid());
	return rc;
}

/* Unlocks before closing: a child between fork and exec shares the descriptor and its lock. */
static void release_lock(int *lock)
{
	if (*lock >= 0)
		flock(*lock, LOCK_UN);
	close_fd(lock);
}

static void release_owned_lock(int *lock)
{
	if (*lock >= 0 && lseek(*lock, 0, SEEK_SET) == 0)
		dprintf(*lock, "pid %-10d\n", 0);
	release_lock(lock);
}

int ws_lock_applying(struct ws_workspace *ws, bool wait, struct ws_error *err)
{
	if (ws_holds_apply_lock(ws))
		return 0;

	g_autofree char *path = path_join(ws->places.state, APPLY_LOCK);
	return take_owned_lock(ws, path, "another apply or undo", wait, &ws->apply_lock, err);
}

void ws_unlock_applying(struct ws_workspace *ws)
{
	release_owned_lock(&ws->apply_lock);
}

int ws_lock(struct ws_workspace *ws, bool wait, struct ws_error *err)
{
	if (ws_holds_verb_lock(ws))
		return 0;

	g_autofree char *path = path_join(ws->dir, "verb.lock");
	return take_owned_lock(ws, path, "another command in this workspace", wait, &ws->verb_lock,
			       err);
}

void ws_unlock(struct ws_workspace *ws)
{
	release_owned_lock(&ws->verb_lock);
}

int ws_lock_writing(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *path = ws->dir ? path_join(ws->dir, "write.lock") : NULL;
	int rc = path && ws->write_lock < 0 ? take_lock(ws, path, true, &ws->write_lock, err) : 0;

	ws->writers += rc == 0;
	return rc;
}

void ws_unlock_writing(struct ws_workspace *ws)
{
	assert(ws->writers > 0);
	if (--ws->writers == 0)
		release_lock(&ws->write_lock);
}

/* The lock is on the directory, so it needs no space. Where it is not supported, gc goes ahead. */
void ws_lock_reading(struct ws_workspace *ws)
{
	if (!ws->dir || ws->read_lock >= 0)
		return;
	ws->read_lock = open(ws->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (ws->read_lock >= 0)
		fcntl(ws->read_lock, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
}

/* Unlocks before closing, as release_lock() does. */
void ws_unlock_reading(struct ws_workspace *ws)
{
	if (ws->read_lock >= 0)
		fcntl(ws->read_lock, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	close_fd(&ws->read_lock);
}

bool ws_has_readers(const struct ws_workspace *ws)
{
	scoped_fd dir = ws->read_lock >= 0 ? fcntl(ws->read_lock, F_DUPFD_CLOEXEC, 0)
					   : open(ws->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct flock other = { .l_type = F_WRLCK };

	return dir >= 0 && fcntl(dir, F_OFD_GETLK, &other) == 0 && other.l_type != F_UNLCK;
}
