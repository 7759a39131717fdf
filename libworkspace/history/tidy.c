#include "history/tidy.h"

#include "base/dirs.h"
#include "base/path.h"
#include "history/idle.h"
#include "history/record.h"
#include "history/sweep.h"
#include "session/edit.h"
#include "store/checkpoints.h"
#include "store/content.h"
#include "store/pools.h"
#include "store/rewind.h"

#define SWEEP "sweep"   /* set when contents may have been left without a row */
#define TIDIED "tidied" /* when */
#define TIDY_AFTER_NS (NS_PER_SECOND * 24 * 60 * 60)
#define TIDY_AFTER_GENERATIONS 100

static bool wants_sweep(struct store *store)
{
	g_autofree char *sweep = store_setting(store, SWEEP);

	return sweep;
}

static bool is_due(struct ws_workspace *ws)
{
	struct store *store = ws->store;

	if (store_load_counters(store) < 0)
		return false;
	const struct counters *counters = store_counters(store);
	int64_t tidied = store_number(store, TIDIED) ?: counters->created;

	return wants_sweep(store) || ABS(time_now() - tidied) > TIDY_AFTER_NS ||
	       counters->generation - rows_horizon(store) > TIDY_AFTER_GENERATIONS ||
	       sweep_is_owed(ws);
}

bool history_needs_tidying(struct ws_workspace *ws)
{
	if (!ws->dir)
		return false;
	g_autofree char *trash = path_join(ws->dir, TRASH);

	return rows_are_ending(ws->store) || access(trash, F_OK) == 0 ||
	       (is_due(ws) && !is_mounted(ws));
}

/* The generation of the latest discard of everything that can no longer be undone, or 0. */
static int64_t find_clean_start(struct store *store)
{
	g_autoptr(GPtrArray) events = NULL;
	int64_t generation = log_read(store, "discard", &events);

	for (guint i = 0; generation >= 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (!event->undone && is_expired(event->time) &&
		    !json_object_get(event->detail, "changes"))
			generation = event->generation;
	}
	return generation;
}

static int thin(struct store *store)
{
	int64_t clean_start = find_clean_start(store);
	int64_t old_run = checkpoint_beyond(store, CHECKPOINT_RUN, RUN_STARTS_KEPT);
	g_autoptr(GArray) all = NULL;
	int rc = (int)MIN(MIN(clean_start, old_run), 0);

	if (rc == 0)
		rc = checkpoints_read(store, &all);
	for (guint i = 0; rc == 0 && i < all->len; i++) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);
		bool lasts = checkpoint->kind == CHECKPOINT_USER ||
			     (checkpoint->kind == CHECKPOINT_RUN && checkpoint->id > old_run);

		if (checkpoint->generation < clean_start ||
		    (!lasts && is_expired(checkpoint->time)))
			rc = checkpoint_remove(store, checkpoint->id);
	}
	return rc;
}

static void hold(GArray *held, int64_t generation)
{
	g_array_append_val(held, generation);
}

/* The generations that checkpoints name, and that undo would read. */
static int find_held(struct store *store, GArray *held)
{
	g_autoptr(GArray) checkpoints = NULL;
	g_autoptr(GPtrArray) events = NULL;
	int rc = checkpoints_read(store, &checkpoints);

	if (rc == 0)
		rc = undoable_events(store, &events);
	if (rc != 0)
		return rc;
	for (guint i = 0; i < checkpoints->len; i++)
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
	return 0;
}

static int drop_past(struct ws_workspace *ws, int64_t generation, void *context,
		     G_GNUC_UNUSED struct ws_error *err)
{
	g_autoptr(GArray) held = g_array_new(false, false, sizeof(int64_t));
	struct store *store = ws->store;
	bool *dropped = context;

	/* A program may have a deleted file open, of which only a past row tells. */
	if (ws->pause >= 0)
		return 0;

	/* What a killed daemon left is told from new contents by closing its pool. */
	int rc = wants_sweep(store) ? content_new_pool(store) : 0;
	if (rc == 0)
		rc = thin(store);
	if (rc == 0)
		rc = find_held(store, held);
	if (rc == 0)
		rc = rows_drop_past(store, generation - 1, held);
	if (rc == 0)
		rc = store_set_setting(store, SWEEP, NULL);
	*dropped = true;
	return rc < 0 ? rc : store_set_number(store, TIDIED, time_now());
}

static int free_space(struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GArray) pools = NULL;
	bool dropped = false;
	int rc = ws_edit(ws, drop_past, &dropped, err);

	if (rc < 0 || !dropped)
		return rc;
	apply_expire(ws);

	scoped_fd lock = sweep_lock(&ws->places, err);
	rc = lock < 0 ? lock : sweep_plan(ws, &pools, err);
	return rc != 0 ? rc : sweep_pools(&ws->places, pools, err);
}

int history_tidy(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *trash = path_join(ws->dir, TRASH);

	if (ws_lock(ws, false, NULL) < 0)
		return 0;
	int rc = dirs_remove(trash);
	if (rc < 0 && !real_is_missing(rc))
		ws_fail(err, rc, "cannot remove '%s'", trash);
	else
		rc = is_due(ws) ? free_space(ws, err) : 0;
	ws_unlock(ws);
	return rc;
}

int tidy_let_go(struct store *store, int64_t generation)
{
	int64_t first = contents_ended_since(store, generation);
	g_autoptr(GArray) all = NULL;
	int rc = first <= 0 ? (int)first : checkpoints_read(store, &all);

	for (guint i = 0; rc == 0 && all && i < all->len; i++) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);

		if (checkpoint->generation >= first &&
		    (checkpoint->kind == CHECKPOINT_RUN || checkpoint->kind == CHECKPOINT_INSIDE))
			rc = checkpoint_remove(store, checkpoint->id);
	}
	return rc < 0 ? rc : store_set_setting(store, SWEEP, "");
}
