#pragma once

#include "changes/changes.h"

/*
 * Fills touched with one flagged change for each touch of changes, in the same order, also where
 * both sides are equal. It borrows the scan and the repository: free only its list.
 */
int changes_of_touches(struct changes *touched, const struct changes *changes,
		       struct ws_error *err);

/*
 * Fills a new set with the directories that are not ignored themselves, but hold ignored touches
 * and would ignore any new name, by a pattern that ends in a star. The project itself is none.
 */
int touches_find_ignoring_dirs(const struct changes *touched, GHashTable **dirs,
			       struct ws_error *err);
