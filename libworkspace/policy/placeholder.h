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

/* The real value of name in the policy's masked files, as a new string. NULL if none has it. */
char *masked_value(const struct policy *policy, const char *name);
