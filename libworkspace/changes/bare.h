#pragma once

#include "changes/changes.h"

/*
 * Git directories that are not called .git. They have no pin and are applied as files, so all of
 * the change to one is flagged, is one unit, and cannot go once the user has changed it too.
 */

/* Two steps of changes_load(). */
void flag_bare_repositories(struct changes *changes);
void tie_bare_repositories(struct changes *changes);

/* For the scan of an undo: an object that it removes, though newer refs may need it; else NULL. */
const char *bare_find_needed_object(const struct layer_diff *diff);
