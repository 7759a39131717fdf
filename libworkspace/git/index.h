#pragma once

#include "revisions.h"

/* Reading and editing an index file through git. A NULL index is the repository's own. */

struct staging;

struct staged {
	const char *path, *id; /* the id is in hex */
	uint32_t mode;
	bool unmerged, skipped, assumed; /* the last two: skip-worktree, assume-unchanged */
};

/* Reads at least the entries at paths; for NULL, all. */
int staging_read(struct staging **out, const struct git_repo *repo, const char *index,
		 const GPtrArray *paths, struct ws_error *err);
void staging_free(struct staging *staging);
DEFINE_SCOPED(staging, staging_free)

/* The entry at path. If that is untracked, its id is NULL and all else zero. */
struct staged staging_at(const struct staging *staging, const char *path);
struct leaf staging_leaf(const struct staging *staging, const char *path);

/* An entry by its place in strcmp() order, or NULL past the last. */
const struct staged *staging_nth(const struct staging *staging, guint place);

/* Whether path, or anything below it, is tracked. */
bool staging_holds(const struct staging *staging, const char *path);

/*
 * Gives each path its delta's new leaf. Entries that were marked skip-worktree or
 * assume-unchanged in before, which may be NULL, stay so.
 */
int staging_update(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		   const struct staging *before, struct ws_error *err);

/* Sets skip-worktree on the entries at paths, which each end in NUL. */
int staging_skip(const struct git_repo *repo, const char *index, const GString *paths,
		 struct ws_error *err);

/* Whether two index files are seen to differ in nothing but cached file times and extensions. */
bool staging_only_refreshed(GBytes *before, GBytes *after, size_t digits);

/* Options for an index of cowfs's own, which must not leave files in the git directory. */
#define GIT_PLAIN_INDEX                                                                            \
	"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c",                    \
		"core.untrackedCache=false", "-c", "core.ignoreStat=false"
