#pragma once

#include "base/thread.h"
#include "policy/credentials.h"
#include "policy/rule.h"

/*
 * What the files of policy/ share. policy_load() adds the built-in rules (builtin.c), collects
 * settings (load.c), compiles them to rules (compile.c) and copies rules for symlinks (links.c).
 */

/* Rules and settings are only ever added, so pointers to them last as long as the policy. */
struct policy {
	char *home, *project;
	struct tracked *tracked;
	struct credentials *credentials;
	GPtrArray *warnings;
	GPtrArray *secrets; /* struct secret; only from policy_load() */
	struct policy *run; /* these two are from policy_confine(), or zero */
	int64_t run_start;
	int has_masks, has_system; /* atomic */

	pthread_mutex_t indexing; /* held while autorun is filled; taken before lock */

	GRWLock lock;        /* guards all below */
	GPtrArray *settings; /* sorted by rank */
	GPtrArray *rules;
	GPtrArray *ancestor_rules; /* the rules that also affect the ancestors of their paths */
	GHashTable *latest;        /* rule_identity() to the last such rule */
	GStringChunk *strings;
	struct matcher *view;    /* all rules but the autorun ones */
	struct matcher *autorun; /* filled when it is first needed */
	guint autorun_indexed;   /* how many of rules have been considered for autorun */
};

struct policy *policy_new(const char *home, const char *project);

/* Appends a copy of rule; NULL strings become "". Returns false if it only repeats a rule. */
bool policy_add_rule(struct policy *policy, const struct rule *rule);

/* Adds rule with a pattern that matches exactly path. */
void policy_add_literal_rule(struct policy *policy, struct rule rule, const char *path);

/* The rule that this one would replace or repeat, or NULL. */
const struct rule *policy_latest_like(const struct policy *policy, const struct rule *rule);

/* Inserts a copy of setting after all others of its rank. It adds no rule. */
void policy_add_setting(struct policy *policy, const struct setting *setting);
bool policy_has_setting(const struct policy *policy, const struct setting *wanted);

/* matcher_find() under the lock. */
GArray *policy_find(const struct policy *policy, const struct matcher *matcher, const char *path,
		    mode_t mode);

/* Takes the lock for reading, until the end of the scope. */
#define POLICY_READING(policy)                                                                     \
	G_GNUC_UNUSED g_autoptr(GRWLockReaderLocker) locker =                                      \
		g_rw_lock_reader_locker_new((GRWLock *)&(policy)->lock)

/* Adds the default roots and the tables' rules, expanded for this user and environment. */
void policy_add_built_in_rules(struct policy *policy, const struct places *places);

/* Adds rules for the project's git directory and for the paths that git's config names. */
void policy_add_git_paths(struct policy *policy);

/* system.c. Adds the roots of OPTION_SYSTEM. */
void policy_add_system_roots(struct policy *policy);

/* Whether a real file is one that the user cannot read; whether one in /var is not in the view. */
bool system_is_unreadable(const char *path);
bool system_is_private_data(const char *path);

/* Each adds one built-in rule. name is a pattern below dir, or "" for dir itself. */
void policy_add_root(struct policy *policy, const char *path, const char *why);
void policy_add_autorun(struct policy *policy, const char *dir, const char *name,
			unsigned conditions, const char *why);

/* Adds the settings of the built-in profile of that name. Returns whether there is one. */
bool policy_add_built_in_profile(struct policy *policy, const char *name);

/* Sets *target for a path or pattern option. Fails if a dir or share path is unusable. */
int setting_target(const struct policy *policy, const struct setting *setting, char **target,
		   struct ws_error *err);

/* Adds the rules of all settings, and refuses those that contradict each other. */
int policy_compile(struct policy *policy, struct ws_error *err);

/* Prefixes the error's message with the setting's option or FILE:LINE. Returns rc. */
int error_in_setting(struct ws_error *err, int rc, const struct setting *setting);

/* A thread-safe cache of `git ls-files`. An entry is valid until the git index changes. */
struct tracked;

struct tracked *tracked_new(void);
void tracked_free(struct tracked *tracked);

/*
 * Whether git tracks path or anything below it. path is within place, and the repository asked is
 * the one that contains the parent of place. False if git cannot read that repository.
 */
bool tracked_has(struct tracked *tracked, const char *place, const char *path);

/* Appends to policy_warnings(). Only for use while the policy is being loaded. */
void policy_warn(struct policy *policy, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Warns about each valid setting that cannot have its effect. Call it once all rules are added. */
void policy_warn_about_settings(struct policy *policy);

/*
 * A trie of pattern components. It matches a path against all rules in one pass, at a cost that
 * depends on the depth of the path rather than on the number of rules. If a name and a pattern
 * differ only in case, casefold_applies() decides whether they match.
 */
struct matcher;

struct hit {
	const struct rule *rule;
	size_t depth; /* the length of the longest prefix of the path that the rule matches */
};

struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher);

/* The rule must outlive the matcher. */
void matcher_add(struct matcher *matcher, const struct rule *rule);

/*
 * A new array with a struct hit for each rule that matches path or a directory above it. Of the
 * conditions it checks only IF_FILE. mode 0 matches no rule that depends on the type.
 */
GArray *matcher_find(const struct matcher *matcher, const char *path, mode_t mode);

/* The kinds of the rules that matcher_find() would return, as a set of RULE_BIT(). */
unsigned matcher_kinds(const struct matcher *matcher, const char *path, mode_t mode);

/* A rule for something below dir whose pattern has dir's last name as a literal, or NULL. */
const struct rule *matcher_find_below(const struct matcher *matcher, const char *dir);
