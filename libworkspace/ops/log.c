/* Writes the events that undo can reverse, finds them again, and reads the log for people. */

#include "changes/blame.h"
#include "commit/commit.h"
#include "ops/confined.h"
#include "ops/run.h"
#include "session/edit.h"

int64_t record_edit(struct store *store, const char *verb, int64_t generation, json_t *detail)
{
	bool is_inside = json_is_true(json_object_get(detail, "inside"));
	int64_t number = checkpoint_insert(store, generation - 1,
					   is_inside ? CHECKPOINT_INSIDE : CHECKPOINT_EDIT, NULL);

	if (number < 0) {
		json_decref(detail);
		return number;
	}
	json_object_set_new(detail, "checkpoint", json_integer(number));

	int64_t event = log_add(store, verb, generation, detail);
	if (event < 0 || !is_inside)
		return event < 0 ? event : number;
	return checkpoint_set_event(store, number, event) ?: checkpoints_limit(store, CHECKPOINT_INSIDE) ?: number;
}

json_t *record_paths(const char *const *paths)
{
	json_t *array = json_array();

	for (; paths && *paths; paths++)
		json_array_append_new(array, text_to_json(*paths));
	return array;
}

bool is_expired(int64_t time)
{
	return time < time_now() - UNDO_DAYS * NS_PER_DAY;
}

static int compare_events(const void *a, const void *b)
{
	int64_t first = (*(struct event *const *)a)->id, second = (*(struct event *const *)b)->id;

	return (first > second) - (first < second);
}

int undoable_events(struct store *store, GPtrArray **out)
{
	static const char *const verbs[] = { "apply", "discard", "sync", "rollback" };
	g_autoptr(GPtrArray) all = NULL;
	/* A fork inherits its source's "apply" events, but must not undo them. */
	int64_t first = fork_point(store);

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
		GPtrArray *events = NULL;
		int rc = first < 0 ? (int)first : log_read_after(store, verbs[i], first, &events);

		if (rc < 0)
			return rc;
		if (all)
			g_ptr_array_extend_and_steal(all, events);
		else
			all = events;
	}
	for (guint i = all->len; i-- > 0;) {
		const struct event *event = all->pdata[i];

		if (event->undone || is_expired(event->time) || event_flag(event, "passed") ||
		    event_flag(event, "inside"))
			g_ptr_array_remove_index_fast(all, i);
	}
	g_ptr_array_sort(all, compare_events);
	*out = g_steal_pointer(&all);
	return 0;
}

/* Removes the key "checkpoint" if that checkpoint has expired. */
static void hide_expired_checkpoint(struct store *store, const struct event *event)
{
	int64_t number = event_number(event, "checkpoint");
	scoped_checkpoint checkpoint = { 0 };

	if (number && checkpoint_get(store, number, &checkpoint) == 0)
		json_object_del(event->detail, "checkpoint");
}

/* Adds the key "remedy" to a "blocked" event: what the user can type to allow the access. */
static void add_remedy(struct ws_workspace *ws, const struct event *event)
{
	const struct policy *policy;

	if (strcmp(event->type, "blocked") != 0 || ws_policy(ws, &policy, NULL) < 0)
		return;

	g_autofree char *remedy = remedy_for(policy, event);
	if (remedy)
		json_object_set_new(event->detail, "remedy", json_string(remedy));
}

/* Reduces the stored "commits" of an apply or undo to the documented keys. */
static json_t *public_commits(const json_t *stored)
{
	scoped(commits) commits = NULL;
	json_t *array = json_array();

	if (commits_from_json(&commits, stored, NULL) < 0)
		return array;
	for (guint i = 0; i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];
		json_t *commit =
			json_pack("{so so ss?}", "repository", text_to_json(record->top), "ref",
				  text_to_json(record->ref ?: "HEAD"), "id", record->new_id);

		json_array_append_new(array, commit);
	}
	return array;
}

/* Leaves the events with the keys that the manual describes. */
static void make_public(struct ws_workspace *ws, GPtrArray *events)
{
	confined_filter_log(ws, events);
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		const json_t *commits = event_value(event, "commits");

		hide_expired_checkpoint(ws->store, event);
		add_remedy(ws, event);
		if (commits)
			json_object_set_new(event->detail, "commits", public_commits(commits));
		json_object_del(event->detail, "data");
	}
}

int ws_log(struct ws_workspace *ws, GPtrArray **events, struct ws_error *err)
{
	int rc = ws_flush(ws, err);

	if (rc < 0)
		return rc;
	rc = log_read(ws->store, NULL, events);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the log");
	make_public(ws, *events);
	return 0;
}

/* A renamed file's history goes on under the name that it came from. */
static int blame_with_old_name(const struct blame *blame, const struct layer_diff *diff,
			       const struct pathspec *spec)
{
	const struct diff_entry *entry = layer_diff_find(diff, spec->path);
	struct pathspec old = { .path = entry ? (char *)entry->came_from : NULL };

	return blame_all(blame, spec) ?: old.path ? blame_all(blame, &old) : 0;
}

/* rc is the result of the search. */
static int list_blamed(struct ws_workspace *ws, const struct blame *blame, int rc,
		       GPtrArray **events, struct ws_error *err)
{
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the layer");
	*events = blame_events(blame);
	make_public(ws, *events);
	return 0;
}

int ws_log_paths(struct ws_workspace *ws, const char *const *paths, GPtrArray **events,
		 struct ws_error *err)
{
	scoped(blame) blame = NULL;
	scoped(layer_diff) diff = NULL;
	int rc = ws_flush(ws, err) ?: blame_new(&blame, ws, err);

	if (rc == 0)
		rc = layer_diff_load_scope(&diff, ws->store, blame->policy, GENERATION_NOW,
					   diff_scope_new(), err);
	if (rc != 0)
		return rc;

	g_autoptr(GPtrArray) specs = pathspecs_resolve(diff, paths);
	for (guint i = 0; rc == 0 && i < specs->len; i++)
		rc = blame_with_old_name(blame, diff, specs->pdata[i]);
	return list_blamed(ws, blame, rc, events, err);
}

int ws_log_change(const struct changes *changes, const struct change *change, GPtrArray **events,
		  struct ws_error *err)
{
	scoped(blame) blame = NULL;
	int64_t generation = changes->diff->generation;
	int rc = blame_new(&blame, changes->ws, err);

	if (rc != 0)
		return rc;
	rc = blame_pending(blame, change->path, generation)
		     ?: blame_pending(blame, change->old_path, generation);
	return list_blamed(changes->ws, blame, rc, events, err);
}
