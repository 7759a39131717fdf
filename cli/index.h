#pragma once

#include "style.h"

#include "changes/listing.h"

#include <jansson.h>

/* What only the sandbox's index tells. */

/* Returns whether any of it is pending. */
bool print_index_changes(const struct changes *changes, const struct stream *stream);

/* For the verbs that show only files. */
void warn_of_index_changes(const struct ws_listing *listing);

json_t *index_changes_json(const struct changes *changes);
