#pragma once

#include "policy/policy.h"

/*
 * The object directories from which the project's real repository and its submodules borrow,
 * spelled as git will look for them. Those that the rules hide are left out, and not followed.
 */
GPtrArray *borrowed_objects(const struct policy *policy);
