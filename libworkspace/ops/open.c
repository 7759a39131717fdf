/* Opens a workspace for a verb: reports damage, recovers an interrupted apply, and unpins git. */

#include "ops/run.h"

#include "apply/apply.h"
#include "changes/follow.h"
#include "sandbox/wire.h"
#include "session/identity.h"
#include "session/registry.h"
#include "store/repair.h"

#include <stdlib.h>

bool ws_is_in_sandbox(void)
{
	const char *sandbox = getenv(SANDBOX_VARIABLE);

	return (sandbox && *sandbox) || access(SANDBOX_SOCKET, F_OK) == 0;
}

static void report_if_foreign(const struct ws_workspace *ws, enum ws_open_mode mode,
			      const struct ws_callbacks *callbacks)
{
	/* A run captures what is written here, so it warns anywhere outside the project. */
	bool is_foreign = mode == WS_CREATE ? !ws_is_here(ws) : ws_is_foreign(ws);

	if (is_foreign && callbacks->foreign)
		callbacks->foreign(ws, mode);
}

/* Installs the callbacks, reports the workspace's condition, and recovers interrupted applies. */
static int recover(struct ws_workspace *ws, enum ws_open_mode mode,
		   const struct ws_callbacks *callbacks, struct ws_error *err)
{
	ws->notify = callbacks->notify;
	ws->hint = callbacks->hint;
	ws_lock_reading(ws);

	/* A run makes the directory that now has the project's path the workspace's own. */
	if (ws->dir && (mode == WS_CREATE || !identity_is_saved(ws->dir)))
		identity_save(ws->dir, ws->project);

	/* store_take_reverted() lists a file only once, so call it only for a listener. */
	if (callbacks->opened) {
		g_autoptr(GPtrArray) reverted = store_take_reverted(ws->store);
		g_autoptr(GPtrArray) damaged = store_find_damaged(ws->store);
		bool is_missing = mode == WS_EXISTING && access(ws->project, F_OK) < 0;

		callbacks->opened(ws, is_missing, reverted, damaged);
	}
	return apply_recover_all(ws, err);
}

int ws_open(struct ws_workspace **out, const char *name, enum ws_open_mode mode,
	    const struct ws_callbacks *callbacks, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;

	follow_moved_project(callbacks);

	int rc = ws_open_name(&ws, name, mode, err);
	if (rc != 0)
		return rc;
	report_if_foreign(ws, mode, callbacks);
	rc = recover(ws, mode, callbacks, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

static gboolean has_same_id(const void *a, const void *b)
{
	return !strcmp(((const struct ws_workspace *)a)->id, ((const struct ws_workspace *)b)->id);
}

int ws_locate_all(GPtrArray **out, const GPtrArray *names, const struct ws_callbacks *callbacks,
		  struct ws_error *err)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)ws_close);

	follow_moved_project(callbacks);
	for (guint i = 0; i < names->len; i++) {
		scoped(ws_workspace) ws = NULL;
		int rc = ws_locate(&ws, names->pdata[i], WS_EXISTING, err);

		if (rc != 0)
			return rc;
		if (g_ptr_array_find_with_equal_func(all, ws, has_same_id, NULL))
			continue;
		ws->notify = callbacks->notify;
		ws->hint = callbacks->hint;
		report_if_foreign(ws, WS_EXISTING, callbacks);
		g_ptr_array_add(all, g_steal_pointer(&ws));
	}
	*out = g_steal_pointer(&all);
	return 0;
}

int ws_open_located(struct ws_workspace **out, const struct ws_workspace *located,
		    const struct ws_callbacks *callbacks, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = located->dir ? ws_open_id(&ws, located->id, err)
			      : ws_open_name(&ws, NULL, WS_EXISTING, err);

	if (rc == 0)
		rc = recover(ws, WS_EXISTING, callbacks, err);
	if (rc == 0)
		*out = g_steal_pointer(&ws);
	return rc;
}

void unpin_git(struct ws_workspace *ws)
{
	struct ws_error err = { 0 };
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	int rc = follow_git(ws, warnings, &err);

	for (guint i = 0; i < warnings->len; i++)
		ws_warn(ws, NULL, "%s", (char *)warnings->pdata[i]);
	if (rc != 0)
		ws_warn(ws,
			"'cowfs discard .git' resets that repository inside, and keeps the changed "
			"files.",
			"git inside may lack your newest commits: %s", err.message);
}
