#include "gc.h"

#include "expire.h"
#include "idle.h"
#include "prune.h"
#include "record.h"
#include "session/edit.h"
#include "shelf.h"
#include "store/checkpoints.h"
#include "store/rewind.h"

#define TIDIED "tidied" /* when */
#define TIDY_AFTER_GENERATIONS 100

int gc_soon(struct store *store)
{
	return store_set_number(store, TIDIED, 1);
}

static bool is_due(struct ws_workspace *ws)
{
	struct store *store = ws->store;

	if (store_load_counters(store) < 0)
		return false;
	const struct counters *counters = store_counters(store);
	int64_t tidied = store_number(store, TIDIED) ?: counters->created;

	return (ABS(time_now() - tidied) > NS_PER_DAY ||
		counters->generation - rows_horizon(store) > TIDY_AFTER_GENERATIONS ||
		prune_is_owed(ws)) &&
	       !is_mounted(ws);
}

bool history_needs_gc(struct ws_workspace *ws)
{
	return ws->dir && (rows_are_ending(ws->store) || is_due(ws));
}

static void hold(GArray *held, int64_t generation)
{
	g_array_append_val(held, generation);
}

/* The generations that checkpoints name, and that the undo of events would read. */
static int find_held(struct store *store, const GPtrArray *events, GArray *held)
{
	g_autoptr(GArray) checkpoints = NULL;
	int rc = checkpoints_read(store, &checkpoints);

	for (guint i = 0; rc == 0 && i < checkpoints->len; i++)
		hold(held, g_array_index(checkpoints, struct checkpoint, i).generation);
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		const json_t *commits = json_object_get(event->detail, "commits");

		if (event_flag(event, "purged"))
			continue;
		hold(held, event->generation - 1);
		hold(held, event->generation);
		hold(held, json_integer_value(json_object_get(commits, "generation")));
	}
	return rc;
}

static int drop_past(struct ws_workspace *ws, int64_t generation, void *events,
		     G_GNUC_UNUSED struct ws_error *err)
{
	g_autoptr(GArray) held = g_array_new(false, false, sizeof(int64_t));
	struct store *store = ws->store;

	/* A run has just begun. It may have a deleted file open, of which only a past row tells. */
	if (ws->pause >= 0)
		return 0;
	int rc = expire_by_age(store);
	if (rc == 0)
		rc = find_held(store, events, held);
	if (rc == 0)
		rc = rows_drop_past(store, generation - 1, held);
	return rc < 0 ? rc : store_set_number(store, TIDIED, time_now());
}

static int free_space(struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	g_autoptr(GArray) pools = NULL;
	int rc = undoable_events(ws->store, &events);

	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the log");
	rc = ws_edit(ws, drop_past, events, err);
	if (rc < 0)
		return rc;
	apply_expire(ws);

	scoped_fd lock = prune_lock(&ws->places, err);
	rc = lock < 0 ? lock : prune_plan(ws, &pools, err);
	if (rc == 0)
		rc = prune_pools(&ws->places, pools, err);
	if (rc == 0)
		rc = shelf_clear(ws, events, err);

	/* Last, since it needs room itself. Without it, the pages are used again all the same. */
	rows_shrink(ws->store);
	return rc;
}

int history_gc(struct ws_workspace *ws, struct ws_error *err)
{
	if (ws_lock(ws, false, NULL) < 0)
		return 0;
	int rc = is_due(ws) ? free_space(ws, err) : 0;
	ws_unlock(ws);
	return rc;
}
