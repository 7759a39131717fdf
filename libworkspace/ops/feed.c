#include "ops/feed.h"

#include "ops/history.h"
#include "ops/inside.h"
#include "ops/run.h"
#include "policy/masks.h"
#include "store/log.h"
#include "store/rewind.h"

/* Of each source, this many lines are shown in a period, and the rest are counted. */
#define PERIOD_US (5 * G_USEC_PER_SEC)
#define PERIOD_LINES 8

/* After a look at the changes, the feed rests this many times as long as that took. */
#define REST_FACTOR 10

/* Each has its own allowance, so that a flood of one kind hides no line of another. */
enum feed_source {
	FEED_NETWORK,
	FEED_REFUSALS,
	FEED_CHANGES,
	FEED_OTHER,
	FEED_SOURCES
};

struct feed {
	struct ws_workspace *ws;
	const struct ws_watch_callbacks *callbacks;
	int64_t version; /* of the store, at the latest update */
	int64_t event;   /* the latest that was read */

	int64_t since;    /* the generation of the latest checkpoint, or 0 */
	GHashTable *told; /* the paths that were shown since then, or that a verb has changed */
	bool is_look_due;
	int64_t next_look; /* monotonic, as is period_end */

	int64_t period_end;
	unsigned shown[FEED_SOURCES], folded;
};

/* Whether there is room for one more line. If not, it is counted. */
static bool take_line(struct feed *feed, enum feed_source source)
{
	bool has_room = feed->shown[source]++ < PERIOD_LINES;

	feed->folded += !has_room;
	return has_room;
}

static void end_period_when_due(struct feed *feed)
{
	if (g_get_monotonic_time() < feed->period_end)
		return;
	if (feed->folded)
		feed->callbacks->folded(feed->folded);
	feed->folded = 0;
	memset(feed->shown, 0, sizeof(feed->shown));
	feed->period_end = g_get_monotonic_time() + PERIOD_US;
}

/* Shows what is surprising in the view at a generation, or for 0 in the present one. */
static void show_changes(struct feed *feed, int64_t at, const char *command)
{
	const struct changes_query query = { .since = feed->since, .at = at, .quick = true };
	scoped(changes) changes = NULL;

	if (!feed->since || rows_same(feed->ws->store, feed->since, at ?: GENERATION_NOW) != 0 ||
	    changes_load(&changes, feed->ws, &query, NULL) != 0)
		return;

	scoped(surprises) surprises = surprises_find(changes, feed->told, command);
	for (int surprise = 0; surprise < SURPRISES; surprise++) {
		const GPtrArray *found = surprises->changes[surprise];
		g_autofree char *text =
			found->len ? surprise_describe(changes, surprise, found) : NULL;

		if (text && take_line(feed, FEED_CHANGES))
			feed->callbacks->changes(text);
		for (guint i = 0; i < found->len; i++) {
			const struct change *change = found->pdata[i];

			/* A directory would stand for all that is made in it later. */
			if (!S_ISDIR(change->new->mode))
				g_hash_table_add(feed->told, g_strdup(change->path));
		}
	}
}

/* The generation of the checkpoint that starts a run, or that one has made; or 0. */
static int64_t generation_of(const struct feed *feed, const struct event *event)
{
	scoped_checkpoint checkpoint = { 0 };

	if (event_is(event, "run") || event_is(event, "checkpoint"))
		checkpoint_get(feed->ws->store, event_number(event, "checkpoint"), &checkpoint);
	return checkpoint.generation;
}

/* What a verb has done to the view is no news. */
static void expect_effects(struct feed *feed, const struct event *event)
{
	struct ws_effects effects = { 0 };
	const struct policy *policy;

	if (ws_policy(feed->ws, &policy, NULL) == 0)
		effects_find(&effects, feed->ws->store, policy, event->generation);
	for (guint i = 0; effects.list && i < effects.list->len; i++)
		g_hash_table_add(feed->told,
				 g_strdup(g_array_index(effects.list, struct ws_effect, i).path));
	g_clear_pointer(&effects.list, g_array_unref);
}

static void show_event(struct feed *feed, const struct event *event)
{
	enum feed_source source = event_is(event, "network")   ? FEED_NETWORK
				  : event_is(event, "blocked") ? FEED_REFUSALS
							       : FEED_OTHER;
	const struct policy *policy;

	if (event_has_kind(event, "command") || event_is(event, "read") || !take_line(feed, source))
		return;
	if (source == FEED_REFUSALS && ws_policy(feed->ws, &policy, NULL) == 0) {
		g_autofree char *remedy = remedy_for(policy, event);
		g_autofree char *mask =
			remedy ? mask_option(policy, event_text(event, "path"), remedy) : NULL;
		g_autofree char *both =
			mask ? g_strconcat(mask, ", or with its secrets ", remedy, NULL) : NULL;

		if (remedy)
			json_object_set_new(event->detail, "remedy", text_to_json(both ?: remedy));
	}
	feed->callbacks->event(feed->ws, event);
}

static void follow_event(struct feed *feed, const struct event *event)
{
	int64_t generation = generation_of(feed, event);

	if (event->generation)
		expect_effects(feed, event);
	if (generation > feed->since) {
		show_changes(feed, generation,
			     event_has_kind(event, "command") ? event_words(event) : "");
		feed->since = generation;
		g_hash_table_remove_all(feed->told);
	}
	if (event_is(event, "run"))
		ws_forget_policy(feed->ws);
	show_event(feed, event);
	feed->event = event->id;
}

static void read_log(struct feed *feed)
{
	g_autoptr(GPtrArray) events = NULL;

	log_read_after(feed->ws->store, NULL, feed->event, &events);
	for (guint i = 0; events && i < events->len; i++)
		follow_event(feed, events->pdata[i]);
}

void feed_update(struct feed *feed)
{
	int64_t version = store_data_version(feed->ws->store);

	end_period_when_due(feed);
	if (version == feed->version && !feed->is_look_due)
		return;
	ws_lock_reading(feed->ws);
	read_log(feed);
	feed->version = version;

	int64_t start = g_get_monotonic_time();
	feed->is_look_due = start < feed->next_look;
	if (!feed->is_look_due) {
		show_changes(feed, 0, "");
		feed->next_look = start + (g_get_monotonic_time() - start) * REST_FACTOR;
	}
	ws_unlock_reading(feed->ws);
}

/* Skips the log so far. A run in progress is followed from the latest checkpoint. */
static void skip_events(struct feed *feed, const GPtrArray *events)
{
	bool is_running = is_mounted(feed->ws);
	guint first = events->len;

	while (is_running && !feed->since && first > 0)
		feed->since = generation_of(feed, events->pdata[--first]);
	for (guint i = first; i < events->len; i++)
		if (((const struct event *)events->pdata[i])->generation)
			expect_effects(feed, events->pdata[i]);
	if (events->len)
		feed->event = ((const struct event *)events->pdata[events->len - 1])->id;
}

int feed_open(struct feed **out, struct ws_workspace *ws,
	      const struct ws_watch_callbacks *callbacks, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(ws->store, NULL, &events);

	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the log");
	*out = g_new(struct feed, 1);
	**out = (struct feed){ ws, callbacks, .told = owning_table(NULL), .is_look_due = true };
	skip_events(*out, events);

	/* Each update takes this lock for itself, so gc may drop history between them. */
	ws_unlock_reading(ws);
	return 0;
}

void feed_free(struct feed *feed)
{
	g_hash_table_unref(feed->told);
	g_free(feed);
}
