#pragma once

#include "policy/rule.h"

/*
 * What cowfs knows without being told. Lists are words apart by spaces. A pattern that starts with
 * ~/ is in home, one with ./ in the project; any other matches at any depth in every root.
 */

struct rule_group {
	const char *why;
	unsigned conditions;
	const char *patterns;
};

/* Each table ends in an empty element. */
extern const struct rule_group secret_groups[], scratch_groups[], autorun_groups[];

/* A variable with which people move one of the tables' places. */
struct relocation {
	const char *usual;
	const char *variable;
};

extern const struct relocation relocations[];

struct profile {
	const char *name;
	const char *logins;              /* hidden from all other commands */
	const char *lists[OPTION_COUNT]; /* the values that it gives each option */
	const char *settings_with_keys;  /* hidden from others if they hold one; may be NULL */
};

extern const struct profile profiles[];
