/* Once git tracks a masked file, a checkout would write its placeholders over the real values. */

#include "commit/internal.h"

#include "policy/masks.h"

int placeholders_refuse(const struct git_repo *repo, const struct policy *policy,
			const GPtrArray *deltas, struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), contents = NULL;

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		g_autofree char *path = path_join(repo->top, delta->path);

		if (!S_ISREG(delta->new.mode) || !policy_is_secret(policy, path))
			continue;
		g_ptr_array_add(ids, delta->new.id);
		g_ptr_array_add(paths, g_steal_pointer(&path));
	}
	if (!ids->len)
		return 0;

	int rc = objects_read(repo, ids, &contents, err);
	for (guint i = 0; rc >= 0 && i < paths->len; i++) {
		if (!placeholder_would_replace(policy, paths->pdata[i], contents->pdata[i]))
			continue;
		rc = ws_refuse(err, EPERM,
			       "cannot keep the commits: they have '%s', and " PLACEHOLDER_REFUSAL,
			       (const char *)paths->pdata[i]);
		ws_hint(err, "Take it out of them, or apply only the files with --squash.");
	}
	return MIN(rc, 0);
}
