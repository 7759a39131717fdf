#pragma once

#include "base/arena.h"
#include "policy/policy.h"
#include "version.h"

/* Every path that the layer touches, read from the store without a mount. */

/*
 * Directories, all below a .git, and paths whose two sides are equal are all here. A path that is
 * not here follows the real file, unless it is below one that is new, deleted or no directory.
 */
struct touch {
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

struct scan {
	struct store *store;
	const struct policy *policy;
	int64_t generation;
	GPtrArray *touches; /* in path_compare() order */
	GArray *moves;      /* struct move, in order of to */

	/* For what is to last as long as the scan. */
	GStringChunk *strings;
	struct arena arena;

	struct trail *trail;  /* private */
	struct scan *earlier; /* private */
};

/* Hidden real files are left out. store and policy must outlive the scan. */
int scan_layer(struct scan **out, struct store *store, const struct policy *policy,
	       int64_t generation, struct ws_error *err);

/* The same between two generations: old is the view at since. It has no moves. */
int scan_between(struct scan **out, struct store *store, const struct policy *policy, int64_t since,
		 int64_t generation, struct ws_error *err);

void scan_free(struct scan *scan);
DEFINE_SCOPED(scan, scan_free)

const struct touch *scan_find(const struct scan *scan, const char *path);

/* The touch at index, or NULL past the last. */
struct touch *scan_touch(const struct scan *scan, size_t index);

/* The index of the first touch at or after path. Those within path follow from there. */
size_t scan_position(const struct scan *scan, const char *path);

/* What the view has at any path, touched or not. It lives as long as the scan. */
int scan_view(const struct scan *scan, const char *path, struct version *out);
