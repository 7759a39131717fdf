#include "changes/timeline.h"

#include <signal.h>
#include <stdlib.h>

/* A run and the generations that it may have written, as in struct period. */
struct run_range {
	const struct event *event;
	int64_t from, to; /* from is 0 if it is not known */
	bool is_open;     /* it logged no end, so to is a guess */
	int64_t latest;   /* the generation of its latest prompt or command so far */
};

struct period *timeline_period(const struct timeline *timeline, guint index)
{
	return &g_array_index(timeline->periods, struct period, index);
}

guint timeline_position(const struct timeline *timeline, int64_t generation)
{
	guint low = 0, high = timeline->periods->len - 1;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (timeline_period(timeline, middle)->to < generation)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int compare_numbers(const void *a, const void *b)
{
	int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

	return (first > second) - (first < second);
}

int64_t timeline_generation(const struct timeline *timeline, int64_t checkpoint)
{
	G_STATIC_ASSERT(offsetof(struct checkpoint, id) == 0);
	guint index;

	if (!g_array_binary_search(timeline->checkpoints, &checkpoint, compare_numbers, &index))
		return checkpoint ? 0 : GENERATION_EMPTY;
	return g_array_index(timeline->checkpoints, struct checkpoint, index).generation;
}

bool edit_is_whole(const struct event *edit)
{
	if (event_is(edit, "rollback"))
		return !json_array_size(event_value(edit, "paths"));
	return event_is(edit, "discard") && !event_value(edit, "changes");
}

/* The generation of the event's checkpoint, or 0. */
static int64_t generation_of(const struct timeline *timeline, const struct event *event)
{
	int64_t number = event_number(event, "checkpoint");

	return number ? timeline_generation(timeline, number) : 0;
}

static struct run_range range_of(const struct timeline *timeline, const struct event *run)
{
	const json_t *data = event_value(run, "data");
	int64_t from = json_integer_value(json_object_get(data, "from"));
	int64_t to = json_integer_value(json_object_get(data, "to"));
	pid_t pid = (pid_t)json_integer_value(json_object_get(data, "pid"));
	bool is_running = pid > 0 && kill(pid, 0) == 0;

	from = from ?: generation_of(timeline, run);
	return (struct run_range){ run, from, to ?: GENERATION_NOW, !to && !is_running, from };
}

static struct run_range *run_at(const GArray *runs, guint index)
{
	return &g_array_index(runs, struct run_range, index);
}

/* The index of the run that made a checkpoint, or -1. If the event names none, it is the last. */
static int run_of(const GArray *runs, const struct event *event)
{
	int64_t id = event_number(event, "run");

	if (!event_is(event, "checkpoint") || !event_flag(event, "inside"))
		return -1;
	for (guint i = runs->len; i-- > 0;)
		if (id ? run_at(runs, i)->event->id == id : run_at(runs, i)->event->id < event->id)
			return (int)i;
	return -1;
}

/* A run that logged no end lasts until the first start of another after its last checkpoint. */
static GArray *find_runs(const struct timeline *timeline)
{
	GArray *runs = g_array_new(false, false, sizeof(struct run_range));
	g_autoptr(GArray) open = g_array_new(false, false, sizeof(int));
	int64_t latest = GENERATION_EMPTY;

	for (guint i = 0; i < timeline->events->len; i++) {
		const struct event *event = timeline->events->pdata[i];
		int run = run_of(runs, event);

		latest = MAX(latest, generation_of(timeline, event));
		if (event_is(event, "run")) {
			struct run_range added = range_of(timeline, event);

			latest = MAX(latest, added.from);
			for (guint k = 0; k < open->len; k++)
				run_at(runs, g_array_index(open, int, k))->to = latest;
			g_array_set_size(open, 0);
			g_array_append_val(runs, added);
			run = (int)runs->len - 1;
		}
		if (run >= 0 && run_at(runs, run)->is_open) {
			run_at(runs, run)->to = GENERATION_NOW;
			g_array_append_val(open, run);
		}
	}
	return runs;
}

static void period_clear(void *period)
{
	g_array_unref(((struct period *)period)->authors);
}

/* A period ends at each checkpoint, and on both sides of each run and edit. */
static GArray *divide(const struct timeline *timeline, const GArray *runs)
{
	GArray *periods = owning_array(sizeof(struct period), period_clear);
	g_autoptr(GArray) ends = g_array_new(false, false, sizeof(int64_t));
	int64_t from = GENERATION_EMPTY;

	g_array_append_vals(ends, &(int64_t){ GENERATION_NOW }, 1);
	for (guint i = 0; i < timeline->checkpoints->len; i++)
		g_array_append_val(
			ends,
			g_array_index(timeline->checkpoints, struct checkpoint, i).generation);
	for (guint i = 0; i < runs->len; i++) {
		g_array_append_val(ends, run_at(runs, i)->from);
		g_array_append_val(ends, run_at(runs, i)->to);
	}
	for (guint i = 0; i < timeline->events->len; i++) {
		const struct event *event = timeline->events->pdata[i];
		const int64_t sides[] = { event->generation - 1, event->generation };

		g_array_append_vals(ends, sides, G_N_ELEMENTS(sides));
	}
	g_array_sort(ends, compare_numbers);
	for (guint i = 0; i < ends->len; i++) {
		struct period period = { .from = from, .to = g_array_index(ends, int64_t, i) };

		if (period.to <= from)
			continue;
		period.authors = g_array_new(false, false, sizeof(struct author));
		g_array_append_val(periods, period);
		from = period.to;
	}
	return periods;
}

/* The period that starts at generation from, if it ends by to; else NULL. */
static struct period *period_after(const struct timeline *timeline, int64_t from, int64_t to)
{
	struct period *period = timeline_period(timeline, timeline_position(timeline, from + 1));

	return from < to && period->to <= to ? period : NULL;
}

/* Checkpoints are numbered in order, so a missing number shows where one has expired. */
static void mark_expired(const struct timeline *timeline)
{
	struct checkpoint before = { .generation = GENERATION_EMPTY };

	for (guint i = 0; i < timeline->checkpoints->len; i++) {
		struct checkpoint next = g_array_index(timeline->checkpoints, struct checkpoint, i);
		struct period *period;

		for (int64_t at = before.generation;
		     (period = period_after(timeline, at, next.generation)); at = period->to)
			period->lacks_checkpoint = next.id != before.id + 1;
		before = next;
	}
}

static void add_run(const struct timeline *timeline, const struct run_range *run)
{
	const struct author author = { .run = run->event };
	struct period *period;

	for (int64_t at = run->from; at && (period = period_after(timeline, at, run->to));
	     at = period->to)
		if (!period->edit)
			g_array_append_val(period->authors, author);
}

static struct author *author_in(const struct period *period, const struct run_range *run)
{
	for (guint i = 0; i < period->authors->len; i++)
		if (g_array_index(period->authors, struct author, i).run == run->event)
			return &g_array_index(period->authors, struct author, i);
	return NULL;
}

/* A prompt names what its run writes afterwards, until a later prompt replaces it. */
static void add_prompt(const struct timeline *timeline, const struct run_range *run,
		       const struct event *prompt, int64_t generation)
{
	struct period *period;

	for (int64_t at = generation; (period = period_after(timeline, at, run->to));
	     at = period->to) {
		struct author *author = author_in(period, run);

		if (author && (event_has_kind(prompt, "prompt") || !author->prompt ||
			       !event_has_kind(author->prompt, "prompt")))
			author->prompt = prompt;
	}
}

/* A command names what its run wrote before, back to the previous one if that is still known. */
static void add_command(const struct timeline *timeline, const struct run_range *run,
			const struct event *command, int64_t generation)
{
	for (guint i = timeline_position(timeline, generation) + 1; i-- > 0;) {
		const struct period *period = timeline_period(timeline, i);
		struct author *author = author_in(period, run);

		if (period->from < run->latest || period->lacks_checkpoint)
			break;
		if (author)
			author->command = command;
	}
}

static void add_checkpoint(const struct timeline *timeline, const GArray *runs,
			   const struct event *event)
{
	int index = run_of(runs, event);
	int64_t generation = generation_of(timeline, event);

	if (index < 0 || !generation)
		return;

	struct run_range *run = run_at(runs, index);
	if (event_has_kind(event, "command"))
		add_command(timeline, run, event, generation);
	else
		add_prompt(timeline, run, event, generation);
	if (event_value(event, "kind"))
		run->latest = generation;
}

/* Of overlapping runs, one that was in a command is the likelier to have written. */
static void prefer_commands(struct period *period)
{
	bool has_command = false;

	period->is_uncertain = period->authors->len > 1;
	for (guint i = 0; i < period->authors->len; i++)
		has_command |= g_array_index(period->authors, struct author, i).command != NULL;
	for (guint i = period->authors->len; has_command && i-- > 0;)
		if (!g_array_index(period->authors, struct author, i).command)
			g_array_remove_index(period->authors, i);
}

int timeline_load(struct timeline **out, struct store *store)
{
	scoped(timeline) timeline = g_new0(struct timeline, 1);
	int rc = log_read(store, NULL, &timeline->events)
			 ?: checkpoints_read(store, &timeline->checkpoints);

	if (rc != 0)
		return rc;

	g_autoptr(GArray) runs = find_runs(timeline);
	timeline->periods = divide(timeline, runs);
	mark_expired(timeline);
	for (guint i = 0; i < timeline->events->len; i++) {
		const struct event *event = timeline->events->pdata[i];

		if (event->generation)
			timeline_period(timeline, timeline_position(timeline, event->generation))
				->edit = event;
	}
	for (guint i = 0; i < runs->len; i++)
		add_run(timeline, run_at(runs, i));
	for (guint i = 0; i < timeline->events->len; i++)
		add_checkpoint(timeline, runs, timeline->events->pdata[i]);
	for (guint i = 0; i < timeline->periods->len; i++)
		prefer_commands(timeline_period(timeline, i));
	*out = g_steal_pointer(&timeline);
	return 0;
}

void timeline_free(struct timeline *timeline)
{
	g_clear_pointer(&timeline->events, g_ptr_array_unref);
	g_clear_pointer(&timeline->checkpoints, g_array_unref);
	g_clear_pointer(&timeline->periods, g_array_unref);
	g_free(timeline);
}
