#pragma once

#include "changes/changes.h"

/* System changes are never applied. So they get no flag but scratch, and join no rename or group.
 */

/* Takes them out of changes->list, and returns them, flagged, in a new array. */
GPtrArray *system_changes_take(struct changes *changes);

void system_changes_put_back(struct changes *changes, GPtrArray *taken);
