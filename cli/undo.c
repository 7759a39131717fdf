#include "apply_report.h"
#include "gc.h"
#include "open.h"
#include "output.h"
#include "style.h"

#include "ops/undo.h"

#define CONFLICTS_SHOWN 20

static int refuse(const struct ws_workspace *ws, const GPtrArray *conflicts,
		  const struct ws_error *err)
{
	if (!conflicts || !conflicts->len)
		return fail(err);
	tell("cowfs: %s", err->message);
	for (guint i = 0; i < MIN(conflicts->len, CONFLICTS_SHOWN); i++) {
		g_autofree char *path = style_path(ws, conflicts->pdata[i]);

		tell("  %s", path);
	}
	if (conflicts->len > CONFLICTS_SHOWN)
		tell("  and %u more", conflicts->len - CONFLICTS_SHOWN);
	tell("%s", err->hint);
	return EXIT_FAILED;
}

static void report_undo(const struct ws_workspace *ws, const struct undo_report *report)
{
	if (!report->what) {
		say("Nothing to undo in the last %d days.", UNDO_DAYS);
	} else if (!report->checkpoint) {
		say("Undid the apply%s.",
		    report->applied.changes ? "; its changes are pending again" : "");
		print_apply_report(ws, &report->applied);
	} else {
		say("Undid the %s.", report->what);
		print_effects(ws, &report->effects);
	}
	if (report->reverted.left_git)
		say("The sandbox's git state has changed since, and stays. For the earlier one: "
		    "'cowfs rollback%s %" G_GINT64_FORMAT " .git'.",
		    workspace_option(), report->checkpoint);
}

static int undo(const struct args *args)
{
	const struct progress progress = progress_on_terminal();
	scoped(ws_workspace) ws = NULL;
	scoped_undo_report report = { 0 };
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);
	int rc = history_undo(ws, &progress, &report, &err);
	progress_end();
	for (guint i = 0; i < report.warnings->len; i++)
		tell("cowfs: %s", (char *)report.warnings->pdata[i]);
	if (rc < 0)
		return refuse(ws, report.reverted.conflicts, &err);
	report_undo(ws, &report);
	close_and_gc(g_steal_pointer(&ws));
	return 0;
}

const struct verb undo_verb = {
	.name = "undo",
	.summary = "Reverse the latest apply, discard, sync or rollback",
	.examples = "cowfs undo",
	.run = undo,
};
