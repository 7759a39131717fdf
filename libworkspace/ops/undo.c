#include "undo.h"

#include "apply/lock.h"
#include "gitstate/gitstate.h"
#include "kept.h"
#include "record.h"
#include "session/edit.h"
#include "shelf.h"
#include "store/rewind.h"

struct undo {
	const struct event *event;
	const struct policy *policy;
	struct undo_report *report;
};

void undo_report_clear(struct undo_report *report)
{
	g_free(report->what);
	g_clear_pointer(&report->warnings, g_ptr_array_unref);
	apply_report_clear(&report->applied);
	effects_clear(&report->effects);
	g_clear_pointer(&report->reverted.conflicts, g_ptr_array_unref);
}

static int refuse_conflicts(const struct undo_report *report, struct ws_error *err)
{
	ws_refuse(err, EEXIST, "cannot undo the %s: later work changed the same files",
		  report->what);
	ws_hint(err,
		"Nothing was changed. 'cowfs rollback %" G_GINT64_FORMAT
		" [PATH...]' returns to the state before it, and saves the present one.",
		report->checkpoint);
	return -EEXIST;
}

static int take_back(struct ws_workspace *ws, const struct undo *undo, int64_t generation,
		     struct ws_error *err)
{
	int64_t undone = undo->event->generation;
	int rc = rows_same(ws->store, undone, generation - 1);

	if (rc != 0)
		return rc < 0 ? rc : rows_rewind(ws->store, undone - 1);
	rc = revert_edit(ws, undone, generation, &undo->report->reverted, err);
	return rc == -EEXIST ? refuse_conflicts(undo->report, err) : rc;
}

static int edit(struct ws_workspace *ws, int64_t generation, void *context, struct ws_error *err)
{
	const struct undo *undo = context;
	scoped(kept) kept = NULL;
	int rc = kept_note(&kept, ws->store, undo->policy);

	if (rc == 0)
		rc = take_back(ws, undo, generation, err);
	if (rc == 0)
		rc = kept_reinstate(kept, ws->store, undo->policy);
	if (rc == 0)
		rc = effects_find(&undo->report->effects, ws->store, undo->policy, generation);
	if (rc == 0)
		rc = log_mark_undone(ws->store, undo->event->id);
	if (rc < 0)
		return rc;

	int64_t id = log_add(ws->store, "undo", generation,
			     json_pack("{sI ss}", "undoes", (json_int_t)undo->event->id, "what",
				       undo->event->type));
	return (int)MIN(id, 0);
}

static int undo_edit(struct ws_workspace *ws, struct undo *undo, struct ws_error *err)
{
	int rc = ws_policy(ws, &undo->policy, err);

	if (rc == 0)
		rc = ws_flush(ws, err);
	if (rc < 0)
		return rc;

	/* A mere 'git status' since then is no later work. If its pin stays, the report says so. */
	if (rows_same(ws->store, undo->event->generation, GENERATION_NOW) == 0)
		gitstate_unpin(ws, undo->report->warnings, NULL);
	rc = ws_edit(ws, edit, undo, err);
	if (rc == 0)
		shelf_restore(ws, undo->event->generation);
	return rc;
}

/* Going on to an older event unasked would undo something that the user did not mean. */
static int pass_purge(struct store *store, const struct event *event, struct ws_error *err)
{
	int rc = log_extend(store, event->id, json_pack("{sb}", "passed", true));

	if (rc < 0)
		return store_fail(store, err, rc, "cannot write the log");
	ws_refuse(err, ENOENT, "cannot undo the latest discard: it was made with --purge");
	ws_hint(err, "Another 'cowfs undo' reverses what came before it.");
	return -ENOENT;
}

int history_undo(struct ws_workspace *ws, const struct progress *progress,
		 struct undo_report *report, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = apply_lock(ws, err);

	report->warnings = g_ptr_array_new_with_free_func(g_free);
	if (rc < 0)
		return rc;
	rc = undoable_events(ws->store, &events);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the log");
	if (!events->len)
		return 0;

	const struct event *event = events->pdata[events->len - 1];
	report->what = g_strdup(event->type);
	if (strcmp(event->type, "apply") == 0) {
		/* Under a later pin, the revived changes would seem to take back a commit. */
		gitstate_unpin(ws, report->warnings, NULL);
		return apply_undo(ws, event, progress, &report->applied, err);
	}
	apply_unlock(ws);
	if (event_flag(event, "purged"))
		return pass_purge(ws->store, event, err);
	report->checkpoint = event_number(event, "checkpoint");
	return undo_edit(ws, &(struct undo){ .event = event, .report = report }, err);
}
