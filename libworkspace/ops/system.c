/* What a run must know of the workspace's system changes before it starts. */

#include "ops/run.h"

#include "base/path.h"
#include "changes/changes.h"
#include "policy/pattern.h"
#include "policy/rule.h"
#include "policy/system.h"
#include "sandbox/sandbox.h"

bool has_system_changes(struct ws_workspace *ws)
{
	const struct policy *policy;
	scoped(changes) changes = NULL;

	if (ws_policy(ws, &policy, NULL) < 0 || !policy_has_system(policy))
		return false;

	g_auto(GStrv) roots = policy_roots(policy);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();

	for (char **root = roots; *root; root++)
		if (policy_system_root(policy, *root))
			g_ptr_array_add(paths, *root);
	g_ptr_array_add(paths, NULL);

	const struct changes_query query = { .quick = true,
					     .paths = (const char *const *)paths->pdata };

	if (changes_load(&changes, ws, &query, &(struct ws_error){ 0 }) < 0)
		return false;
	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (change->is_system && !change->implied)
			return true;
	}
	return false;
}

/* Whether the layer covers the file with a copy of an earlier version. */
static bool is_outdated(struct store *store, const char *spelling)
{
	g_autofree char *path = path_resolve(spelling);
	scoped_base_row base = { 0 };
	struct file_info real;

	return base_get(store, GENERATION_NOW, path, &base) > 0 && real_stat(path, &real) == 0 &&
	       (real.size != base.fingerprint.size || real.mtime != base.fingerprint.mtime);
}

static void warn_if_outdated(const struct ws_workspace *ws)
{
	for (const struct package_manager *manager = system_package_managers; manager->program;
	     manager++) {
		if (!is_outdated(ws->store, manager->database))
			continue;

		g_autofree char *hint = g_strdup_printf("To drop the system changes and keep all "
							"else: cowfs discard --system -w %s",
							ws->address);

		ws_warn(ws, hint,
			"the real system's packages have changed, so the workspace's package "
			"database is stale and its libraries may not match");
	}
}

static bool is_reclassified(const struct policy *before, const struct policy *after,
			    const char *path)
{
	return !policy_system_root(before, path) != !policy_system_root(after, path);
}

/* Returns the roots that only one of the policies counts as part of the system. */
static char **reclassified_roots(const struct policy *before, const struct policy *after)
{
	g_autoptr(GPtrArray) rules = policy_rules(before);
	g_autoptr(GStrvBuilder) roots = g_strv_builder_new();

	g_ptr_array_extend_and_steal(rules, policy_rules(after));
	for (guint i = 0; i < rules->len; i++) {
		const struct rule *rule = rules->pdata[i];
		g_autofree char *root =
			rule->kind == RULE_ROOT ? pattern_literal(rule->pattern) : NULL;

		if (root && is_reclassified(before, after, root))
			g_strv_builder_add(roots, root);
	}
	return g_strv_builder_end(roots);
}

static int refuse_reclassifying(const struct change *change, struct ws_error *err)
{
	if (change->is_system) {
		ws_refuse(err, EPERM, "--dir would let 'cowfs apply' write the system change '%s'",
			  change->path);
		ws_hint(err,
			"Run 'cowfs discard --system' first, or use another workspace with -w.");
	} else {
		ws_refuse(err, EPERM,
			  "--system would make '%s' a system change, which cannot be applied",
			  change->path);
		ws_hint(err, "Apply or discard it first, or use another workspace with -w.");
	}
	return -EPERM;
}

/* The stored roots decide what is a system change, and a run adds its own to them. */
int system_check_roots(struct ws_workspace *ws, const struct policy *policy, struct ws_error *err)
{
	const struct policy *before;
	scoped(policy) after = NULL;
	scoped(changes) changes = NULL;

	if (!ws->dir || ws_policy(ws, &before, NULL) < 0 ||
	    (!policy_has_system(before) && !policy_has_system(policy)))
		return 0;

	g_autofree char *packed = policy_pack(policy);
	int rc = policy_unpack(&after, packed, err);

	if (rc < 0)
		return rc;
	policy_add_roots(after, before);

	g_auto(GStrv) roots = reclassified_roots(before, after);
	const struct changes_query query = { .quick = true, .paths = (const char *const *)roots };

	if (!*roots)
		return 0;
	rc = changes_load(&changes, ws, &query, err);
	for (guint i = 0; rc == 0 && i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (change->is_system != (policy_system_root(after, change->path) != NULL))
			rc = refuse_reclassifying(change, err);
	}
	return rc;
}

int system_check_before_run(struct ws_workspace *ws, const struct policy *policy,
			    struct ws_error *err)
{
	int rc = system_check_roots(ws, policy, err);

	if (rc < 0 || !policy_has_system(policy))
		return rc;

	/* Root is root already, so its sudo needs no namespace. */
	g_autofree char *failure = getuid() == 0 ? NULL : sandbox_nesting_failure();

	if (!failure) {
		warn_if_outdated(ws);
		return 0;
	}
	ws_refuse(err, EPERM, "--system needs a user namespace inside the sandbox: %s", failure);
	ws_hint(err, "See 'cowfs doctor'. If the workspace has system changes, 'cowfs discard "
		     "--system' lets it run without.");
	return -EPERM;
}
