#pragma once

#include "policy/policy.h"

/* What a sandbox gets in place of a secret. */

/*
 * Returns the placeholder for the variable name, as a new string. It has the value's well-known
 * prefix and its length, which clients check, but at least PLACEHOLDER_MIN bytes. The rest is
 * letters and digits that depend on the name alone, so it is the same in each run.
 */
char *placeholder_make(const char *name, const char *value);
#define PLACEHOLDER_MIN 16

/* Whether data holds a placeholder, for any name. */
bool placeholder_is_in(const char *data, size_t size);
