#pragma once

#include "git/revisions.h"

/* Reading and editing an index file through git. A NULL index is the repository's own. */

struct staging {
	GHashTable *leaves;   /* from leaves_new() */
	GHashTable *unmerged; /* sets of paths */
	GHashTable *skipped, *assumed;
};

/* Reads at least the entries at paths; for NULL, all. */
int staging_read(struct staging **out, const struct git_repo *repo, const char *index,
		 const GPtrArray *paths, struct ws_error *err);
void staging_free(struct staging *staging);
DEFINE_SCOPED(staging, staging_free)

/*
 * Gives each path its delta's new leaf. Entries that were marked skip-worktree or
 * assume-unchanged in before, which may be NULL, stay so.
 */
int staging_update(const struct git_repo *repo, const char *index, const GPtrArray *deltas,
		   const struct staging *before, struct ws_error *err);

/* Whether two index files are seen to differ in nothing but cached file times and extensions. */
bool staging_only_refreshed(GBytes *before, GBytes *after, size_t digits);

/* Options for an index of cowfs's own, which must not leave files in the git directory. */
#define GIT_PLAIN_INDEX                                                                            \
	"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c",                    \
		"core.untrackedCache=false", "-c", "core.ignoreStat=false"
