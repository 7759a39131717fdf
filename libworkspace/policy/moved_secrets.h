#pragma once

#include "policy/rule.h"

/*
 * Hidden files that no longer match their rule because an apply moved them, as by renaming a parent
 * directory. A list in the state directory keeps them hidden in every workspace. Only a --show of
 * the exact path overrides that.
 */

/* Adds a hide rule for each listed path that has none in the policy yet. */
int policy_add_moved_secrets(struct policy *policy, const char *state, struct ws_error *err);

bool rule_is_moved_secret(const struct rule *rule);

/* Adds paths to the list, and syncs it to disk. */
int moved_secrets_add(const char *state, const GPtrArray *paths, struct ws_error *err);

/* Removes from the list each path within dir that no longer exists. */
int moved_secrets_prune(const char *state, const char *dir, struct ws_error *err);
