#pragma once

#include "base/arena.h"
#include "diff_scope.h"
#include "policy/policy.h"
#include "version.h"

/* The layer diff: every path that the layer touches, read from the store without a mount. */

/*
 * One path. Directories, paths below a .git and paths with equal sides have entries too. At a path
 * without one the view shows the real file, unless an ancestor is new, deleted or no directory.
 */
struct diff_entry {
	const char *path;
	struct version old; /* the base */
	struct version new; /* the view */

	/* The real path that the view's file was renamed from, or NULL. */
	const char *came_from;

	/* old is a real file that left this path only because an ancestor was renamed. */
	bool carried;

	/* old is a real directory that the sandbox renamed, and that has since disappeared. */
	bool lost;
};

/* A redirect: the real directory at from is at to in the view, and not through a renamed parent. */
struct move {
	const char *from, *to;
};

struct layer_diff {
	struct store *store;
	const struct policy *policy;
	int64_t generation;
	struct diff_scope *scope; /* NULL if it is the whole layer */
	GPtrArray *entries;       /* those in scope, in path_compare() order */
	GArray *moves;            /* struct move, in order of to */
	GPtrArray *concealed;     /* the paths left out for policy_conceals(), in no order */

	/* Storage that is freed with the diff. */
	GStringChunk *strings;
	struct arena arena;

	bool is_between;             /* private */
	struct path_walk *walk;      /* private */
	struct layer_diff *earlier;  /* private */
	struct found_entries *found; /* private */
};

/*
 * Compares the view at generation with its bases. store and policy must outlive the diff. Hidden
 * real files are left out.
 */
int layer_diff_load(struct layer_diff **out, struct store *store, const struct policy *policy,
		    int64_t generation, struct ws_error *err);

/*
 * The same, but entries leaves out the new files that are not in scope. Consumes scope, which may
 * be NULL for everything, and adds to it what diff_scope_add_required() does.
 */
int layer_diff_load_scope(struct layer_diff **out, struct store *store, const struct policy *policy,
			  int64_t generation, struct diff_scope *scope, struct ws_error *err);

/*
 * Compares two generations: each old side is the view at since. The result has no moves. A scope
 * must have what diff_scope_add_changed() adds, from the same read transaction.
 */
int layer_diff_between(struct layer_diff **out, struct store *store, const struct policy *policy,
		       int64_t since, int64_t generation, struct diff_scope *scope,
		       struct ws_error *err);

/*
 * Compares two layers that keep their contents in one place: each old side is the present view of
 * other, whose store and policy must outlive the diff too. The result has no moves.
 */
int layer_diff_against(struct layer_diff **out, struct store *store, const struct policy *policy,
		       int64_t generation, struct store *other, const struct policy *other_policy,
		       struct ws_error *err);

/* For layer_diff_between(): loads one of the two generations, and adds nothing to scope. */
int layer_diff_load_side(struct layer_diff **out, struct store *store, const struct policy *policy,
			 int64_t generation, struct diff_scope *scope, struct ws_error *err);

void layer_diff_free(struct layer_diff *diff);
DEFINE_SCOPED(layer_diff, layer_diff_free)

/* Returns the entry for path, or NULL. One outside the scope is read from the store. */
const struct diff_entry *layer_diff_find(const struct layer_diff *diff, const char *path);

/* Fails if such a read has failed, so that layer_diff_find() may have missed an entry. */
int layer_diff_check(const struct layer_diff *diff, struct ws_error *err);

/* Returns the entry at index, or NULL past the last. */
struct diff_entry *layer_diff_entry(const struct layer_diff *diff, size_t index);

/* Returns the index of the first entry at or after path. The entries within path start there. */
size_t layer_diff_position(const struct layer_diff *diff, const char *path);

/* Looks up any path in the view, with or without an entry. out's strings last as long as diff. */
int layer_diff_view(const struct layer_diff *diff, const char *path, struct version *out);

/* Compares two pointers to diff entries by path, for sorting. */
int diff_entries_compare(const void *a, const void *b);

/* Compares two struct move by their new paths, for sorting. */
int moves_compare_targets(const void *a, const void *b);
