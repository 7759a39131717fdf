#pragma once

#include "changes/changes.h"
#include "layer/moves.h"

/* The real directories that an apply renames whole. */

/* Appends to list those of the scan's moves that taken, a set of struct change, takes whole. */
void moves_choose(GArray *list, const struct changes *changes, GHashTable *taken);

/* Whether a change is a file below a .git that only went along with a directory above that. */
bool change_rides_along(const struct changes *changes, const struct change *change);
