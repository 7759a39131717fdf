#include "discard.h"

#include "apply/apply.h"
#include "choice.h"
#include "empty_dirs.h"
#include "expire.h"
#include "gc.h"
#include "idle.h"
#include "prune.h"
#include "record.h"
#include "session/edit.h"
#include "session/mount.h"
#include "session/registry.h"
#include "shelf.h"
#include "store/content.h"
#include "store/rewind.h"

struct discard {
	const struct discard_request *request;
	struct discard_report *report;
	bool takes_tmp;
	int64_t generation; /* of its edit */
};

/* Takes the lock first: waiting for it may take long, and a run may start meanwhile. */
static int lock_idle(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock(ws, true, err);

	return rc < 0 ? rc
		      : require_idle(ws, "discard the whole workspace",
				     "End it first, or name what to drop: 'cowfs discard PATH'.",
				     err);
}

int discard_follow(struct ws_workspace *ws, const struct layer_diff *diff, const GPtrArray *paths,
		   struct ws_error *err)
{
	scoped(layer) layer = layer_open(ws->store, diff->policy);

	for (guint i = 0; i < paths->len; i++) {
		int rc = layer_follow(layer, paths->pdata[i]);

		if (rc == 0)
			continue;
		g_autofree char *what =
			g_strdup_printf("cannot discard '%s'", (char *)paths->pdata[i]);
		store_fail(ws->store, err, rc, what);
		if (rc == -ENOTDIR)
			ws_hint(err, "A file stands where its directory was. Discard that one.");
		return rc;
	}
	return prune_emptied(layer, diff, NULL, paths);
}

static int drop_some(struct ws_workspace *ws, const struct changes *changes,
		     const struct choice *choice, const struct discard *discard,
		     struct ws_error *err)
{
	int64_t generation = store_counters(ws->store)->generation;
	json_t *detail =
		json_pack("{so sI sb}", "paths", record_paths(discard->request->paths), "changes",
			  (json_int_t)choice->taken, "purged", discard->request->purge);
	int64_t id = discard->request->purge
			     ? log_add(ws->store, "discard", generation, detail)
			     : record_edit(ws->store, "discard", generation, detail);
	int rc = id < 0 ? (int)id : discard_follow(ws, changes->diff, choice->paths, err);

	if (rc < 0 || !discard->request->purge)
		return rc;
	return expire_for_purge(ws->store, generation) ?: gc_soon(ws->store);
}

static int edit_some(struct ws_workspace *ws, int64_t generation, void *context,
		     struct ws_error *err)
{
	struct discard *discard = context;
	const struct changes_query query = { .at = generation - 1, .quick = true };
	scoped(changes) changes = NULL;
	scoped_choice choice = { 0 };
	int rc = changes_load(&changes, ws, &query, err);

	if (rc == 0)
		rc = choice_make(&choice, changes, discard->request->paths,
				 discard->request->keep_ignored, err);
	if (rc != 0)
		return rc;
	discard->generation = generation;
	discard->report->dropped = choice.paths->len || (discard->takes_tmp && shelf_is_needed(ws));
	discard->report->changes = choice.taken;
	discard->report->spared = choice.spared;
	return discard->report->dropped ? drop_some(ws, changes, &choice, discard, err) : 0;
}

int discard_some(struct ws_workspace *ws, const struct discard_request *request,
		 struct discard_report *report, struct ws_error *err)
{
	struct discard discard = { .request = request, .report = report };

	*report = (struct discard_report){ 0 };
	if (!ws->dir)
		return edit_some(ws, GENERATION_NOW, &discard, err);

	int rc = *request->paths ? ws_lock(ws, true, err) : lock_idle(ws, err);
	discard.takes_tmp = !*request->paths;
	if (rc == 0)
		rc = ws_edit(ws, edit_some, &discard, err);
	if (rc == 0 && discard.takes_tmp && report->dropped)
		rc = shelf_put(ws, discard.generation, err);
	if (rc < 0 || !request->purge)
		return rc;

	ws_unlock(ws);
	rc = history_gc(ws, err);
	report->lingers = contents_ended_since(ws->store, discard.generation) > 0;
	return rc;
}

static int edit_all(struct ws_workspace *ws, int64_t generation, void *context,
		    G_GNUC_UNUSED struct ws_error *err)
{
	struct discard *discard = context;
	int rc = rows_exist(ws->store) ?: shelf_is_needed(ws);

	if (rc <= 0)
		return rc;
	discard->generation = generation;
	discard->report->dropped = true;
	int64_t saved = record_edit(ws->store, "discard", generation, json_pack("{s[]}", "paths"));
	rc = saved < 0 ? (int)saved : rows_end_all(ws->store);

	/* A daemon reads the rows as soon as the pause ends. */
	return rc < 0 || ws->pause < 0 ? rc : rows_finish_ending(ws->store);
}

int discard_all(struct ws_workspace *ws, struct discard_report *report, struct ws_error *err)
{
	struct discard discard = { .report = report };

	*report = (struct discard_report){ .changes = -1 };
	if (!ws->dir)
		return 0;

	int rc = lock_idle(ws, err);
	if (rc == 0)
		rc = ws_edit(ws, edit_all, &discard, err);
	return rc < 0 || !report->dropped ? rc : shelf_put(ws, discard.generation, err);
}

int discard_for_good(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = lock_idle(ws, err) ?: apply_abandon(ws, err);

	if (rc == 0 && is_mounted(ws))
		rc = daemon_unmount(ws, err);
	if (rc < 0)
		return rc;

	scoped_fd lock = prune_lock(&ws->places, err);
	if (lock < 0)
		return lock;
	g_autoptr(GArray) pools = NULL;
	rc = prune_plan(ws, &pools, err);
	if (rc == 0)
		rc = ws_remove(ws, err);
	return rc < 0 ? rc : prune_pools(&ws->places, pools, err);
}
