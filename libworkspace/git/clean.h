#pragma once

#include "git/staging.h"

/*
 * Of some tracked regular files, finds those whose real content is what is staged, filters and line
 * endings considered. size is their total. *clean is a set that borrows from paths.
 */
int staging_find_clean(const struct git_repo *repo, const struct staging *index, GPtrArray *paths,
		       int64_t size, GHashTable **clean, struct ws_error *err);
