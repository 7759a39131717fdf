#pragma once

#include "layer.h"
#include "path_walk.h"

/* For layer.c and settle.c: other rows for the same view, and the steps that edits are made of. */

struct layer {
	struct store *store;
	struct path_walk *walk;
	GStringChunk *strings;
	/* These spare the next path the way from "/". Each may be NULL. */
	char *aligned; /* the latest directory that reshape_align() left in place */
	char *unmoved; /* the latest one of reshape_stop_moving() */
};

/* Call after changing a directory's row or entry. */
void reshape_forget(struct layer *layer);

/* Gives a real file a row that follows it; returns its id. */
int64_t reshape_adopt(struct layer *layer, const char *origin);

/* Records the real file at path as its base, unless it has one. */
int reshape_keep_base(struct layer *layer, const char *path, bool with_content);

/* Has the trail end at dir, which then exists in the view and has a row, as all above it. */
int reshape_reach(struct layer *layer, const char *dir);

/*
 * Gives each name that shows through a moved directory an entry, and ends its following. If the
 * real directory has made the same move, it follows that in place instead.
 */
int reshape_flatten(struct layer *layer, int64_t node);

/* Has the trail end at dir, on the way to which no real directory has then moved, to or fro. */
int reshape_stop_moving(struct layer *layer, const char *dir);
/* Has dir and all above it follow the real directories in their places. dir must really exist. */
int reshape_align(struct layer *layer, const char *dir);

/*
 * Removes an entry and all below it. Real directories that had moved into it from outside of
 * inside, which may be NULL, leave bases for their files.
 */
int reshape_drop(struct layer *layer, int64_t parent, const char *name, const char *inside);

/* Removes the rows of the trail's last directories, as long as those say nothing. */
int reshape_prune(struct layer *layer);

/*
 * For settle.c: has the layer itself hold what the view shows of real files that are about to
 * change, wherever it shows them. Paths are real ones. The view stays as it is.
 */

/* The row of the view's directory through which the real one shows; 0 if there is none. */
int64_t follower_of(struct layer *layer, const char *dir);

/* Gives each of paths an entry or a whiteout, in the directory that follows its parent. */
int detach_names(struct layer *layer, const GPtrArray *paths);

/* Keeps the mode of a directory whose name is detached, and with names also what is in it. */
int detach_directory(struct layer *layer, const char *dir, bool names);

/*
 * Copies the files that follow the real one at path. copy is a content that has its bytes, or 0.
 * leaving counts, by node id, the names that need no copy.
 */
int detach_data(struct layer *layer, const char *path, int64_t copy, GHashTable *leaving);
