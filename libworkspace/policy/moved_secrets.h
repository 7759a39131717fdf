#pragma once

#include "policy/rule.h"

/*
 * Hidden files that an apply took out of their rule's reach, as by moving a directory above them.
 * A record in the state directory keeps them hidden, in every workspace, from all but a --show of
 * that very path.
 */

/* Adds a rule for each recorded path that the policy has none for yet. */
int policy_add_carried(struct policy *policy, const char *state, struct ws_error *err);

bool rule_is_carried(const struct rule *rule);

/* Adds paths to the record, durably. */
int carried_add(const char *state, const GPtrArray *paths, struct ws_error *err);

/* Takes those paths within dir off the record at which nothing is. */
int carried_prune(const char *state, const char *dir, struct ws_error *err);
