/*
 * Queues the changes of the view that watchers inside are to hear of. One thread takes them when
 * they are due, and raises their events. Changes of one path that wait together become one.
 */

#include "events.h"

#include "base/path.h"

/* A change waits this long, by which time an editor's temporary files have come and gone. */
#define GATHER_US 30000
#define PATHS_MAX 16384

/* Browsers and the like write in dot directories all the time, so those get a smaller share. */
#define DOT_GATHER_US 250000
#define DOT_PATHS_MAX 128

#define REST_US G_USEC_PER_SEC

/* As the since of a rescan: only tell of the directory itself. */
#define NEVER INT64_MAX

struct waiting {
	struct view_change change;
	int64_t due;
	bool is_last; /* the events for what was in the old directory have been raised */
};

struct queue {
	GQueue order;
	GHashTable *by_path;
};

/* Past paths_max, a change becomes a rescan. There are no more of those than directory nodes. */
struct lane {
	struct queue changes, rescans;
	int64_t gather;
	guint paths_max;
};

static struct {
	const struct view_setup *setup;
	struct overlay *overlay;

	pthread_mutex_t lock; /* guards the rest; taken after the overlay's */
	pthread_cond_t changed;
	struct lane main, dot;
	int64_t rest_until;
	bool is_paused, is_busy;
} events = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
	.main = { .gather = GATHER_US, .paths_max = PATHS_MAX },
	.dot = { .gather = DOT_GATHER_US, .paths_max = DOT_PATHS_MAX },
};

static void waiting_free(struct waiting *waiting)
{
	g_free(waiting->change.path);
	g_free(waiting);
}
DEFINE_SCOPED(waiting, waiting_free)

void events_prepare(const struct view_setup *setup)
{
	struct queue *queues[] = { &events.main.changes, &events.main.rescans, &events.dot.changes,
				   &events.dot.rescans };

	events.setup = setup;
	for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
		queues[i]->by_path = g_hash_table_new(g_str_hash, g_str_equal);
}

static struct lane *lane_of(const char *path)
{
	return !path_within(path, events.setup->project) && strstr(path, "/.") ? &events.dot
									       : &events.main;
}

/* Whether the change says no more than that its old node has lost the name. */
static bool is_detachment(const struct view_change *change)
{
	return !change->mask && !change->by_command;
}

/* The earlier change knows what had the name. */
static void merge(struct view_change *earlier, const struct view_change *later)
{
	/* A command's change is compared with the view as it is by then. */
	if (later->is_guess && earlier->by_command)
		return;
	if (is_detachment(earlier) && later->by_command)
		earlier->before = later->before;
	if (!earlier->old.node)
		earlier->old = later->old;
	earlier->dir = later->dir;
	if (!is_detachment(later))
		earlier->is_guess =
			later->is_guess && (earlier->is_guess || is_detachment(earlier));
	earlier->mask |= later->mask;
	earlier->since = MIN(earlier->since, later->since);
	earlier->by_command |= later->by_command;
}

static struct waiting *enqueue(struct lane *lane, const struct view_change *change)
{
	struct queue *queue = change->is_rescan ? &lane->rescans : &lane->changes;
	struct waiting *waiting = g_hash_table_lookup(queue->by_path, change->path);

	assert(mutex_is_held(&events.lock));
	if (waiting) {
		merge(&waiting->change, change);
		return waiting;
	}
	waiting = g_new(struct waiting, 1);
	*waiting = (struct waiting){ *change, .due = g_get_monotonic_time() + lane->gather };
	waiting->change.path = g_strdup(change->path);
	g_hash_table_insert(queue->by_path, waiting->change.path, waiting);
	g_queue_push_tail(&queue->order, waiting);
	if (queue->order.length == 1)
		pthread_cond_broadcast(&events.changed);
	return waiting;
}

static bool is_full(const struct lane *lane)
{
	return lane->changes.order.length >= lane->paths_max;
}

void events_add(const struct view_change *change)
{
	struct lane *lane = lane_of(change->path);
	HOLDING(&events.lock);

	/* A rescan starts only while there is room, and then adds all of its one directory. */
	if (!is_full(lane) || change->is_rescan || (change->is_guess && lane == &events.main) ||
	    g_hash_table_contains(lane->changes.by_path, change->path)) {
		enqueue(lane, change);
		return;
	}
	g_autofree char *parent = path_parent(change->path);

	enqueue(lane, &(struct view_change){ .path = parent,
					     .dir = change->dir,
					     .mask = IN_ATTRIB,
					     .since = lane == &events.main ? change->since : NEVER,
					     .by_command = change->by_command,
					     .is_rescan = true });
}

