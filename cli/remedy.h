#pragma once

#include "policy/policy.h"

#include <jansson.h>

/* What to type to allow the host or file of a "blocked" event. A new string; NULL if nothing. */
char *remedy_for(const struct policy *policy, const json_t *blocked);
