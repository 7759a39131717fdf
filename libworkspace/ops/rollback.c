#include "changes/database.h"
#include "changes/pathspec.h"
#include "ops/history.h"
#include "session/edit.h"
#include "store/rewind.h"

struct rollback {
	const struct policy *policy;
	const char *const *paths;
	struct rollback_report *report;
};

void rollback_report_clear(struct rollback_report *report)
{
	checkpoint_clear(&report->target);
	effects_clear(&report->effects);
	g_free(report->command);
}

static bool covers_any(const struct pathspec *spec, const struct layer_diff *diff)
{
	for (guint i = 0; i < diff->entries->len; i++)
		if (pathspec_covers(spec, ((struct diff_entry *)diff->entries->pdata[i])->path))
			return true;
	return false;
}

/* A path that exists and has not changed is no error: there is just nothing to do. */
static int check_known(const struct pathspec *spec, const struct layer_diff *earlier,
		       const struct layer_diff *present, struct ws_error *err)
{
	struct file_info info;

	if (*spec->typed && (real_stat(spec->path, &info) == 0 || covers_any(spec, present) ||
			     covers_any(spec, earlier)))
		return 0;
	ws_refuse(err, ENOENT, "cannot roll back '%s': there is no such path, then or now",
		  spec->typed);
	ws_hint(err, "'cowfs status --since CHECKPOINT' lists what has changed.");
	return -ENOENT;
}

static bool is_covered(const GPtrArray *specs, const char *path)
{
	for (guint i = 0; i < specs->len; i++)
		if (pathspec_covers(specs->pdata[i], path))
			return true;
	return false;
}

static int restore_named(const struct rollback *rollback, const struct layer_diff *earlier,
			 const struct layer_diff *present, struct ws_error *err)
{
	g_autoptr(GPtrArray) specs = pathspecs_resolve(present, rollback->paths);
	g_autoptr(GPtrArray) candidates = restore_candidates(earlier, present);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	scoped(layer) layer = layer_open(present->store, rollback->policy);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < specs->len; i++)
		rc = check_known(specs->pdata[i], earlier, present, err);
	for (guint i = 0; i < candidates->len; i++) {
		char *path = candidates->pdata[i];
		const struct layer_diff *diff = layer_diff_find(present, path) ? present : earlier;

		if (is_covered(specs, path) || is_covered(specs, database_path_for(diff, path)))
			g_ptr_array_add(paths, path);
	}
	if (rc == 0)
		rc = restore_paths(layer, earlier, paths, err);
	return rc < 0 ? rc : prune_emptied(layer, present, earlier, paths);
}

static int roll_paths_back(struct store *store, const struct rollback *rollback, int64_t generation,
			   struct ws_error *err)
{
	scoped(layer_diff) earlier = NULL;
	scoped(layer_diff) present = NULL;
	int rc = layer_diff_load(&earlier, store, rollback->policy,
				 rollback->report->target.generation, err);

	if (rc == 0)
		rc = layer_diff_load(&present, store, rollback->policy, generation - 1, err);
	return rc != 0 ? rc : restore_named(rollback, earlier, present, err);
}

static int count_applies(struct store *store, struct rollback_report *report)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read_after(store, "apply", fork_point(store), &events);

	for (guint i = 0; rc == 0 && i < events->len; i++) {
		const struct event *event = events->pdata[i];

		report->applies += !event->undone && event->generation > report->target.generation;
	}
	return rc;
}

static int edit(struct ws_workspace *ws, int64_t generation, void *context, struct ws_error *err)
{
	const struct rollback *rollback = context;
	struct rollback_report *report = rollback->report;
	scoped(kept) kept = NULL;
	int rc = kept_note(&kept, ws->store, rollback->policy);

	if (rc == 0)
		rc = *rollback->paths ? roll_paths_back(ws->store, rollback, generation, err)
				      : rows_rewind(ws->store, report->target.generation);
	if (rc == 0)
		rc = kept_reinstate(kept, ws->store, rollback->policy);
	if (rc == 0)
		rc = effects_find(&report->effects, ws->store, rollback->policy, generation);
	if (rc == 0)
		rc = count_applies(ws->store, report);

	/* Undo must not stop at a step that did nothing. */
	if (rc == 0 && !report->effects.list->len)
		rc = rows_same(ws->store, generation - 1, generation);
	if (rc != 0)
		return MIN(rc, 0);
	report->saved = record_edit(ws->store, "rollback", generation,
				    json_pack("{sI so}", "to", (json_int_t)report->target.id,
					      "paths", record_paths(rollback->paths)));
	return (int)MIN(report->saved, 0);
}

static int find_default(struct ws_workspace *ws, struct rollback_report *report,
			struct ws_error *err)
{
	int rc = require_idle(ws, "roll the workspace's latest run back",
			      "End it first, or name a checkpoint: 'cowfs log' shows them.", err);

	return rc < 0 ? rc : run_find_latest(ws, &report->target, &report->command, err);
}

int history_rollback(struct ws_workspace *ws, const char *name, const char *const *paths,
		     struct rollback_report *report, struct ws_error *err)
{
	struct rollback rollback = { .paths = paths, .report = report };
	int rc = ws->dir ? ws_lock(ws, true, err) : 0;

	if (rc == 0)
		rc = name ? checkpoint_lookup(ws->store, name, &report->target, err)
			  : find_default(ws, report, err);
	if (rc < 0 || !ws->dir || !report->target.generation)
		return rc;
	rc = ws_policy(ws, &rollback.policy, err);
	return rc < 0 ? rc : ws_edit(ws, edit, &rollback, err);
}
