#pragma once

#include "diff.h"

/* What diff.c, which loads a diff, shares with diff_find.c. */

/* The entries outside the scope that were looked up. */
struct found_entries {
	GHashTable *by_path;
	int failure;
};

/* The one of the sorted entries that has this path, or NULL. */
struct diff_entry *diff_entries_find(const GPtrArray *entries, const char *path);
