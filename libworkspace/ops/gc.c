/*
 * Garbage collection: expires checkpoints by the rules of docs/history.md, and deletes the rows and
 * contents that nothing needs any more. It works beside running programs. Start reading at
 * free_space().
 */

#include "apply/apply.h"
#include "base/thread.h"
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
#define GC_AFTER_BYTES (INT64_C(4) * 1024 * 1024) /* of file versions that no checkpoint has */

/* How often a run's thread looks whether gc is due, apart from after the sandbox's checkpoints. */
#define POLL_NS (2 * NS_PER_SECOND)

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
	return rc ?: gc_make_due(store);
}

int gc_make_due(struct store *store)
{
	/* A last gc in 1970 makes the next one due. */
	return store_set_number(store, LAST_GC_KEY, 1);
}

int gc_note_unheld(struct store *store, int64_t from, int64_t to)
{
	int64_t size = rows_unheld_size(store, from, to);

	return size < GC_AFTER_BYTES ? (int)MIN(size, 0) : gc_make_due(store);
}

/* Gc is due after a day, after many generations, or with a pool pending; never beside readers. */
static bool is_due(struct ws_workspace *ws)
{
	struct store *store = ws->store;

	/* An unfinished apply needs a generation that no event holds yet. */
	if (apply_is_unfinished(&ws->places, ws->id) || store_load_counters(store) < 0)
		return false;
	const struct counters *counters = store_counters(store);
	int64_t last_gc = store_number(store, LAST_GC_KEY) ?: counters->created;

	/* An open file keeps its pool pending, for as long as the mount lasts. */
	return (ABS(time_now() - last_gc) > NS_PER_DAY ||
		counters->generation - rows_horizon(store) > GC_AFTER_GENERATIONS ||
		(prune_is_pending(ws) && !is_mounted(ws))) &&
	       !ws_has_readers(ws);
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

/*
 * Returns the latest frozen generation. The pause shows that the daemon has reloaded each edit up
 * to it, for which it reads past rows. A mounted layer is not frozen: each file would be copied.
 */
static int64_t find_horizon(struct ws_workspace *ws, bool *is_served, struct ws_error *err)
{
	int rc = ws_pause(ws, err);

	if (rc < 0)
		return rc;
	*is_served = ws->pause >= 0;
	int64_t horizon = *is_served ? store_load_counters(ws->store)
					       ?: store_counters(ws->store)->generation - 1
				     : ws_freeze(ws, err);
	if (horizon < 0 && *is_served)
		store_fail(ws->store, err, (int)horizon, "cannot read the layer");
	rc = ws_resume(ws, horizon < 0 ? NULL : err);
	return horizon >= 0 && rc < 0 ? rc : horizon;
}

/* In a transaction: deletes the past rows that nothing needs, and returns the undoable events. */
static int drop_rows(struct store *store, int64_t horizon, GPtrArray **events)
{
	g_autoptr(GArray) needed = g_array_new(false, false, sizeof(int64_t));
	int rc = undoable_events(store, events);

	if (rc == 0)
		rc = find_needed_generations(store, *events, needed);
	if (rc == 0)
		rc = rows_drop_past(store, horizon, needed);
	return rc < 0 ? rc : store_set_number(store, LAST_GC_KEY, time_now());
}

/* Expires checkpoints, and then drops rows. -EBUSY if a reader may still be using those. */
static int expire(struct ws_workspace *ws, int64_t horizon, GPtrArray **events)
{
	struct store *store = ws->store;
	int rc = store_begin(store) ?: expire_by_age(store) ?: store_commit(store, false);

	/* A reader that comes after this check finds nothing that leads to the dropped rows. */
	if (rc == 0 && ws_has_readers(ws))
		return -EBUSY;
	if (rc == 0)
		rc = store_begin(store) ?: drop_rows(store, horizon, events) ?: store_commit(store, true);
	if (rc < 0)
		store_abort(store);
	return rc;
}

/* Frees rows, undo data of old applies, contents and shelved /tmp directories, in that order. */
static int free_space(struct ws_workspace *ws, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	g_autoptr(GArray) pools = NULL;
	bool is_served = false;

	assert(ws_holds_verb_lock(ws));
	int64_t horizon = find_horizon(ws, &is_served, err);
	if (horizon < 0)
		return (int)horizon;

	/* After a power cut, an unsynced file falls back on its past rows. */
	int rc = is_served ? ws_fsync(ws, NULL, err) : 0;
	if (rc < 0)
		return rc;

	/* A file that is deleted during a fork's prune is safe only while its past row lasts. */
	scoped_fd lock = prune_lock(&ws->places, err);
	if (lock < 0)
		return lock;
	rc = expire(ws, horizon, &events);
	if (rc == -EBUSY)
		return 0;
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot expire the history");
	apply_expire(ws, time_now() - UNDO_DAYS * NS_PER_DAY);

	rc = prune_plan(ws, &pools, err);
	if (rc == 0)
		rc = prune_pools(&ws->places, pools, err);
	if (rc == 0)
		rc = shelf_prune(ws, events, err);

	/* VACUUM needs free space, so it goes last. It would hold up a daemon's commits. */
	if (!is_served)
		rows_shrink(ws->store);
	return rc;
}

int gc_if_due(struct ws_workspace *ws, struct ws_error *err)
{
	/* Look first, since a verb that finds the lock taken tells the user that it waits. */
	if (!is_due(ws) || ws_lock(ws, false, NULL) < 0)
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
	/* A confined handle leaves gc to its run's thread, since gc expires real files of applies.
	 */
	bool has_work = ws->dir && !ws_is_confined(ws) &&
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

struct gc_thread {
	pthread_t thread;
	const char *id;
	int64_t seen; /* the generation up to which ended rows have been looked at */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	bool is_wanted, is_busy, is_stopping;
};

/* Errors are left to the end of the run, when the work is still due. */
static void collect_in_run(struct gc_thread *gc)
{
	scoped(ws_workspace) ws = NULL;

	if (ws_open_id(&ws, gc->id, NULL) < 0)
		return;

	int64_t frozen = store_counters(ws->store)->generation - 1;
	if (frozen != gc->seen) {
		pack_if_due(ws);
		/* Copying a kept file out ends a generation too, but makes no checkpoint. */
		gc_note_unheld(ws->store, gc->seen, frozen);
		gc->seen = frozen;
	}
	gc_if_due(ws, &(struct ws_error){ 0 });
}

/* Ends a round, and waits for the next. Returns false if the thread is to stop. */
static bool await_round(struct gc_thread *gc)
{
	HOLDING(&gc->lock);
	struct timespec end = time_to_timespec(time_now() + POLL_NS);

	gc->is_busy = false;
	pthread_cond_broadcast(&gc->changed);
	while (!gc->is_wanted && !gc->is_stopping &&
	       pthread_cond_timedwait(&gc->changed, &gc->lock, &end) == 0)
		continue;
	gc->is_wanted = false;
	gc->is_busy = !gc->is_stopping;
	return gc->is_busy;
}

static void *gc_thread(void *gc)
{
	while (await_round(gc))
		collect_in_run(gc);
	return NULL;
}

int gc_thread_start(struct gc_thread **out, const struct ws_workspace *ws, int64_t generation,
		    struct ws_error *err)
{
	g_autofree struct gc_thread *gc = g_new(struct gc_thread, 1);

	*gc = (struct gc_thread){ .id = ws->id,
				  .seen = generation,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER };
	int rc = thread_start(&gc->thread, gc_thread, gc);
	if (rc < 0)
		return ws_fail(err, rc, "cannot start a thread");
	*out = g_steal_pointer(&gc);
	return 0;
}

void gc_thread_wake(struct gc_thread *gc)
{
	HOLDING(&gc->lock);

	gc->is_wanted = true;
	pthread_cond_broadcast(&gc->changed);
}

void gc_thread_wait(struct gc_thread *gc)
{
	HOLDING(&gc->lock);

	while (gc->is_wanted || gc->is_busy)
		pthread_cond_wait(&gc->changed, &gc->lock);
}

void gc_thread_stop(struct gc_thread *gc)
{
	mutex_lock(&gc->lock);
	gc->is_stopping = true;
	pthread_cond_broadcast(&gc->changed);
	mutex_unlock(&gc->lock);
	pthread_join(gc->thread, NULL);
	g_free(gc);
}
