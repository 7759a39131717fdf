/* Finds autorun files: those that a shell, git, an editor or an agent runs or obeys unasked. */

#include "policy/private.h"

#include "base/path.h"
#include "base/real.h"
#include "policy/links.h"

#include <jansson.h>

/* The keys in ~/.claude.json that make an agent run or allow something. */
static const char *const setting_keys[] = {
	"mcpServers",
	"mcpContextUris",
	"enabledMcpjsonServers",
	"disabledMcpjsonServers",
	"disabledMcpServers",
	"enableAllProjectMcpServers",
	"hooks",
	"permissions",
	"allowedTools",
	"bypassPermissionsModeAccepted",
	"hasTrustDialogAccepted",
	"hasClaudeMdExternalIncludesApproved",
	"apiKeyHelper",
	"statusLine",
	"env",
	NULL,
};

/* Adds new autorun rules to their matcher. Done on demand, since most callers never need them. */
static void index_rules(struct policy *policy)
{
	HOLDING(&policy->indexing);

	g_rw_lock_reader_lock(&policy->lock);
	guint first = policy->autorun_indexed, count = policy->rules->len;
	g_rw_lock_reader_unlock(&policy->lock);

	if (first == count)
		return;
	policy_follow_links(policy, first, true);
	g_rw_lock_writer_lock(&policy->lock);
	for (guint i = first; i < policy->rules->len; i++) {
		const struct rule *rule = policy->rules->pdata[i];

		if (rule->kind == RULE_AUTORUN)
			matcher_add(policy->autorun, rule);
	}
	policy->autorun_indexed = policy->rules->len;
	g_rw_lock_writer_unlock(&policy->lock);
}

/* Whether path is scratch by a profile. A file that git tracks is the user's, wherever it is. */
static bool is_profiles_scratch(const struct policy *policy, const struct rule *handled_by,
				const char *path)
{
	return handled_by && handled_by->kind == RULE_SCRATCH && handled_by->rank == RANK_PROFILE &&
	       !(path_within(path, policy->project) && tracked_has(policy->tracked, path, path));
}

/* For IF_OWN: whether path is outside installed packages, and built-in or profile caches. */
static bool is_outside_packages(const struct policy *policy, const char *path)
{
	const char *inside = path_below(path, policy->project);
	const char *part = inside ? inside - 1 : path;

	if (strstr(part, "/node_modules/") || strstr(part, "/site-packages/"))
		return false;

	const struct rule *rule = policy_evaluate(policy, path, S_IFREG).handled_by;

	if (rule && rule->kind == RULE_SCRATCH && rule->rank < RANK_PROFILE)
		return false;
	return !is_profiles_scratch(policy, rule, path);
}

static bool has_entry(const char *dir, const char *name)
{
	g_autofree char *path = path_join(dir, name);
	struct file_info info;

	return real_stat(path, &info) == 0;
}

/* Whether HEAD and objects lie beside the file named by the first depth bytes of path. */
static bool is_in_bare_repository(const char *path, size_t depth)
{
	g_autofree char *matched = g_strndup(path, depth);
	g_autofree char *dir = path_parent(matched);

	return has_entry(dir, "HEAD") && has_entry(dir, "objects");
}

static bool meets_conditions(const struct policy *policy, const struct hit *hit, const char *path)
{
	unsigned conditions = hit->rule->conditions;
	bool is_above_project =
		path_within(path, policy->project) && hit->depth < strlen(policy->project);

	if ((conditions & IF_NO_SAMPLE) && g_str_has_suffix(path, ".sample"))
		return false;
	if ((conditions & IF_OUTSIDE_GIT) && path_git_component(path))
		return false;
	if ((conditions & IF_OWN) && (is_above_project || !is_outside_packages(policy, path)))
		return false;
	if ((conditions & IF_NO_STATE) &&
	    is_profiles_scratch(policy, policy_evaluate(policy, path, S_IFREG).handled_by, path))
		return false;
	return !(conditions & IF_IN_BARE_REPOSITORY) || is_in_bare_repository(path, hit->depth);
}

