/* The verb rollback: returns the layer, or some paths, to a checkpoint. Real files stay. */

#include "changes/database.h"
#include "changes/pathspec.h"
#include "changes/timeline.h"
#include "ops/confined.h"
#include "session/edit.h"
#include "store/rewind.h"

struct rollback {
	const struct policy *policy;
	const char *const *paths;
	const struct checkpoint *target;
	bool is_turn;
	struct ws_rollback_result *result;
};

void ws_rollback_result_clear(struct ws_rollback_result *result)
{
	g_clear_pointer(&result->effects.list, g_array_unref);
	g_free(result->label);
	g_free(result->command);
	g_free(result->prompt);
}

static bool covers_any(const struct pathspec *spec, const struct layer_diff *diff)
{
	for (guint i = 0; i < diff->entries->len; i++)
		if (pathspec_covers(spec, ((struct diff_entry *)diff->entries->pdata[i])->path))
			return true;
	return false;
}

/* Fails if spec matches nothing on disk or in either diff. An unchanged path is no error. */
static int check_known(const struct pathspec *spec, const struct layer_diff *earlier,
		       const struct layer_diff *present, struct ws_error *err)
{
	if (*spec->typed &&
	    (spec->exists || covers_any(spec, present) || covers_any(spec, earlier)))
		return 0;
	ws_refuse(err, ENOENT, "cannot roll back '%s': there is no such path, then or now",
		  spec->typed);
	ws_hint(err, "'cowfs status --since CHECKPOINT' lists what has changed.");
	return -ENOENT;
}

/* Restores the paths that match the operands and differ, and their databases' side files. */
static int roll_paths_back(struct store *store, const struct rollback *rollback, int64_t generation,
			   struct ws_error *err)
{
	scoped(layer_diff) earlier = NULL;
	scoped(layer_diff) present = NULL;
	int rc = layer_diff_load(&earlier, store, rollback->policy, rollback->target->generation,
				 err);

	if (rc == 0)
		rc = layer_diff_load(&present, store, rollback->policy, generation - 1, err);
	if (rc != 0)
		return rc;

	g_autoptr(GPtrArray) specs = pathspecs_resolve(present, rollback->paths);
	g_autoptr(GPtrArray) candidates = restore_candidates(earlier, present);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(layer) layer = layer_open(store, rollback->policy);

	for (guint i = 0; rc == 0 && i < specs->len; i++)
		rc = check_known(specs->pdata[i], earlier, present, err);
	for (guint i = 0; i < candidates->len; i++) {
		char *path = candidates->pdata[i];
		const struct layer_diff *diff = layer_diff_find(present, path) ? present : earlier;

		if (pathspecs_cover(specs, path) ||
		    pathspecs_cover(specs, database_path_for(diff, path)))
			g_ptr_array_add(paths, path);
	}
	if (rc == 0)
		rc = confined_check_paths(earlier, paths, err)
			     ?: confined_check_paths(present, paths, err);
	if (rc == 0)
		rc = restore_paths(layer, earlier, paths, err);
	return rc < 0 ? rc : remove_empty_parents(layer, present, earlier, paths);
}

/* Gives the paths that an earlier edit changed the state in which it left them. */
static int repeat_edit(struct store *store, const struct policy *policy, int64_t generation,
		       struct ws_error *err)
{
	scoped(layer_diff) before = NULL;
	scoped(layer_diff) after = NULL;
	int rc = layer_diff_load(&before, store, policy, generation - 1, err)
			 ?: layer_diff_load(&after, store, policy, generation, err);

	if (rc != 0)
		return rc;

	g_autoptr(GPtrArray) paths = restore_candidates(after, before);
	scoped(layer) layer = layer_open(store, policy);
	return restore_paths(layer, after, paths, err)
		       ?: remove_empty_parents(layer, before, after, paths);
}

/* Whether the user has, since the target, taken some paths back to a state from before it. */
static bool reaches_behind(const struct event *event, const struct checkpoint *target)
{
	return (event_is(event, "discard") || event_is(event, "rollback")) && !event->undone &&
	       event->generation > target->generation && !edit_is_whole(event) &&
	       event_number(event, "to") < target->id && !event_flag(event, "inside") &&
	       !event_flag(event, "purged") && !is_expired(event->time);
}

/* Taking back a turn must not bring back what the user has since dropped of earlier turns. */
static int repeat_users_edits(struct store *store, const struct rollback *rollback,
			      struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(store, NULL, &events);

	for (guint i = 0; rc == 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (reaches_behind(event, rollback->target))
			rc = repeat_edit(store, rollback->policy, event->generation, err);
	}
	return rc;
}

