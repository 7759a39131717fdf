#pragma once

#include "git/objects.h"

/* What a real repository's HEAD has. What git cannot read, it does not have. */

/* The leaves of at least these paths, in a table from tree_entries_new(). */
GHashTable *committed_entries(const struct git_repo *repo, const GPtrArray *paths);

/*
 * Of some committed regular files, those whose real content is known to be what is committed,
 * filters and line endings considered. size is their total. The set borrows from paths.
 */
GHashTable *committed_find_clean(const struct git_repo *repo, GHashTable *tree_entries,
				 const GPtrArray *paths, int64_t size);
