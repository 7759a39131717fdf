#pragma once

#include "revisions.h"

/* Reading and editing an index file through git. A NULL index is the repository's own. */

struct index_file;

struct index_entry {
	const char *path, *id; /* the id is in hex */
	uint32_t mode;
	bool unmerged, skipped, assumed; /* the last two: skip-worktree, assume-unchanged */
};

/* Reads at least the entries at paths; for NULL, all. */
int index_read(struct index_file **out, const struct git_repo *repo, const char *index,
	       const GPtrArray *paths, struct ws_error *err);
void index_free(struct index_file *index_file);
DEFINE_SCOPED(index_file, index_free)

/* The entry at path. If that is untracked, its id is NULL and all else zero. */
struct index_entry index_at(const struct index_file *index_file, const char *path);
struct tree_entry index_tree_entry(const struct index_file *index_file, const char *path);

/* An entry by its place in strcmp() order, or NULL past the last. */
const struct index_entry *index_nth(const struct index_file *index_file, guint place);

/* Whether path, or anything below it, is tracked. */
bool index_holds(const struct index_file *index_file, const char *path);

/*
 * Gives each path its delta's new leaf. Entries that were marked skip-worktree or
 * assume-unchanged in before, which may be NULL, stay so.
 */
int index_update(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		 const struct index_file *before, struct ws_error *err);

/* Sets skip-worktree on the entries at paths, which each end in NUL. */
int index_skip(const struct git_repo *repo, const char *index, const GString *paths,
	       struct ws_error *err);

/* Whether two index files are seen to differ in nothing but cached file times and extensions. */
bool index_only_refreshed(GBytes *before, GBytes *after, size_t digits);

/* Options for an index of cowfs's own, which must not leave files in the git directory. */
#define GIT_PLAIN_INDEX                                                                            \
	"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c",                    \
		"core.untrackedCache=false", "-c", "core.ignoreStat=false"
