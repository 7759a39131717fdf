/*
 * Garbage collection: expires checkpoints by the rules of docs/history.md, and deletes the rows and
 * contents that nothing needs any more. Start reading at free_space().
 */

#include "apply/apply.h"
#include "ops/history.h"
#include "session/edit.h"
#include "session/registry.h"
#include "store/content.h"
#include "store/pack.h"
#include "store/rewind.h"

#include <assert.h>
#include <stdio.h>

#define LAST_GC_KEY "tidied" /* in the store: the time of the last gc */
#define GC_AFTER_GENERATIONS 100

/* How many of the latest runs keep their checkpoints: forever, and for UNDO_DAYS. */
#define RUNS_KEPT_ALWAYS 10
#define RUNS_KEPT_DENSELY 50

/* Each is 0 if there is none. All but the first are checkpoint numbers. */
struct expiry_limits {
	int64_t clean_start;         /* from find_clean_start() */
	int64_t old_run, sparse_run; /* the newest beyond RUNS_KEPT_ALWAYS and RUNS_KEPT_DENSELY */
	int64_t rollback_target;     /* where a rollback without operands would go */
};

/* The generation of the latest whole discard that is too old to undo, or 0. */
static int64_t find_clean_start(struct store *store)
{
	g_autoptr(GPtrArray) events = NULL;
	int64_t generation = log_read(store, "discard", &events);

	for (guint i = 0; generation >= 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (!event->undone && is_expired(event->time) && !event_value(event, "changes"))
			generation = event->generation;
	}
	return generation;
}

static int find_limits(struct store *store, struct expiry_limits *limits)
{
	*limits = (struct expiry_limits){
		.clean_start = find_clean_start(store),
		.old_run = checkpoint_beyond(store, CHECKPOINT_RUN, RUNS_KEPT_ALWAYS),
		.sparse_run = checkpoint_beyond(store, CHECKPOINT_RUN, RUNS_KEPT_DENSELY),
		.rollback_target = run_latest_counted(store),
	};
	int64_t lowest = MIN(MIN(limits->clean_start, limits->old_run),
			     MIN(limits->sparse_run, limits->rollback_target));

	return (int)MIN(lowest, 0);
}

static bool is_retained(const struct checkpoint *checkpoint, const struct expiry_limits *limits,
			bool is_first_of_day)
{
	if (checkpoint->generation < limits->clean_start)
		return false;
	if (checkpoint->kind == CHECKPOINT_USER)
		return true;
	if (checkpoint->kind != CHECKPOINT_RUN)
		return !is_expired(checkpoint->time);
	if (checkpoint->id > limits->old_run || checkpoint->id == limits->rollback_target)
		return true;
	return !is_expired(checkpoint->time) &&
	       (checkpoint->id > limits->sparse_run || is_first_of_day);
}

/* In a transaction: removes the checkpoints that are no longer retained. */
static int expire_by_age(struct store *store)
{
	g_autoptr(GArray) all = NULL;
	struct expiry_limits limits;
	int64_t day = 0; /* of the previous run */
	int rc = find_limits(store, &limits) ?: checkpoints_read(store, &all);

	for (guint i = 0; rc == 0 && i < all->len; i++) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);

		if (!is_retained(checkpoint, &limits, checkpoint->time / NS_PER_DAY != day))
			rc = checkpoint_remove(store, checkpoint->id);
		if (checkpoint->kind == CHECKPOINT_RUN)
			day = checkpoint->time / NS_PER_DAY;
	}
	return rc;
}

int gc_after_purge(struct store *store, int64_t generation)
{
	int64_t first = contents_ended_since(store, generation);
	g_autoptr(GArray) all = NULL;
	int rc = first <= 0 ? (int)first : checkpoints_read(store, &all);

	for (guint i = 0; rc == 0 && all && i < all->len; i++) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);

		if (checkpoint->generation >= first && checkpoint->kind != CHECKPOINT_USER &&
		    checkpoint->kind != CHECKPOINT_EDIT)
			rc = checkpoint_remove(store, checkpoint->id);
	}
	/* A last gc in 1970 makes the next one due. */
	return rc ?: store_set_number(store, LAST_GC_KEY, 1);
}

