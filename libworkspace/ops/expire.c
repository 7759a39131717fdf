#include "expire.h"

#include "record.h"
#include "runs.h"
#include "store/content.h"

/* Counted from the latest run. */
#define RUNS_KEPT_FOR_GOOD 10
#define RUNS_KEPT_DENSELY 50

/* Each is a checkpoint's number or generation, or 0. */
struct limits {
	int64_t clean_start; /* the generation of a whole discard that is past undoing */
	int64_t old_run, sparse_run;
	int64_t rollback_target;
};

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

static int find_limits(struct store *store, struct limits *limits)
{
	*limits = (struct limits){
		.clean_start = find_clean_start(store),
		.old_run = checkpoint_beyond(store, CHECKPOINT_RUN, RUNS_KEPT_FOR_GOOD),
		.sparse_run = checkpoint_beyond(store, CHECKPOINT_RUN, RUNS_KEPT_DENSELY),
		.rollback_target = run_latest_counted(store),
	};
	int64_t lowest = MIN(MIN(limits->clean_start, limits->old_run),
			     MIN(limits->sparse_run, limits->rollback_target));

	return (int)MIN(lowest, 0);
}

static bool stays(const struct checkpoint *checkpoint, const struct limits *limits, bool opens_day)
{
	if (checkpoint->generation < limits->clean_start)
		return false;
	if (checkpoint->kind == CHECKPOINT_USER)
		return true;
	if (checkpoint->kind != CHECKPOINT_RUN)
		return !is_expired(checkpoint->time);
	if (checkpoint->id > limits->old_run || checkpoint->id == limits->rollback_target)
		return true;
	return !is_expired(checkpoint->time) && (checkpoint->id > limits->sparse_run || opens_day);
}

int expire_by_age(struct store *store)
{
	g_autoptr(GArray) all = NULL;
	struct limits limits;
	int64_t day = 0; /* of the latest run's start so far */
	int rc = find_limits(store, &limits) ?: checkpoints_read(store, &all);

	for (guint i = 0; rc == 0 && i < all->len; i++) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);

		if (!stays(checkpoint, &limits, checkpoint->time / NS_PER_DAY != day))
			rc = checkpoint_remove(store, checkpoint->id);
		if (checkpoint->kind == CHECKPOINT_RUN)
			day = checkpoint->time / NS_PER_DAY;
	}
	return rc;
}

int expire_for_purge(struct store *store, int64_t generation)
{
	int64_t first = contents_ended_since(store, generation);
	g_autoptr(GArray) all = NULL;

	if (first <= 0)
		return (int)first;
	int rc = checkpoints_read(store, &all);
	for (guint i = 0; rc == 0 && i < all->len; i++) {
		const struct checkpoint *checkpoint = &g_array_index(all, struct checkpoint, i);

		if (checkpoint->generation >= first && checkpoint->kind != CHECKPOINT_USER &&
		    checkpoint->kind != CHECKPOINT_EDIT)
			rc = checkpoint_remove(store, checkpoint->id);
	}
	return rc;
}
