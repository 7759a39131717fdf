#pragma once

#include "policy/options.h"

/* Settings and the built-in tables both come down to rules: one effect on one pattern. */

/* The numbers are stored in workspaces: add new ones at the end. */
enum rule_kind {
	RULE_ROOT,
	RULE_FORBID,
	RULE_SECRET, /* a built-in hide, which spares what git tracks */
	RULE_HIDE,
	RULE_SHOW,
	RULE_REACH, /* a place that another option names, and no RULE_HIDE above it covers */
	RULE_SHARE,
	RULE_READ_ONLY,
	RULE_SCRATCH,
	RULE_KEEP,
	RULE_AUTORUN,
	RULE_KIND_COUNT,
};

/* For sets of kinds. */
#define RULE_BIT(kind) (1U << (kind))

/* What must hold besides the pattern. Stored as well. */
enum rule_condition {
	IF_FILE = 1 << 0, /* anything but a directory */
	IF_NO_SAMPLE = 1 << 1,
	IF_HOLDS_KEY = 1 << 2,
	IF_HOLDS_LOGIN = 1 << 3,
	IF_OWN = 1 << 4, /* not in a cache or an installed package */
	IF_OUTSIDE_GIT = 1 << 5,
	IF_IN_BARE_REPOSITORY = 1 << 6,
	IF_SETTINGS_DIFFER = 1 << 7,

	WITH_DEEP_LINKS = 1 << 8, /* no condition: links in its subdirectories are followed too */
	CHOSEN_BY_LINK = 1 << 9, /* no condition: a link, not the pattern, named what it opens up */
};

/* The source of what the tables give every run. */
#define BUILT_IN "built-in"

/* No string is NULL. */
struct rule {
	enum rule_kind kind;
	enum rank rank;
	unsigned conditions;
	unsigned order; /* among a policy's rules */
	const char *pattern;
	const char *source;
	const char *why;     /* of a built-in rule */
	const char *profile; /* the one that shows this secret */
	const char *link;    /* the symlink through which the rule got here */
};

/* A new array of all the policy's struct rule, in order. */
GPtrArray *policy_rules(const struct policy *policy);

/* The rules that decide for a path. Each may be NULL. */
struct verdict {
	const struct rule *root;
	const struct rule *hidden_by;
	const struct rule *shown_by; /* only where something would hide it */
	const struct rule *spared;   /* a secret's rule, though git tracks the file */
	const struct rule *shared_by;
	const struct rule *read_only_by;
	const struct rule *handled_by; /* scratch or keep */
};

/* mode is as for policy_access(). */
struct verdict policy_judge(const struct policy *policy, const char *path, mode_t mode);

/* A hide rule that matches path, or NULL. Outside the roots, no other rule lifts it. */
const struct rule *policy_hide_rule(const struct policy *policy, const char *path, mode_t mode);

const struct rule *policy_autorun_rule(const struct policy *policy, const char *path, mode_t mode);