/* Returns a rule for something below the symlink path: ~/.config redirects ~/.config/autostart. */
static const struct rule *rule_behind_link(const struct policy *policy, const char *path)
{
	g_rw_lock_reader_lock((GRWLock *)&policy->lock);
	const struct rule *rule = matcher_find_below(policy->autorun, path);
	g_rw_lock_reader_unlock((GRWLock *)&policy->lock);

	return rule && (!(rule->conditions & IF_OWN) || is_outside_packages(policy, path)) ? rule
											   : NULL;
}

const struct rule *policy_autorun_rule(const struct policy *policy, const char *path, mode_t mode)
{
	const struct hit *found = NULL;

	index_rules((struct policy *)policy);

	g_autoptr(GArray) hits = policy_find(policy, policy->autorun, path, mode ? mode : S_IFREG);

	for (guint i = 0; i < hits->len; i++) {
		const struct hit *hit = &g_array_index(hits, struct hit, i);

		/* The last match wins, unless it flags only changed settings. */
		if (meets_conditions(policy, hit, path) &&
		    (!found || !(hit->rule->conditions & IF_SETTINGS_DIFFER)))
			found = hit;
	}
	if (found)
		return found->rule;
	return S_ISLNK(mode) ? rule_behind_link(policy, path) : NULL;
}

const char *policy_autorun(const struct policy *policy, const char *path, mode_t mode)
{
	const struct rule *rule = policy_autorun_rule(policy, path, mode);

	if (!rule)
		return NULL;
	return *rule->why ? rule->why : "is marked autorun in your config";
}

struct policy_prefilter policy_prefilter(const struct policy *policy, const char *path, mode_t mode)
{
	const unsigned hiding = RULE_BIT(RULE_FORBID) | RULE_BIT(RULE_SECRET) | RULE_BIT(RULE_HIDE);
	POLICY_READING(policy);
	unsigned kinds = matcher_kinds(policy->view, path, mode);

	return (struct policy_prefilter){
		.autorun = policy->autorun_indexed < policy->rules->len || S_ISLNK(mode) ||
			   matcher_kinds(policy->autorun, path, mode),
		.secret = kinds & hiding,
		.scratch = kinds & RULE_BIT(RULE_SCRATCH),
	};
}

bool policy_flags_only_settings(const struct policy *policy, const char *path)
{
	const struct rule *rule = policy_autorun_rule(policy, path, S_IFREG);

	return rule && (rule->conditions & IF_SETTINGS_DIFFER);
}

static bool is_unset(const json_t *value)
{
	return json_is_null(value) || json_is_false(value) ||
	       (json_is_object(value) && !json_object_size(value)) ||
	       (json_is_array(value) && !json_array_size(value));
}

/* Returns a new object with the non-empty setting_keys of object. */
static json_t *own_settings(json_t *object)
{
	json_t *settings = json_object();

	for (const char *const *key = setting_keys; *key; key++) {
		json_t *value = json_object_get(object, *key);

		if (value && !is_unset(value))
			json_object_set(settings, *key, value);
	}
	return settings;
}

/* Returns [top-level settings, settings by project], or NULL if content is not a JSON object. */
static json_t *settings_in(GBytes *content)
{
	size_t size = 0;
	const char *text = content ? g_bytes_get_data(content, &size) : NULL;
	json_auto_t *document = size ? json_loadb(text, size, JSON_ALLOW_NUL, NULL) : json_object();
	const char *name;
	json_t *project;

	if (!json_is_object(document))
		return NULL;

	json_t *projects = json_object();

	json_object_foreach(json_object_get(document, "projects"), name, project)
	{
		json_auto_t *settings = own_settings(project);

		if (json_object_size(settings))
			json_object_set(projects, name, settings);
	}
	return json_pack("[oo]", own_settings(document), projects);
}

bool policy_same_settings(GBytes *before, GBytes *after)
{
	json_auto_t *old = settings_in(before);
	json_auto_t *new = settings_in(after);

	return json_equal(old, new);
}
