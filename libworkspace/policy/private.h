#pragma once

#include "base/thread.h"
#include "policy/credentials.h"
#include "policy/matcher.h"
#include "policy/tracked.h"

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
const struct rule *policy_add_rule(struct policy *policy, const struct rule *rule);

/* The same for a rule about exactly one path. */
const struct rule *policy_add_place(struct policy *policy, struct rule rule, const char *path);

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
