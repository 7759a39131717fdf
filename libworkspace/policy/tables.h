#pragma once

#include "policy/rule.h"

/*
 * The built-in rules and profiles. Lists are space-separated. A pattern that starts with ~/ is in
 * home, one with ./ in the project; any other matches at any depth in every root.
 */

struct rule_group {
	const char *why;
	unsigned conditions;
	const char *patterns;
};

/* Each table ends in an empty element. */
extern const struct rule_group secret_groups[], scratch_groups[], autorun_groups[];

/* An environment variable that moves a path of the tables away from its usual location. */
struct relocation {
	const char *usual;
	const char *variable;
};

extern const struct relocation relocations[];

/* The settings that one coding agent needs. */
struct profile {
	const char *name;
	const char *logins;              /* hidden from all other commands */
	const char *lists[OPTION_COUNT]; /* the values that it gives each option */
	const char *settings_with_keys;  /* hidden likewise if they hold a token; may be NULL */
	const char *package;             /* at npm; may be NULL */
	const char
		*own_hosts; /* a command that asks for one is taken for this agent; may be NULL */
};

extern const struct profile profiles[];

/*
 * Regular expressions for paths: in a package that its tool has checked against a published
 * checksum, and in any other. npm also installs a local directory by copying it, with its .env.
 */
extern const char checksummed_packages[], installed_packages[], copied_env_files[];
