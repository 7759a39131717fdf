#pragma once

#include "policy/policy.h"

/* What cowfs adds to a coding agent's command line, in place of editing the agent's settings. */

/*
 * A new copy of argv. If it starts an agent that cowfs knows, it gains hooks that take a checkpoint
 * before each turn and tell the model where it is. The files that those need are added to files,
 * as new strings, by their names in SANDBOX_DIR.
 */
char **hooks_attach(const char *const *argv, const struct policy *policy, GHashTable *files);

/* A new checkpoint label for the JSON that an agent gives its hook, which may be NULL. */
char *hooks_label(GBytes *event);
