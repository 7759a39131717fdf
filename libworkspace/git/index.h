#pragma once

#include "git/revisions.h"

/* Reads and edits an index through git. index is its path, or NULL for the repository's own. */

struct index_file;

struct index_entry {
	const char *path, *id; /* the id is in hex */
	uint32_t mode;
	bool unmerged, skipped, assumed; /* the last two: skip-worktree, assume-unchanged */
};

/* Reads the entries at paths, and possibly more. If paths is NULL, reads all. */
int index_read(struct index_file **out, const struct git_repo *repo, const char *index,
	       const GPtrArray *paths, struct ws_error *err);
void index_free(struct index_file *index_file);
DEFINE_SCOPED(index_file, index_free)

/* The entry at path. For an untracked path, its id is NULL and all else is zero. */
struct index_entry index_at(const struct index_file *index_file, const char *path);
struct tree_entry index_tree_entry(const struct index_file *index_file, const char *path);

/* The entry at a position in strcmp() order, or NULL past the last. */
const struct index_entry *index_nth(const struct index_file *index_file, guint position);

/* Whether path, or anything below it, is tracked. */
bool index_tracks(const struct index_file *index_file, const char *path);

/*
 * Sets the entry at each delta's path to delta->new. Entries that have skip-worktree or
 * assume-unchanged in before keep those flags. If before is NULL, GIT_PLAIN_INDEX is used.
 */
int index_update(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		 const struct index_file *before, struct ws_error *err);

/* Sets skip-worktree on the entries at paths, which each end in NUL. */
int index_skip_worktree(const struct git_repo *repo, const char *index, const GString *paths,
			struct ws_error *err);

/*
 * Whether the contents of two index files differ only in cached stat data and extensions. False if
 * that cannot be told, as for a split index.
 */
bool index_only_refreshed(GBytes *before, GBytes *after, size_t digits);

/* Options for a temporary index, so that it leaves no files in the git directory. */
#define GIT_PLAIN_INDEX                                                                            \
	"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c",                    \
		"core.untrackedCache=false", "-c", "core.ignoreStat=false"
