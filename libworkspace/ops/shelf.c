#include "base/dirs.h"
#include "base/path.h"
#include "ops/history.h"
#include "session/registry.h"

#include <stdio.h>

#define SHELF "shelf"

/* Deeper than any mount point. */
#define DEPTH_MAX 32

static char *place_of(const struct ws_workspace *ws, int64_t generation)
{
	return g_strdup_printf("%s/" SHELF "/%" G_GINT64_FORMAT, ws->dir, generation);
}

/* The names are the sandbox's, so no symlink is followed. */
static int open_dir(int parent, const char *name)
{
	return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool is_bare(int parent, const char *name, int depth)
{
	scoped_fd dir = open_dir(parent, name);
	g_autoptr(GPtrArray) names = NULL;

	if (dir < 0)
		return errno == ENOENT;
	bool bare = depth < DEPTH_MAX && real_list_at(dir, ".", &names) == 0;
	for (guint i = 0; bare && i < names->len; i++)
		bare = is_bare(dir, names->pdata[i], depth + 1);
	return bare;
}

bool shelf_is_needed(const struct ws_workspace *ws)
{
	g_autofree char *tmp = ws_tmp(ws);

	return !is_bare(AT_FDCWD, tmp, 0);
}

int shelf_put(const struct ws_workspace *ws, int64_t generation, struct ws_error *err)
{
	g_autofree char *tmp = ws_tmp(ws);
	g_autofree char *place = place_of(ws, generation);
	g_autofree char *shelf = path_parent(place);

	if (chmod(tmp, 0700) < 0 && errno == ENOENT)
		return 0;
	if ((mkdir(shelf, 0700) < 0 && errno != EEXIST) || rename(tmp, place) < 0)
		return ws_fail(err, errno, "the changes are discarded, but '%s' is not", tmp);
	/* If the disk is too full for this, the next run or undo makes it. */
	mkdir(tmp, 0700);
	return 0;
}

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
	g_autofree char *place = place_of(ws, generation);

	mkdir(tmp, 0700);
	scoped_fd from = open_dir(AT_FDCWD, place);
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

int shelf_prune(const struct ws_workspace *ws, const GPtrArray *events, struct ws_error *err)
{
	g_autofree char *shelf = path_join(ws->dir, SHELF);
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(shelf, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++) {
		g_autofree char *place = path_join(shelf, names->pdata[i]);

		if (!is_undoable(events, g_ascii_strtoll(names->pdata[i], NULL, 10)))
			rc = dirs_remove(place);
	}
	return rc == 0 || rc == -ENOENT ? 0 : ws_fail(err, rc, "cannot free space in '%s'", shelf);
}
