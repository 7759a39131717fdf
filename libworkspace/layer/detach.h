#pragma once

#include "layer.h"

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
