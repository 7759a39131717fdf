#pragma once

#include "policy/policy.h"

#include <glib.h>

/* The variables that a sandbox gets. */

/* Whether a variable holds a credential, or the address of an agent, bus or display. */
bool variable_is_sensitive(const char *name, const char *value);

/*
 * A new environment, made from the one outside. removed gets the names of the credentials that
 * were left out, as new strings.
 */
char **sandbox_environment(const char *const *outside, const struct policy *policy,
			   const char *workspace, GPtrArray *removed);

/* XDG_RUNTIME_DIR inside, as a new string. */
char *sandbox_runtime_dir(void);