/* Counts the applies after the target that have not been undone. */
static int count_applies(struct store *store, const struct rollback *rollback)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read_after(store, "apply", fork_point(store), &events);

	for (guint i = 0; rc == 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];

		rollback->result->applies +=
			!event->undone && event->generation > rollback->target->generation;
	}
	return rc;
}

/* The edit of a rollback. It saves the state before as a checkpoint. */
static int edit_rollback(struct ws_workspace *ws, int64_t generation, void *context,
			 struct ws_error *err)
{
	const struct rollback *rollback = context;
	struct ws_rollback_result *result = rollback->result;
	scoped(kept) kept = NULL;
	int rc = kept_save(&kept, ws->store, rollback->policy);

	if (rc == 0)
		rc = *rollback->paths ? roll_paths_back(ws->store, rollback, generation, err)
				      : rows_rewind(ws->store, rollback->target->generation);
	if (rc == 0 && rollback->is_turn)
		rc = repeat_users_edits(ws->store, rollback, err);
	if (rc == 0)
		rc = kept_restore(kept, ws->store, rollback->policy);
	if (rc == 0)
		rc = confined_check_rollback(ws, rollback->target, generation, err);
	if (rc == 0)
		rc = effects_find(&result->effects, ws->store, rollback->policy, generation);
	if (rc == 0)
		rc = count_applies(ws->store, rollback);

	/* Log nothing if no row changed, or the next undo would have nothing to reverse. */
	if (rc == 0 && !result->effects.list->len)
		rc = rows_same(ws->store, generation - 1, generation);
	if (rc != 0)
		return MIN(rc, 0);

	json_t *detail = json_pack("{sI so}", "to", (json_int_t)result->target, "paths",
				   record_paths(rollback->paths));
	if (ws_is_confined(ws))
		json_object_update_new(detail, json_pack("{sb sI}", "inside", true, "run",
							 (json_int_t)ws->confined.event));
	result->saved = record_edit(ws->store, "rollback", generation, detail);
	return (int)MIN(result->saved, 0);
}

/* Finds the named checkpoint or the latest run's start. If there is no such run, target stays 0. */
static int find_target(struct ws_workspace *ws, const char *name, struct checkpoint *target,
		       char **command, struct ws_error *err)
{
	if (name)
		return confined_lookup(ws, name, target, err);
	if (ws_is_confined(ws)) {
		ws_refuse(err, EINVAL, "cannot roll back inside the sandbox without a checkpoint");
		ws_hint(err,
			"This run started at checkpoint %" G_GINT64_FORMAT
			"; 'cowfs log' shows the later ones.",
			ws->confined.checkpoint);
		return -EINVAL;
	}

	int rc = require_idle(ws, "roll the workspace's latest run back",
			      "End it first, or name a checkpoint: 'cowfs log' shows them.", err);
	if (rc == 0)
		rc = run_find_latest(ws, target, command, err);
	return MIN(rc, 0);
}

/* Does nothing if no target was found. */
static int roll_back_to(struct ws_workspace *ws, const struct checkpoint *target,
			const char *const *paths, struct ws_rollback_result *result,
			struct ws_error *err)
{
	if (!target->generation)
		return 0;

	int rc = confined_check_own(ws, target->id, err);
	if (rc < 0)
		return rc;
	result->found = true;
	result->target = target->id;
	result->label = g_strdup(target->label);
	if (!ws->dir)
		return 0;

	struct rollback rollback = { .paths = paths,
				     .target = target,
				     .is_turn = result->prompt != NULL,
				     .result = result };
	return ws_policy(ws, &rollback.policy, err) ?: ws_edit(ws, edit_rollback, &rollback, err);
}

int ws_rollback(struct ws_workspace *ws, const char *name, const char *const *paths,
		struct ws_rollback_result *result, struct ws_error *err)
{
	scoped_checkpoint target = { 0 };
	int rc = confined_check_operands(ws, paths, err) ?: confined_lock(ws, err) ?: find_target(ws, name, &target, &result->command, err);

	return rc < 0 ? rc : roll_back_to(ws, &target, paths, result, err);
}

int ws_rollback_turn(struct ws_workspace *ws, struct ws_rollback_result *result,
		     struct ws_error *err)
{
	scoped_checkpoint target = { 0 };
	int rc = confined_lock(ws, err) ?: turn_find_latest(ws, &target, &result->prompt, err);

	return rc < 0 ? rc : roll_back_to(ws, &target, (const char *const[]){ NULL }, result, err);
}
