/* Saves the workspace's /tmp on a discard, so that undo can bring it back. */

#include "base/dirs.h"
#include "base/path.h"
#include "ops/history.h"
#include "session/registry.h"

#include <assert.h>
#include <stdio.h>

#define SHELF "shelf"

/* Bounds the recursion. No mount point in /tmp is this deep. */
#define DEPTH_MAX 32

static char *shelf_path(const struct ws_workspace *ws, int64_t generation)
{
	return g_strdup_printf("%s/" SHELF "/%" G_GINT64_FORMAT, ws->dir, generation);
}

/* Does not follow symlinks, because the sandbox made these files. */
static int open_dir(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool has_only_directories(int parent, const char *name, int depth)
{
	scoped_fd dir = open_dir(parent, name);
	g_autoptr(GPtrArray) names = NULL;

	if (dir < 0)
		return errno == ENOENT;
	bool only_directories = depth < DEPTH_MAX && real_list_at(dir, ".", &names) == 0;
	for (guint i = 0; only_directories && i < names->len; i++)
		only_directories = has_only_directories(dir, names->pdata[i], depth + 1);
	return only_directories;
}

bool shelf_is_needed(const struct ws_workspace *ws)
{
	g_autofree char *tmp = ws_tmp(ws);

	return !has_only_directories(AT_FDCWD, tmp, 0);
}

int shelf_put(const struct ws_workspace *ws, int64_t generation, struct ws_error *err)
{
	g_autofree char *tmp = ws_tmp(ws);
	g_autofree char *shelved = shelf_path(ws, generation);
	g_autofree char *shelf = path_parent(shelved);

	assert(ws_holds_verb_lock(ws));
	if (chmod(tmp, 0700) < 0 && errno == ENOENT)
		return 0;
	if ((mkdir(shelf, 0700) < 0 && errno != EEXIST) || rename(tmp, shelved) < 0)
		return ws_fail(err, errno, "the changes are discarded, but '%s' is not", tmp);
	/* If the disk is too full for this, the next run or undo makes it. */
	mkdir(tmp, 0700);
	return 0;
}

/* Moves each name in from that to lacks, and recurses into directories that both have. */
static void move_missing(int from, int to, int depth)
{
	g_autoptr(GPtrArray) names = NULL;

	if (from < 0 || to < 0 || depth == DEPTH_MAX || real_list_at(from, ".", &names) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		const char *name = names->pdata[i];
		struct file_info info;

		if (real_stat_at(to, name, &info) == -ENOENT && renameat(from, name, to, name) == 0)
			continue;
		scoped_fd source = open_dir(from, name);
		scoped_fd target = open_dir(to, name);
		move_missing(source, target, depth + 1);
	}
}

void shelf_restore(const struct ws_workspace *ws, int64_t generation)
{
	g_autofree char *tmp = ws_tmp(ws);
	g_autofree char *shelved = shelf_path(ws, generation);

	mkdir(tmp, 0700);
	scoped_fd from = open_dir(AT_FDCWD, shelved);
	scoped_fd to = open_dir(AT_FDCWD, tmp);

	move_missing(from, to, 0);
}

static bool is_undoable(const GPtrArray *events, int64_t generation)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (event->generation == generation)
			return !event_flag(event, "purged");
	}
	return false;
}

int shelf_prune(const struct ws_workspace *ws, const GPtrArray *undoable, struct ws_error *err)
{
	g_autofree char *shelf = path_join(ws->dir, SHELF);
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(shelf, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++) {
		g_autofree char *shelved = path_join(shelf, names->pdata[i]);

		if (!is_undoable(undoable, g_ascii_strtoll(names->pdata[i], NULL, 10)))
			rc = dirs_remove(shelved);
		if (dirs_linger(rc))
			rc = 0;
	}
	return rc == 0 || rc == -ENOENT ? 0 : ws_fail(err, rc, "cannot free space in '%s'", shelf);
}
