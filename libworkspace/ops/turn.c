/* Finds the prompt that 'rollback --turn' takes back. Its turn lasts until its run's next one. */

#include "changes/blame.h"
#include "ops/history.h"
#include "session/edit.h"
#include "store/rewind.h"

static bool is_in_turn(const struct period *period, const struct event *prompt)
{
	for (guint i = 0; i < period->authors->len; i++)
		if (g_array_index(period->authors, struct author, i).prompt == prompt)
			return true;
	return false;
}

/* The generation of the first checkpoint after a turn, or GENERATION_NOW; 0 if it has no period. */
static int64_t find_end(const struct timeline *timeline, const struct event *prompt)
{
	int64_t end = 0;

	for (guint i = 0; i < timeline->periods->len; i++)
		if (is_in_turn(timeline_period(timeline, i), prompt))
			end = timeline_period(timeline, i)->to;
	for (guint i = 0; end && i < timeline->checkpoints->len; i++)
		if (g_array_index(timeline->checkpoints, struct checkpoint, i).generation >= end)
			return g_array_index(timeline->checkpoints, struct checkpoint, i)
				.generation;
	return end ? GENERATION_NOW : 0;
}

/* The first period of a turn that has been found, or NULL. */
static const struct period *first_found(const struct blame *blame, const struct event *prompt)
{
	for (guint i = 0; i < blame->timeline->periods->len; i++)
		if (blame->found[i] && is_in_turn(timeline_period(blame->timeline, i), prompt))
			return timeline_period(blame->timeline, i);
	return NULL;
}

/* Looks at the listed changes of a turn, until it finds one that is still pending. */
static int blame_turn(struct ws_workspace *ws, const struct blame *blame,
		      const struct event *prompt, struct ws_error *err)
{
	const struct changes_query query = {
		.since = timeline_generation(blame->timeline, event_number(prompt, "checkpoint")),
		.at = find_end(blame->timeline, prompt),
		.quick = true,
	};
	scoped(changes) changes = NULL;

	if (!query.since || !query.at || rows_same(ws->store, query.since, query.at) == 1)
		return 0;
	int rc = changes_load(&changes, ws, &query, err);
	if (rc != 0)
		return rc;
	for (guint i = 0; rc == 0 && i < changes->list->len && !first_found(blame, prompt); i++) {
		const struct change *change = changes->list->pdata[i];

		if (!change->implied && !change_is_disposable(change))
			rc = blame_pending(blame, change->path, GENERATION_NOW);
	}
	return rc < 0 ? store_fail(ws->store, err, rc, "cannot read the layer") : 0;
}

/*
 * The checkpoint from which a turn's pending changes start. That is its prompt's, unless the user
 * went further back while the agent worked on: what they took back must not return.
 */
static int64_t find_start(const struct timeline *timeline, const struct event *prompt,
			  const struct period *first)
{
	int64_t start = event_number(prompt, "checkpoint");

	for (guint i = timeline_position(timeline, timeline_generation(timeline, start) + 1);
	     timeline_period(timeline, i) < first; i++) {
		const struct event *edit = timeline_period(timeline, i)->edit;

		if (edit && !edit->undone && edit_is_whole(edit))
			start = MIN(start, event_number(edit, "to"));
	}
	return start;
}

int turn_find_latest(struct ws_workspace *ws, struct checkpoint *start, char **prompt,
		     struct ws_error *err)
{
	scoped(blame) blame = NULL;
	int rc = ws_flush(ws, err) ?: blame_new(&blame, ws, err);

	for (guint i = rc == 0 ? blame->timeline->events->len : 0; rc == 0 && i-- > 0;) {
		const struct event *event = blame->timeline->events->pdata[i];

		if (!event_flag(event, "inside") || event_has_kind(event, "command"))
			continue;
		rc = blame_turn(ws, blame, event, err);

		const struct period *first = first_found(blame, event);
		if (rc == 0 && first) {
			g_autofree char *number = g_strdup_printf(
				"%" G_GINT64_FORMAT, find_start(blame->timeline, event, first));

			*prompt = g_strdup(event_words(event));
			return checkpoint_lookup(ws->store, number, start, err);
		}
	}
	return rc;
}
