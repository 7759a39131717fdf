#pragma once

#include "base/arena.h"
#include "policy/policy.h"
#include "version.h"

/* Every path that the layer touches, read from the store without a mount. */

/*
 * Directories, all below a .git, and paths whose two sides are equal are all here. A path that is
 * not here follows the real file, unless it is below one that is new, deleted or no directory.
 */
struct diff_entry {
	const char *path;
	struct version old; /* the base */
	struct version new; /* the view */

	/* The real path at which the view's file began, if that is another: a sure rename. */
	const char *came_from;

	/* old is a real file that the sandbox only carried off, by moving a directory above it. */
	bool carried;

	/* old is a real directory that the sandbox moved; it has since gone with its files. */
	bool lost;
};

/* A real directory that stands elsewhere in the view than its parent would put it. */
struct move {
	const char *from, *to;
};

struct layer_diff {
	struct store *store;
	const struct policy *policy;
	int64_t generation;
	GPtrArray *entries; /* in path_compare() order */
	GArray *moves;      /* struct move, in order of to */

	/* For what is to last as long as the scan. */
	GStringChunk *strings;
	struct arena arena;

	struct path_walk *walk;     /* private */
	struct layer_diff *earlier; /* private */
};

/* Hidden real files are left out. store and policy must outlive the scan. */
int layer_diff_load(struct layer_diff **out, struct store *store, const struct policy *policy,
		    int64_t generation, struct ws_error *err);

/* The same between two generations: old is the view at since. It has no moves. */
int layer_diff_between(struct layer_diff **out, struct store *store, const struct policy *policy,
		       int64_t since, int64_t generation, struct ws_error *err);

void layer_diff_free(struct layer_diff *diff);
DEFINE_SCOPED(layer_diff, layer_diff_free)

const struct diff_entry *layer_diff_find(const struct layer_diff *diff, const char *path);

/* The touch at index, or NULL past the last. */
struct diff_entry *layer_diff_entry(const struct layer_diff *diff, size_t index);

/* The index of the first touch at or after path. Those within path follow from there. */
size_t layer_diff_position(const struct layer_diff *diff, const char *path);

/* What the view has at any path, touched or not. It lives as long as the scan. */
int layer_diff_view(const struct layer_diff *diff, const char *path, struct version *out);

/* Compares two pointers to diff entries by path, for sorting. */
int diff_entries_compare(const void *a, const void *b);
