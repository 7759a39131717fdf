#include "apply/journal.h"

#include "session/registry.h"
#include "session/workspace.h"

/* Takes apply.lock, and recovers interrupted applies in all workspaces under it. */

/* Takes apply.lock and verb.lock. Never waits for one while it holds the other. */
static int take_both(struct ws_workspace *ws, struct ws_error *err)
{
	for (;;) {
		int rc = ws_lock_applying(ws, true, err) ?: ws_lock(ws, false, err);

		if (rc != -EBUSY)
			return rc;
		ws_unlock_applying(ws);
		rc = ws_lock(ws, true, err);
		if (rc < 0)
			return rc;
		ws_unlock(ws);
	}
}

/* Whether an apply or undo is running in the workspace of that id, or was interrupted there. */
bool apply_is_unfinished(const struct places *places, const char *id)
{
	g_autofree char *workspace_dir = ws_directory(places, id);
	g_autofree char *dir = journal_active_dir(workspace_dir);

	return access(dir, F_OK) == 0;
}

/* Returns a new array of the ids for which apply_is_unfinished() is true. */
static GPtrArray *find_unfinished(const struct places *places)
{
	GPtrArray *ids = NULL;

	if (ws_ids(places, &ids, NULL) < 0)
		return g_ptr_array_new();
	for (guint i = ids->len; i-- > 0;)
		if (!apply_is_unfinished(places, ids->pdata[i]))
			g_ptr_array_remove_index(ids, i);
	return ids;
}

/* Recovers the workspace of that id, and reports the outcome through holder. */
static void recover_other(const struct ws_workspace *holder, const char *id)
{
	scoped(ws_workspace) ws = NULL;
	g_autofree char *note = NULL;
	struct ws_error err;
	int rc = ws_open_id(&ws, id, &err);

	if (rc == 0) {
		ws->notify = holder->notify;
		rc = transaction_recover(ws, &note, &err);
	}
	if (rc != 0)
		ws_warn(holder, NULL, "in '%s', an apply is unfinished: %s", id, err.message);
	else if (note)
		ws_warn(holder, NULL, "in '%s': %s", ws->address, note);
}

/* Recovers all workspaces, with apply.lock held. ws need not have its store open. */
static int recover_locked(struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = find_unfinished(&ws->places);
	g_autofree char *note = NULL;

	for (guint i = 0; i < ids->len; i++)
		if (!ws->store || strcmp(ids->pdata[i], ws->id) != 0)
			recover_other(ws, ids->pdata[i]);

	int rc = ws->store ? transaction_recover(ws, &note, err) : 0;
	if (note)
		ws_warn(ws, NULL, "%s", note);
	return rc;
}

int apply_lock_and_recover(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws->dir ? take_both(ws, err) ?: recover_locked(ws, err) : 0;

	if (rc < 0)
		ws_unlock_applying(ws);
	return rc;
}

/* Recovers all workspaces, unless another process holds apply.lock. */
static int recover_if_free(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock_applying(ws, false, err);

	if (rc < 0)
		return rc == -EBUSY || !apply_is_unfinished(&ws->places, ws->id) ? 0 : rc;
	rc = recover_locked(ws, err);
	ws_unlock_applying(ws);
	return rc;
}

void apply_recover_any(const struct places *places, void (*notify)(const char *line))
{
	g_autoptr(GPtrArray) ids = find_unfinished(places);
	scoped(ws_workspace) ws = NULL;
	struct ws_error err;

	if (!ids->len || ws_locate_id(&ws, ids->pdata[0], NULL) < 0)
		return;
	ws->notify = notify;
	if (recover_if_free(ws, &err) < 0)
		ws_warn(ws, NULL, "in '%s', an apply is unfinished: %s", ws->address, err.message);
}

int apply_recover_all(struct ws_workspace *ws, struct ws_error *err)
{
	if (ws->dir && apply_is_unfinished(&ws->places, ws->id))
		return recover_if_free(ws, err);
	apply_recover_any(&ws->places, ws->notify);
	return 0;
}
