#pragma once

#include "base/scoped.h"
#include "policy/options.h"

/* Finds the file that a hide or ro rule was probably meant for, when the rule matches nothing. */

/* The directories read so far, and what is left of the bound on the work for all rules. */
struct near_search;

struct near_search *near_search_new(const struct policy *policy);
void near_search_free(struct near_search *search);
DEFINE_SCOPED(near_search, near_search_free)

/*
 * A new path that the setting misses by a slip and that no other rule protects. NULL if there is
 * none, or if the setting matches a file.
 */
char *near_search_find(struct near_search *search, const struct setting *setting);
