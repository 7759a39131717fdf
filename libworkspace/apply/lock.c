#include "apply/apply.h"

#include "session/locks.h"
#include "session/registry.h"

/* Holds up no one while it waits, since it waits for each lock without the other. */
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

/* A new array of the workspaces in which an apply is at work, or was interrupted. */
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

static void recover_other(const struct ws_workspace *holder, const char *id)
{
	scoped(ws_workspace) ws = NULL;
	g_autofree char *note = NULL;
	struct ws_error err;
	int rc = ws_open_id(&ws, id, &err);

	if (rc == 0) {
		ws->notify = holder->notify;
		rc = apply_recover(ws, &note, &err);
	}
	if (rc != 0)
		ws_warn(holder, NULL, "in '%s', an apply is unfinished: %s", id, err.message);
	else if (note)
		ws_warn(holder, NULL, "in '%s': %s", ws->address, note);
}

/* In its turn. ws need not be open. */
static int recover_locked(struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = find_unfinished(&ws->places);
	g_autofree char *note = NULL;

	for (guint i = 0; i < ids->len; i++)
		if (!ws->store || strcmp(ids->pdata[i], ws->id) != 0)
			recover_other(ws, ids->pdata[i]);

	int rc = ws->store ? apply_recover(ws, &note, err) : 0;
	if (note)
		ws_warn(ws, NULL, "%s", note);
	return rc;
}

int apply_lock(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws->dir ? take_both(ws, err) ?: recover_locked(ws, err) : 0;

	if (rc < 0)
		apply_unlock(ws);
	return rc;
}

void apply_unlock(struct ws_workspace *ws)
{
	ws_unlock_applying(ws);
}

static int recover_if_free(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock_applying(ws, false, err);

	if (rc < 0)
		return rc == -EBUSY || !apply_is_unfinished(&ws->places, ws->id) ? 0 : rc;
	rc = recover_locked(ws, err);
	apply_unlock(ws);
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
