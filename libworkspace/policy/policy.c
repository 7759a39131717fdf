/* Stores a policy's rules and settings. evaluate.c answers queries about paths. */

#include "policy/private.h"
#include "policy/secrets.h"

#include "base/path.h"
#include "policy/pattern.h"
#include "policy/system.h"

#include <assert.h>

#define ANCESTOR_KINDS                                                                             \
	(RULE_BIT(RULE_ROOT) | RULE_BIT(RULE_FORBID) | RULE_BIT(RULE_SHOW) |                       \
	 RULE_BIT(RULE_IMPLIED_SHOW) | RULE_BIT(RULE_SHARE) | RULE_BIT(RULE_READ_ONLY) |           \
	 RULE_BIT(RULE_MASK))

struct policy *policy_new(const char *home, const char *project)
{
	struct policy *policy = g_new0(struct policy, 1);

	policy->home = g_strdup(home);
	policy->project = g_strdup(project);
	policy->tracked = tracked_new();
	policy->credentials = credentials_new();
	policy->warnings = g_ptr_array_new_with_free_func(g_free);
	policy->secrets = g_ptr_array_new_with_free_func((GDestroyNotify)secret_free);
	pthread_mutex_init(&policy->indexing, NULL);
	g_rw_lock_init(&policy->lock);
	policy->settings = g_ptr_array_new_with_free_func(g_free);
	policy->rules = g_ptr_array_new_with_free_func(g_free);
	policy->ancestor_rules = g_ptr_array_new();
	policy->latest = owning_table(NULL);
	policy->strings = g_string_chunk_new(16384);
	policy->view = matcher_new();
	policy->autorun = matcher_new();
	return policy;
}

void policy_free(struct policy *policy)
{
	if (!policy)
		return;
	g_clear_pointer(&policy->run, policy_free);
	matcher_free(policy->autorun);
	matcher_free(policy->view);
	g_string_chunk_free(policy->strings);
	g_hash_table_unref(policy->latest);
	g_ptr_array_unref(policy->ancestor_rules);
	g_ptr_array_unref(policy->rules);
	g_ptr_array_unref(policy->settings);
	g_rw_lock_clear(&policy->lock);
	pthread_mutex_destroy(&policy->indexing);
	g_ptr_array_unref(policy->warnings);
	g_ptr_array_unref(policy->secrets);
	credentials_free(policy->credentials);
	tracked_free(policy->tracked);
	g_free(policy->project);
	g_free(policy->home);
	g_free(policy);
}

static char *intern(struct policy *policy, const char *text)
{
	return g_string_chunk_insert_const(policy->strings, text ? text : "");
}

/* Returns a key shared by rules that replace each other, like a hide and a show of one pattern. */
static char *rule_identity(const struct rule *rule)
{
	enum rule_kind kind = rule->kind;

	assert(kind < 16 && rule->rank < 16);
	if (kind == RULE_SHOW)
		kind = RULE_HIDE;
	else if (kind == RULE_KEEP)
		kind = RULE_SCRATCH;
	return g_strdup_printf("%x%s", rule->conditions << 8 | kind << 4 | rule->rank,
			       rule->pattern);
}

const struct rule *policy_latest_like(const struct policy *policy, const struct rule *rule)
{
	g_autofree char *identity = rule_identity(rule);
	POLICY_READING(policy);

	return g_hash_table_lookup(policy->latest, identity);
}

bool policy_add_rule(struct policy *policy, const struct rule *rule)
{
	G_GNUC_UNUSED g_autoptr(GRWLockWriterLocker) locker =
		g_rw_lock_writer_locker_new(&policy->lock);
	g_autofree char *identity = rule_identity(rule);
	const struct rule *earlier = g_hash_table_lookup(policy->latest, identity);

	if (earlier && earlier->kind == rule->kind)
		return false;

	struct rule *copy = g_memdup2(rule, sizeof(*rule));

	copy->order = policy->rules->len;
	copy->pattern = intern(policy, rule->pattern);
	copy->source = intern(policy, rule->source);
	copy->why = intern(policy, rule->why);
	copy->profile = intern(policy, rule->profile);
	copy->link = intern(policy, rule->link);
	g_ptr_array_add(policy->rules, copy);
	if (RULE_BIT(copy->kind) & ANCESTOR_KINDS)
		g_ptr_array_add(policy->ancestor_rules, copy);
	g_hash_table_insert(policy->latest, g_steal_pointer(&identity), copy);
	if (copy->kind == RULE_MASK)
		g_atomic_int_set(&policy->has_masks, true);
	if (copy->conditions & IS_SYSTEM)
		g_atomic_int_set(&policy->has_system, true);
	if (copy->kind != RULE_AUTORUN)
		matcher_add(policy->view, copy);
	return true;
}

void policy_add_literal_rule(struct policy *policy, struct rule rule, const char *path)
{
	g_autofree char *pattern = pattern_escape(path);

	rule.pattern = pattern;
	policy_add_rule(policy, &rule);
}

