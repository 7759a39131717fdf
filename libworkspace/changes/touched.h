#pragma once

#include "changes/changes.h"

/*
 * Fills touched with one flagged change for each touch of changes, in the same order, also where
 * both sides are equal. It borrows the scan and the repository: free only its list.
 */
int changes_of_touches(struct changes *touched, const struct changes *changes,
		       struct ws_error *err);
