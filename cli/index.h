#pragma once

#include "style.h"

#include "changes/changes.h"

#include <jansson.h>

/* What only the sandbox's index tells, for status. */

/* Returns whether any of it is pending. */
bool print_index_changes(const struct changes *changes, const struct pen *pen);

json_t *index_changes_json(const struct changes *changes);
