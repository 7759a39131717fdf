#pragma once

#include "policy/near.h"
#include "policy/rule.h"

/* Warnings about settings that are valid, and still do not do what they ask for. */

/* Adds those about one setting to policy_notes(). The policy must have all its rules. */
void policy_add_notes(struct policy *policy, const struct setting *setting,
		      struct near_search *near);
