#include "session/edit.h"

#include "session/daemon.h"
#include "store/checkpoints.h"
#include "store/content.h"
#include "store/pack.h"
#include "store/unsynced.h"

#include <assert.h>

/* Writes dirty pages back and sends request. Succeeds if no daemon runs. */
static int tell_daemon(struct ws_workspace *ws, const char *request, int *connection,
		       struct ws_error *err)
{
	daemon_write_back(ws);

	int rc = daemon_ask(ws, MESSAGE(request), connection, NULL, err);
	return rc == -ESRCH ? 0 : rc;
}

int ws_flush(struct ws_workspace *ws, struct ws_error *err)
{
	return ws->pauses ? 0 : tell_daemon(ws, ASK_SAVE, NULL, err);
}

/* Returns a new array with the struct unsynced of each of contents that has one. */
static int read_listed(struct store *store, const GArray *contents, GArray **out)
{
	struct unsynced listed;
	int rc = 0;

	*out = g_array_new(false, false, sizeof(listed));
	for (guint i = 0; rc >= 0 && i < contents->len; i++) {
		rc = unsynced_get(store, g_array_index(contents, int64_t, i), &listed);
		if (rc > 0)
			g_array_append_val(*out, listed);
	}
	return MIN(rc, 0);
}

/* Appends the contents that are frozen and unsynced to found. among may be NULL for all. */
static int find_unsynced(struct store *store, const GArray *among, GArray *found)
{
	g_autoptr(GArray) listed = NULL;
	int rc = store_load_counters(store);

	if (rc == 0)
		rc = among ? read_listed(store, among, &listed) : unsynced_read(store, &listed);
	for (guint i = 0; rc == 0 && i < listed->len; i++) {
		int64_t content = g_array_index(listed, struct unsynced, i).written.content;

		if (content_is_frozen(store_counters(store), content))
			g_array_append_val(found, content);
	}
	return rc;
}

int ws_fsync(struct ws_workspace *ws, const GArray *contents, struct ws_error *err)
{
	g_autoptr(GArray) due = g_array_new(false, false, sizeof(int64_t));
	struct store *store = ws->store;
	int rc = store_read_begin(store);

	if (rc == 0) {
		rc = find_unsynced(store, contents, due);
		store_read_end(store);
	}
	if (rc == 0 && due->len)
		rc = contents_sync(store, due) ?: store_begin(store) ?: unsynced_remove(store, due) ?: store_commit(store, false);
	if (rc == 0)
		rc = store_sync(store);
	if (rc == 0)
		return 0;
	store_abort(store);
	return store_fail(store, err, rc, "cannot write the layer to the disk");
}

int ws_pause(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock_writing(ws, err);

	if (rc < 0)
		return rc;
	rc = ws->pauses ? 0 : tell_daemon(ws, ASK_PAUSE, &ws->pause, err);
	if (rc < 0)
		ws_unlock_writing(ws);
	else
		ws->pauses++;
	return rc;
}

int ws_resume(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = 0;

	assert(ws_is_paused(ws));
	if (--ws->pauses == 0 && ws->pause >= 0) {
		rc = control_ask(ws->pause, MESSAGE(ASK_RESUME), NULL, err);
		close_fd(&ws->pause);
	}
	ws_unlock_writing(ws);
	/* If the daemon has died, no stale view is left to update. */
	return rc == -ENOTCONN ? 0 : rc;
}

static int unpack_present(struct store *store, struct ws_error *err)
{
	int rc = store_unpack_present(store);

	return rc < 0 ? store_fail(store, err, rc, "cannot rebuild a large file from history") : 0;
}

/* Freezes the current generation, and returns its number. editor, if any, gets the next one. */
static int64_t transact(struct ws_workspace *ws, ws_editor *editor, void *context,
			struct ws_error *err)
{
	assert(ws_is_paused(ws) && ws_holds_write_lock(ws));

	struct ws_error why = { 0 };
	int rc = store_begin(ws->store);
	int64_t frozen = rc < 0 ? 0 : store_freeze(ws->store);

	if (rc == 0 && editor) {
		int64_t first = store_counters(ws->store)->next_content;
		int64_t undo_point = checkpoint_beyond(ws->store, CHECKPOINT_EDIT, 0);

		ws->editing = true;
		rc = editor(ws, frozen + 1, context, &why);
		ws->editing = false;
		if (rc >= 0)
			rc = unpack_present(ws->store, &why);
		/* A content that the editor added may be the only copy of a replaced real file. */
		if (rc >= 0)
			rc = contents_sync_new(ws->store, first);
		/* A new checkpoint for undo must include what runs in progress have written. */
		if (rc == 0 && ws->pause >= 0 &&
		    checkpoint_beyond(ws->store, CHECKPOINT_EDIT, 0) != undo_point)
			rc = unsynced_sync(ws->store);
		store_freeze(ws->store);
	}
	if (rc >= 0)
		rc = store_commit(ws->store, editor);
	if (rc == 0)
		return frozen;
	if (!why.message[0])
		store_fail(ws->store, &why, rc, "cannot change the layer");
	store_abort(ws->store);
	if (err)
		*err = why;
	return rc;
}

static int64_t transact_paused(struct ws_workspace *ws, ws_editor *editor, void *context,
			       struct ws_error *err)
{
	int rc = ws_pause(ws, err);

	if (rc < 0)
		return rc;
	int64_t frozen = transact(ws, editor, context, err);
	rc = ws_resume(ws, frozen < 0 ? NULL : err);
	return frozen >= 0 && rc < 0 ? rc : frozen;
}

int64_t ws_freeze(struct ws_workspace *ws, struct ws_error *err)
{
	return transact_paused(ws, NULL, NULL, err);
}

int ws_edit(struct ws_workspace *ws, ws_editor *editor, void *context, struct ws_error *err)
{
	int64_t frozen = transact_paused(ws, editor, context, err);

	return (int)MIN(frozen, 0);
}