/* Takes the first change if it is due. Otherwise lowers *next to the time at which it will be. */
static struct waiting *take_due(struct queue *queue, int64_t *next)
{
	struct waiting *first = g_queue_peek_head(&queue->order);
	int64_t due = first ? MAX(first->due, events.rest_until) : NEVER;

	*next = MIN(*next, due);
	if (!first || events.is_paused || due > g_get_monotonic_time())
		return NULL;
	g_hash_table_remove(queue->by_path, first->change.path);
	return g_queue_pop_head(&queue->order);
}

/* Rescans go first, so that their guesses meet the changes that say more about the same names. */
static struct waiting *take_from(struct lane *lane, int64_t *next)
{
	const struct waiting *rescan = g_queue_peek_head(&lane->rescans.order);
	const struct waiting *change = g_queue_peek_head(&lane->changes.order);
	bool is_rescan_next =
		rescan && !is_full(lane) && (!change || rescan->due <= change->due + lane->gather);

	return take_due(is_rescan_next ? &lane->rescans : &lane->changes, next);
}

static struct waiting *await_change(void)
{
	HOLDING(&events.lock);

	events.is_busy = false;
	pthread_cond_broadcast(&events.changed);
	for (;;) {
		int64_t next = NEVER;
		struct waiting *waiting =
			take_from(&events.main, &next) ?: take_from(&events.dot, &next);

		if (waiting) {
			events.is_busy = true;
			return waiting;
		}
		if (next == NEVER || events.is_paused) {
			pthread_cond_wait(&events.changed, &events.lock);
			continue;
		}
		const struct timespec due = time_to_timespec(next * 1000);

		pthread_cond_clockwait(&events.changed, &events.lock, CLOCK_MONOTONIC, &due);
	}
}

/* A directory's watches end after they have heard of what was in it. */
static void remove_old_dir_later(const struct view_change *change)
{
	const struct view_change last = { .path = change->path,
					  .dir = change->dir,
					  .old = change->old,
					  .before = change->before,
					  .since = change->since };
	HOLDING(&events.lock);

	enqueue(lane_of(change->path), &last)->is_last = true;
}

static void raise_events(const struct waiting *waiting)
{
	const struct view_change *change = &waiting->change;
	/* A rescan misses a name that is gone and was never looked up, so watchers must list again.
	 */
	uint32_t mask =
		change->is_rescan ? change->mask : overlay_events_of(events.overlay, change);

	if (change->is_rescan && change->since != NEVER)
		overlay_rescan(events.overlay, change);
	if ((mask & IN_DELETE_SELF) && S_ISDIR(change->before.mode) && !waiting->is_last) {
		remove_old_dir_later(change);
		mask &= ~IN_DELETE_SELF;
	}
	if (!mask)
		return;
	/* A watcher reads the file at once, and must not get what the kernel had cached. */
	notifier_wait();
	event_calls_raise(change, mask);
}

static void *events_thread(G_GNUC_UNUSED void *context)
{
	for (;;) {
		scoped(waiting) waiting = await_change();

		raise_events(waiting);
	}
	return NULL;
}

int events_start(struct overlay *overlay, struct ws_error *err)
{
	events.overlay = overlay;
	int rc = event_calls_start(events.setup->mountpoint, overlay)
			 ?: thread_start(NULL, events_thread, NULL);

	return rc < 0 ? ws_fail(err, rc, "cannot start a thread") : 0;
}

static void await_idle(void)
{
	assert(mutex_is_held(&events.lock));
	while (events.is_busy)
		pthread_cond_wait(&events.changed, &events.lock);
}

void events_pause(void)
{
	HOLDING(&events.lock);

	events.is_paused = true;
	await_idle();
}

void events_rest(void)
{
	HOLDING(&events.lock);

	events.rest_until = g_get_monotonic_time() + REST_US;
	await_idle();
}

void events_resume(void)
{
	HOLDING(&events.lock);

	events.is_paused = false;
	events.rest_until = 0;
	pthread_cond_broadcast(&events.changed);
}
