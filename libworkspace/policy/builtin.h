#pragma once

#include "policy/rule.h"

/* Turns the tables into a policy's rules and settings, for this user and this environment. */

void policy_add_built_in_rules(struct policy *policy, const struct places *places);

/* The project's git directory, and the hooks and includes that git's config files name. */
void policy_add_git_places(struct policy *policy);

/* Each adds one built-in rule. name is a pattern below dir, or "" for dir itself. */
void policy_add_root(struct policy *policy, const char *path, const char *why);
void policy_add_autorun(struct policy *policy, const char *dir, const char *name,
			unsigned conditions, const char *why);

/* Adds the settings of the built-in profile of that name. Returns whether there is one. */
bool policy_add_built_in_profile(struct policy *policy, const char *name);
