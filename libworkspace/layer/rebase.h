#pragma once

#include "layer.h"

/*
 * Keeps the view as it is while apply or undo changes the real files under it. Call
 * rebase_prepare() before the first real write and rebase_finish() once after the last, each in a
 * write transaction. Stopping after the first leaves the same view and changes.
 */

/* One real file or directory that is written, created or removed. */
struct rebase_outcome {
	/* Where it is after the moves; for a removal, where it was before them. */
	const char *path;

	/*
	 * The path's new base: what was taken from the view, before the user's edits were merged
	 * in; mode 0 for a removal. Where the view still has just this, the path follows the real
	 * file afterwards. Its bytes may be at an origin in the workspace's directory, which must
	 * last until rebase_finish().
	 */
	struct version taken;

	bool merged; /* the real file gets something other than taken */

	int64_t copy; /* a content with the bytes of the real file that goes, or 0 */
};

struct rebase {
	/* In any order. What is written in the place of a removal has the last word. */
	GArray *outcomes; /* struct rebase_outcome; a file that a move only carries along needs none
			   */
	GArray *moves;    /* struct move: what is renamed, a directory with its hidden files */
};

int rebase_prepare(struct layer *layer, const struct rebase *rebase);
int rebase_finish(struct layer *layer, const struct rebase *rebase);
