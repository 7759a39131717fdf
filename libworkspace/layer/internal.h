#pragma once

#include "layer.h"
#include "path_walk.h"

/*
 * The row operations that the edits in layer.c and rebase.c are built from.
 *
 * As in overlayfs, a merged directory shows the names of a real directory, its origin, beside its
 * own entries, and an opaque one shows only its entries. A merged directory is redirected if its
 * origin is not its own path. A metacopy is a file whose data is still at its origin.
 */

#define NOW GENERATION_NOW

struct layer {
	struct store *store;
	struct path_walk *walk;
	GStringChunk *strings;

	/* Each function's last dir, or NULL. Its next call skips the shared prefix. */
	char *known_merged;       /* of layer_make_merged() */
	char *known_unredirected; /* of layer_end_redirects() */
};

/* Drops the cached path walk. Call it after changing a directory's row or entry. */
void layer_invalidate_walk(struct layer *layer);

/* Adds a node row that reads from the real file at origin, but no entry. Returns the node's id. */
int64_t layer_add_metacopy(struct layer *layer, const char *origin);

/* Records the real file at path as that path's base, unless there is a base already. */
int layer_record_base(struct layer *layer, const char *path, bool with_content);

/* Gives dir and its ancestors rows, creating those that are missing. Leaves the walk at dir. */
int layer_copy_up_path(struct layer *layer, const char *dir);

/*
 * Makes a merged directory opaque, after giving each real name in it an entry. If the user has
 * renamed the origin to the directory's own path, it stays merged and only loses its redirect.
 */
int layer_make_opaque(struct layer *layer, int64_t node);

/*
 * Makes opaque each redirected directory that is dir or an ancestor of it, or that has one of these
 * as its origin. Leaves the walk at dir.
 */
int layer_end_redirects(struct layer *layer, const char *dir);
/*
 * Merges dir and each ancestor with the real directory at its own path, which must exist. Leaves
 * the walk at dir.
 */
int layer_make_merged(struct layer *layer, const char *dir);

/*
 * Removes an entry and all rows below it. The real files of each merged directory there get bases,
 * and so count as deleted, unless its origin is within inside, which may be NULL.
 */
int layer_remove_tree(struct layer *layer, int64_t parent, const char *name, const char *inside);

/* Removes the rows of the walk's last directories, as long as they change nothing in the view. */
int layer_prune_dirs(struct layer *layer);

/*
 * The functions below copy up real files that an apply is about to change, wherever the view shows
 * them. They take real paths, and do not change what the view shows.
 */

/* Returns the node of the merged directory whose origin is dir, or 0 if there is none. */
int64_t layer_find_merged_dir(struct layer *layer, const char *dir);

/* Gives each path an entry, or a whiteout if it is missing, in its parent's merged directory. */
int layer_copy_up_names(struct layer *layer, const GPtrArray *paths);

/* Copies up the mode of dir's merged directory, if there is one. opaque makes it opaque too. */
int layer_copy_up_dir(struct layer *layer, const char *dir, bool names);

/*
 * Copies up the data of each metacopy whose origin is path. copy is a content that already has the
 * data, or 0. leaving counts, by node id, the names that the rebase will drop from the layer: a
 * node with no other name is skipped.
 */
int layer_copy_up_file(struct layer *layer, const char *path, int64_t copy, GHashTable *leaving);
