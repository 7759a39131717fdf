#pragma once

#include "base/thread.h"
#include "policy/credentials.h"
#include "policy/matcher.h"

/* Rules and settings are only ever added, so pointers to them last as long as the policy. */
struct policy {
	char *home, *project;
	struct tracked *tracked;
	struct credentials *credentials;
	GPtrArray *notes;

	pthread_mutex_t following; /* taken before lock, to look for links to autorun files */

	GRWLock lock; /* guards all below */
	GPtrArray *settings;
	GPtrArray *rules;
	GPtrArray *places;  /* those rules whose way must stay visible or in place */
	GHashTable *latest; /* rule_identity() to the last such rule */
	GStringChunk *strings;
	struct matcher *view;
	struct matcher *autorun; /* filled when it is first needed */
	guint autorun_indexed;   /* how many of the rules it has seen */
};

struct policy *policy_new(const char *home, const char *project);

/* Copies a rule, whose strings may be NULL for empty. Returns NULL if it would change nothing. */
bool policy_add_rule(struct policy *policy, const struct rule *rule);

/* The same for a rule about exactly one path. */
void policy_add_place(struct policy *policy, struct rule rule, const char *path);

/* The rule that this one would replace or repeat, or NULL. */
const struct rule *policy_latest_like(const struct policy *policy, const struct rule *rule);

void policy_add_setting(struct policy *policy, const struct setting *setting);

bool policy_has_setting(const struct policy *policy, const struct setting *wanted);

/* matcher_find() under the lock. */
GArray *policy_find(const struct policy *policy, const struct matcher *matcher, const char *path,
		    mode_t mode);

/* Takes the lock for reading, until the end of the scope. */
#define POLICY_READING(policy)                                                                     \
	G_GNUC_UNUSED g_autoptr(GRWLockReaderLocker) locker =                                      \
		g_rw_lock_reader_locker_new((GRWLock *)&(policy)->lock)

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

/* From settings to rules. */

/* Where a setting's value points, for its target. A path must be fit for its use. */
int setting_target(const struct policy *policy, const struct setting *setting, char **target,
		   struct ws_error *err);

/* Adds the rules of all settings, and refuses those that contradict each other. */
int policy_compile(struct policy *policy, struct ws_error *err);

/* Puts the option or the config line before an error's message. Returns rc. */
int error_in_setting(struct ws_error *err, int rc, const struct setting *setting);

/* What the real repositories track, remembered until their index changes. Safe from any thread. */
struct tracked;

struct tracked *tracked_new(void);
void tracked_free(struct tracked *tracked);

/*
 * Whether the repository around place tracks path, or something below it. path is within place.
 * A repository that is itself within place does not count, and nor does one that git cannot read.
 */
bool tracked_has(struct tracked *tracked, const char *place, const char *path);

void policy_warn(struct policy *policy, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Warns about each valid setting that cannot have its effect. Call it once all rules are added. */
void policy_warn_about_settings(struct policy *policy);