/* Gc is due after a day, after many generations, or with a pool pending; never while mounted. */
static bool is_due(struct ws_workspace *ws)
{
	struct store *store = ws->store;

	if (store_load_counters(store) < 0)
		return false;
	const struct counters *counters = store_counters(store);
	int64_t last_gc = store_number(store, LAST_GC_KEY) ?: counters->created;

	return (ABS(time_now() - last_gc) > NS_PER_DAY ||
		counters->generation - rows_horizon(store) > GC_AFTER_GENERATIONS ||
		prune_is_pending(ws)) &&
	       !is_mounted(ws);
}

/* Appends the generations that checkpoints name, and those that undoing the events would read. */
static int find_needed_generations(struct store *store, const GPtrArray *events, GArray *needed)
{
	g_autoptr(GArray) checkpoints = NULL;
	int rc = checkpoints_read(store, &checkpoints);

	for (guint i = 0; rc == 0 && i < checkpoints->len; i++)
		g_array_append_val(needed,
				   g_array_index(checkpoints, struct checkpoint, i).generation);
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		const json_t *commits = event_value(event, "commits");
		int64_t committed = json_integer_value(json_object_get(commits, "generation"));
		const int64_t read[] = { event->generation - 1, event->generation, committed };

		if (!event_flag(event, "purged"))
			g_array_append_vals(needed, read, G_N_ELEMENTS(read));
	}
	return rc;
}

/* The edit of a gc: expires checkpoints, and deletes the past rows that nothing needs. */
static int edit_expire(struct ws_workspace *ws, int64_t generation, void *events,
		       G_GNUC_UNUSED struct ws_error *err)
{
	g_autoptr(GArray) needed = g_array_new(false, false, sizeof(int64_t));
	struct store *store = ws->store;

	/* A run has just started. It may have a deleted file open, which only has a past row. */
	if (ws->pause >= 0)
		return 0;
	int rc = expire_by_age(store);
	if (rc == 0)
		rc = find_needed_generations(store, events, needed);
	if (rc == 0)
		rc = rows_drop_past(store, generation - 1, needed);
	return rc < 0 ? rc : store_set_number(store, LAST_GC_KEY, time_now());
}

/* Frees rows, undo data of old applies, contents and shelved /tmp directories, in that order. */
static int free_space(struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	g_autoptr(GArray) pools = NULL;

	assert(ws_holds_verb_lock(ws));
	int rc = undoable_events(ws->store, &events);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the log");
	rc = ws_edit(ws, edit_expire, events, err);
	if (rc < 0)
		return rc;
	apply_expire(ws);

	scoped_fd lock = prune_lock(&ws->places, err);
	rc = lock < 0 ? lock : prune_plan(ws, &pools, err);
	if (rc == 0)
		rc = prune_pools(&ws->places, pools, err);
	if (rc == 0)
		rc = shelf_prune(ws, events, err);

	/* VACUUM needs free space, so it goes last. If it fails, SQLite still reuses the pages. */
	rows_shrink(ws->store);
	return rc;
}

int gc_if_due(struct ws_workspace *ws, struct ws_error *err)
{
	if (ws_lock(ws, false, NULL) < 0)
		return 0;
	int rc = is_due(ws) ? free_space(ws, err) : 0;
	ws_unlock(ws);
	return rc;
}

static int gc_by_id(const char *id, struct ws_error *err)
{
	scoped(ws_workspace) ws = NULL;
	int rc = ws_open_id(&ws, id, err);

	if (rc != 0)
		return rc;
	pack_if_due(ws);
	return gc_if_due(ws, err);
}

/* If the child fails or is killed, gc is still due, and a later verb does it. */
static void gc_in_background(const char *id)
{
	fflush(NULL);
	if (fork() != 0)
		return;

	int nowhere = open("/dev/null", O_RDWR);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	closefrom(STDERR_FILENO + 1);
	if (setsid() >= 0 && chdir("/") == 0)
		gc_by_id(id, &(struct ws_error){ 0 });
	_exit(0);
}

void ws_close_and_gc(struct ws_workspace *ws)
{
	g_autofree char *id = g_strdup(ws->id);
	void (*notify)(const char *line) = ws->notify;
	bool has_work = ws->dir &&
			(rows_are_ending(ws->store) || is_due(ws) || store_pack_is_due(ws->store));
	bool takes_long = has_work && rows_are_many(ws->store);
	struct ws_error err = { 0 };
	int rc = 0;

	/* An SQLite connection must not cross a fork(), so gc opens the workspace again. */
	ws_close(ws);
	if (takes_long)
		gc_in_background(id);
	else if (has_work)
		rc = gc_by_id(id, &err);
	if (rc < 0 && rc != -ENOENT && notify)
		notify(err.message);
}
