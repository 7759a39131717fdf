#pragma once

#include "policy/rule.h"

/* Turns the tables into a policy's rules and settings, for this user and this environment. */

void policy_add_built_in_rules(struct policy *policy, const struct places *places);

/* Adds the settings of the built-in profile of that name. Returns whether there is one. */
bool policy_add_built_in_profile(struct policy *policy, const char *name);
