#pragma once

#include "layer.h"

/*
 * Rebases the layer onto the real files that an apply or undo writes, without changing the view.
 * Call rebase_prepare() before the first real write and rebase_finish() once after the last, each
 * in a write transaction. If the second never runs, the view and the changes are as before.
 */

/* One real file or directory that is written, created or removed. */
struct rebase_item {
	/* Its path after the moves; for a removal, its path before them. */
	const char *path;

	/*
	 * The path's new base: what was taken from the view, before the user's edits were merged
	 * in; mode 0 for a removal. If the view still has exactly this, the path leaves the layer.
	 * Its origin may be in the workspace's directory, and must last until rebase_finish().
	 */
	struct version taken;

	bool merged;  /* the real file gets something other than taken */
	int64_t copy; /* a content with the data of the real file that is replaced, or 0 */

	/* The rest is zero for callers. rebase.c fills it in, in a copy of its own. */
	char *before;        /* the path before the moves; NULL if they vacate after */
	char *after;         /* the path after the moves; NULL if a moved directory takes it */
	struct version view; /* what the view has at after */
	uint32_t real_mode;  /* of the real file at after */
	bool is_applied;     /* the layer needs no rows for this path any more */
	bool is_whole;       /* nor for any path below it */
	guint whole_children;
	struct rebase_item *parent; /* if the parent directory is written too */
};

struct rebase {
	/* In any order. A write overrides a removal at the same place. */
	GArray *items; /* struct rebase_item; a file that only moves with its directory has none */
	GArray *moves; /* struct move: the renames; a directory's include its hidden files */
};

/* Copies up all that the view shows of the real files that are about to change. */
int rebase_prepare(struct layer *layer, const struct rebase *rebase);
/* Updates bases and origins, and drops the rows that the real files now make redundant. */
int rebase_finish(struct layer *layer, const struct rebase *rebase);
