#pragma once

#include "store/rows.h"

/*
 * The paths that a layer diff loads. A scope holds the ancestors of each of its paths. It becomes
 * the whole layer when it grows too large or a read fails, so adding to it never fails.
 */
struct diff_scope;

/* Past this many paths, reading all rows is no slower than looking each one up. */
#define DIFF_SCOPE_PATHS_MAX 20000

struct diff_scope *diff_scope_new(void);
struct diff_scope *diff_scope_ref(struct diff_scope *scope);
void diff_scope_unref(struct diff_scope *scope);

/* Adds path alone, or path and everything below it. */
void diff_scope_add(struct diff_scope *scope, const char *path);
void diff_scope_add_tree(struct diff_scope *scope, const char *path);

/* Adds the paths at which the rows of two generations differ. */
void diff_scope_add_changed(struct diff_scope *scope, struct store *store, int64_t since,
			    int64_t generation);

/* Adds the symlinks of a generation. */
void diff_scope_add_symlinks(struct diff_scope *scope, struct store *store, int64_t generation);

/* Adds each .gitattributes of a generation, and each .git with all that is in it. */
void diff_scope_add_git(struct diff_scope *scope, struct store *store, int64_t generation);

/*
 * Adds what every diff against the bases needs: the above, and each path that involves a real file.
 * Only new files, directories and symlinks are then outside the scope.
 */
void diff_scope_add_required(struct diff_scope *scope, struct store *store, int64_t generation);

/* Visits the bases of the paths in the scope, which may be NULL, in no order. */
int diff_scope_each_base(const struct diff_scope *scope, struct store *store, int64_t generation,
			 base_visitor *visit, void *context);

/* Whether the scope has path, and whether it has all at and below path. NULL has everything. */
bool diff_scope_has(const struct diff_scope *scope, const char *path);
bool diff_scope_has_tree(const struct diff_scope *scope, const char *path);

/* The names that were added in dir, in no order; NULL if there are none. */
const GPtrArray *diff_scope_names(const struct diff_scope *scope, const char *dir);

/* A new array of the paths that were added, with their ancestors. It borrows them from scope. */
GPtrArray *diff_scope_paths(const struct diff_scope *scope);
