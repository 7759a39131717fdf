#pragma once

#include "changes/changes.h"
#include "changes/merge.h"

/*
 * Reconciles a change with the real files as they are now: a three-way merge of base, view and real
 * file. Status, apply, sync and undo all decide by it. It writes nothing.
 */

enum reconcile_verdict {
	REAL_UNCHANGED, /* still as the base */
	REAL_EQUAL,     /* already as the view */
	REAL_MERGES,
	REAL_CONFLICTS,
};

enum conflict {
	CONFLICT_NONE,
	CONFLICT_LINES,
	CONFLICT_UNMERGEABLE, /* binary, too large, symlinks, or of different types */
	CONFLICT_BOTH_ADDED,
	CONFLICT_DELETED_EDITED, /* the sandbox deleted what the user has edited */
	CONFLICT_EDITED_DELETED,
	CONFLICT_PARENT,     /* a directory on the way is now a symlink or a file */
	CONFLICT_TARGET,     /* something is at a rename's new name */
	CONFLICT_DIRECTORY,  /* a directory that is in the way holds files that are not deleted */
	CONFLICT_ORIGIN,     /* the view's bytes were only in a real file that went away */
	CONFLICT_MOVED_GONE, /* a directory that the sandbox moved went away, with its files */
	CONFLICT_HIDDEN,     /* the real file changed and may not be read */
	CONFLICT_LOG,        /* the real database has a log that the sandbox never saw */
	CONFLICT_IN_USE,     /* a program has the real file open; only FAVOR_MINE resolves it */
	CONFLICT_MOUNTED,    /* for sync: a program in the sandbox may have the database open */
};

enum resolution {
	RESOLVE_NOT,   /* a conflict that the favor does not resolve */
	RESOLVE_LEAVE, /* the real files stay as they are */
	RESOLVE_WRITE, /* path gets the result, and a rename's old_path goes */
};

struct reconciled {
	enum reconcile_verdict verdict;
	enum conflict conflict; /* also when the favor resolved it */
	enum resolution resolution;

	/* The real files as read; check their fingerprints again before replacing them. */
	struct version real;        /* at path, or for a rename at old_path */
	struct version real_target; /* at a rename's path */

	/* real is hidden from the sandbox. It was not read, and must not reach the layer. */
	bool hidden;

	/* The view's version or the real one, with the merged mode; mode 0 deletes. */
	struct version result;
	GBytes *bytes; /* if not NULL, the result's content in place of its own */
	bool merged;   /* the result is not just what the view has */
	bool markers;  /* bytes holds conflict markers */

	GStringChunk *strings;
};

/*
 * Decides what applying one change would do, and fills out, which must be cleared even on failure.
 * Replacing a hidden file is no conflict: FLAG_SECRET guards that. Where a file and a directory
 * swap, the addition is merged as if the deletion were applied too, and real is then absent.
 */
int reconcile(const struct layer_diff *diff, const struct change *change, enum merge_favor favor,
	      struct reconciled *out, struct ws_error *err);

/* The same, but a real file that a program has open is CONFLICT_IN_USE. */
int reconcile_to_write(const struct layer_diff *diff, const struct change *change,
		       enum merge_favor favor, struct reconciled *out, struct ws_error *err);

void reconciled_clear(struct reconciled *reconciled);
#define scoped_reconciled __attribute__((cleanup(reconciled_clear))) struct reconciled

/* A few words for people. */
const char *conflict_describe(enum conflict conflict);
