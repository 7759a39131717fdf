#pragma once

#include "policy/options.h"

/*
 * A rule gives one effect to the paths that one pattern matches. Settings and the built-in tables
 * are both compiled to rules.
 */

/* The numbers are stored in workspaces: add new ones at the end. */
enum rule_kind {
	RULE_ROOT = 0,   /* the top of a tree that the overlay covers */
	RULE_FORBID = 1, /* hides, and no rule overrides it */
	RULE_SECRET = 2, /* a built-in hide; it exempts files that git tracks */
	RULE_HIDE = 3,
	RULE_SHOW = 4,         /* overrides a hide, as "!" does in gitignore */
	RULE_IMPLIED_SHOW = 5, /* comes with ro and keep: overrides a RULE_HIDE on an ancestor */
	RULE_SHARE = 6,
	RULE_READ_ONLY = 7,
	RULE_SCRATCH = 8,
	RULE_KEEP = 9,
	RULE_AUTORUN = 10,
	RULE_MASK = 11, /* see masks.h */
	RULE_KIND_COUNT,
};

/* For sets of kinds. */
#define RULE_BIT(kind) (1U << (kind))

/* What must be true of a file, besides matching the pattern. These bits are stored too. */
enum rule_condition {
	IF_FILE = 1 << 0,      /* anything but a directory */
	IF_NO_SAMPLE = 1 << 1, /* not named like .env.example or pre-push.sample */
	IF_HOLDS_KEY = 1 << 2,
	IF_HOLDS_LOGIN = 1 << 3,
	IF_OWN = 1 << 4, /* not in a cache or an installed package */
	IF_OUTSIDE_GIT = 1 << 5,
	IF_IN_BARE_REPOSITORY = 1 << 6,
	IF_SETTINGS_DIFFER = 1 << 7, /* see policy_flags_only_settings() */

	WITH_DEEP_LINKS = 1 << 8, /* a flag: also follow symlinks in subdirectories */
	CHOSEN_BY_LINK = 1 << 9,  /* a flag: a symlink's target supplied the shown name */

	IF_NO_STATE = 1 << 10,   /* not what an agent writes for itself: its profile's scratch */
	IF_NO_FIXTURE = 1 << 11, /* not a file of an installed package */

	IS_SYSTEM = 1 << 12,    /* a flag: the root is a system directory; see system.h */
	ONLY_TO_READ = 1 << 13, /* a flag: the root only brings in the path of an ro setting */

	IF_NO_CHECKSUM = 1 << 14, /* not a file of a package with a published checksum */
};

/* The source of rules and settings from the built-in tables. */
#define BUILT_IN "built-in"

/* No string is NULL. */
struct rule {
	enum rule_kind kind;
	enum rank rank;
	unsigned conditions;
	unsigned order; /* index in the policy's list of rules */
	const char *pattern;
	const char *source;
	const char *why;     /* the reason to print for a built-in rule */
	const char *profile; /* the profile that shows this secret */
	const char *link;    /* in a copy made for a symlink's target: that symlink */
};

/* A new array of all the policy's struct rule, in order. */
GPtrArray *policy_rules(const struct policy *policy);

/* The rules that decide for a path. Each may be NULL. */
struct policy_verdict {
	const struct rule *root;
	const struct rule *hidden_by;
	const struct rule *shown_by; /* set only if it overrides a hide rule */
	const struct rule *spared;   /* a RULE_SECRET that is waived: git tracks the file */
	const struct rule *shared_by;
	const struct rule *read_only_by;
	const struct rule *handled_by; /* scratch or keep */
};

/* Evaluates all rules for path. mode and side effects are as for policy_access(). */
struct policy_verdict policy_evaluate(const struct policy *policy, const char *path, mode_t mode);

/* The deepest RULE_HIDE that matches path, or NULL. For paths outside the roots. */
const struct rule *policy_hide_rule(const struct policy *policy, const char *path, mode_t mode);

/* The rule behind the answer of policy_autorun(), or NULL. */
const struct rule *policy_autorun_rule(const struct policy *policy, const char *path, mode_t mode);
