#pragma once

#include "style.h"

#include <jansson.h>

/* Commits, branches, stashes and repositories made in the sandbox, as `status` reports them. */

/* Prints them for people, or a warning if they cannot be read. Returns whether there were any. */
bool print_inner_work(const struct changes *changes, const struct pen *pen);

/* The same as an array, for the key "repositories". */
json_t *inner_work_json(const struct changes *changes);