void policy_add_setting(struct policy *policy, const struct setting *setting)
{
	struct setting *copy = g_memdup2(setting, sizeof(*setting));

	g_rw_lock_writer_lock(&policy->lock);
	copy->value = intern(policy, setting->value);
	copy->target = intern(policy, setting->target);
	copy->source = intern(policy, setting->source);

	guint place = policy->settings->len;

	while (place && ((struct setting *)policy->settings->pdata[place - 1])->rank > copy->rank)
		place--;
	g_ptr_array_insert(policy->settings, (int)place, copy);
	g_rw_lock_writer_unlock(&policy->lock);
}

GArray *policy_find(const struct policy *policy, const struct matcher *matcher, const char *path,
		    mode_t mode)
{
	POLICY_READING(policy);

	return matcher_find(matcher, path, mode);
}

GPtrArray *policy_rules(const struct policy *policy)
{
	GPtrArray *rules = g_ptr_array_new();
	POLICY_READING(policy);

	g_ptr_array_extend(rules, policy->rules, NULL, NULL);
	return rules;
}

GPtrArray *policy_settings(const struct policy *policy, enum option_key key)
{
	GPtrArray *found = g_ptr_array_new();
	POLICY_READING(policy);

	for (guint i = 0; i < policy->settings->len; i++) {
		struct setting *setting = policy->settings->pdata[i];

		if (setting->key == key)
			g_ptr_array_add(found, setting);
	}
	return found;
}

const struct setting *policy_setting(const struct policy *policy, enum option_key key)
{
	POLICY_READING(policy);

	for (guint i = policy->settings->len; i-- > 0;) {
		const struct setting *setting = policy->settings->pdata[i];

		if (setting->key == key)
			return setting;
	}
	return NULL;
}

void policy_warn(struct policy *policy, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(policy->warnings, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

const GPtrArray *policy_warnings(const struct policy *policy)
{
	return policy->warnings;
}

void policy_forbid(struct policy *policy, const char *path)
{
	struct rule rule = { RULE_FORBID, .source = BUILT_IN, .why = "cowfs's own files" };

	policy_add_literal_rule(policy, rule, path);
}

char **policy_roots(const struct policy *policy)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GStrvBuilder) outermost = g_strv_builder_new();
	const char *last = NULL;
	POLICY_READING(policy);

	for (guint i = 0; i < policy->ancestor_rules->len; i++) {
		const struct rule *rule = policy->ancestor_rules->pdata[i];

		if (rule->kind == RULE_ROOT)
			g_ptr_array_add(all, pattern_literal(rule->pattern));
	}
	g_ptr_array_sort(all, path_compare_elements);
	g_clear_pointer(&locker, g_rw_lock_reader_locker_free);
	for (guint i = 0; i < all->len; i++) {
		/* The sandbox's own /var/tmp may lie between a system root and another. */
		if (last && path_within(all->pdata[i], last) &&
		    (!policy_system_root(policy, last) ||
		     policy_system_root(policy, all->pdata[i])))
			continue;
		last = all->pdata[i];
		g_strv_builder_add(outermost, last);
	}
	return g_strv_builder_end(outermost);
}

bool policy_has_setting(const struct policy *policy, const struct setting *wanted)
{
	g_autoptr(GPtrArray) settings = policy_settings(policy, wanted->key);

	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		if (setting->rank == wanted->rank && strcmp(setting->value, wanted->value) == 0 &&
		    strcmp(setting->target, wanted->target) == 0)
			return true;
	}
	return false;
}

bool policy_merge(struct policy *policy, const struct policy *joining)
{
	bool changed = false;

	assert(policy != joining);
	for (guint i = 0; i < joining->rules->len; i++) {
		const struct rule *rule = joining->rules->pdata[i];

		if (policy_latest_like(joining, rule) == rule && policy_add_rule(policy, rule))
			changed = true;
	}
	for (guint i = 0; i < joining->settings->len; i++) {
		const struct setting *setting = joining->settings->pdata[i];

		if (run_options[setting->key].affects_mount &&
		    !policy_has_setting(policy, setting)) {
			policy_add_setting(policy, setting);
			changed = true;
		}
	}
	return changed;
}

/* Whether a dir setting names the path, whose changes may then be applied. */
static bool has_plain_root(const struct policy *policy, const char *path)
{
	g_autoptr(GPtrArray) dirs = policy_settings(policy, OPTION_DIR);

	for (guint i = 0; i < dirs->len; i++)
		if (path_within(path, ((const struct setting *)dirs->pdata[i])->target))
			return true;
	return false;
}

void policy_add_roots(struct policy *policy, const struct policy *earlier)
{
	for (guint i = 0; i < earlier->rules->len; i++) {
		const struct rule *rule = earlier->rules->pdata[i];

		if ((rule->conditions & IS_SYSTEM) && has_plain_root(policy, rule->pattern))
			continue;
		if ((rule->kind == RULE_ROOT || rule->kind == RULE_SCRATCH) &&
		    !policy_latest_like(policy, rule))
			policy_add_rule(policy, rule);
	}
}

void policy_confine(struct policy *policy, struct policy *run, int64_t start)
{
	assert(!policy->run && !run->run);
	policy->run = run;
	policy->run_start = start;
}

bool policy_is_confined(const struct policy *policy)
{
	return policy->run;
}
