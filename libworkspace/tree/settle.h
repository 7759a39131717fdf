#pragma once

#include "tree/layer.h"

/*
 * Keeps the view as it is while apply or undo changes the real files under it. Call
 * settle_prepare() before the first real write and settle_finish() after the last, each in a write
 * transaction. Stopping after the first leaves the same view and changes. The second may be
 * repeated.
 */

/* One real path that is written, created or removed; directories too. */
struct outcome {
	const char *path;

	/*
	 * The path's new base: what was taken from the view, before the user's edits were merged
	 * in. Where the view still has just this, the path follows the real file afterwards. Its
	 * bytes may be at an origin in the workspace's directory, which must last until
	 * settle_finish().
	 */
	struct version taken;

	bool merged; /* the real file gets something other than taken */
};

struct settlement {
	/* Paths are as in the view. Files that a move only carries along need none. */
	GArray *outcomes; /* struct outcome, in any order */
	GArray *moves;    /* struct move: real directories that are renamed, hidden files and all */
};

int settle_prepare(struct layer *layer, const struct settlement *settlement);
int settle_finish(struct layer *layer, const struct settlement *settlement);
