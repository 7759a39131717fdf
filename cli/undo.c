/* cowfs undo: reverses the latest apply, discard, sync or rollback. */

#include "apply.h"

#define CONFLICTS_SHOWN 20

/* Prints the error, with the conflicting paths if there are any. Returns the exit code. */
static int refuse(const struct ws_workspace *ws, const GPtrArray *conflicts,
		  const struct ws_error *err)
{
	if (!conflicts || !conflicts->len)
		return fail(err);
	tell("cowfs: %s", err->message);
	tell_paths(ws, conflicts, CONFLICTS_SHOWN, "");
	tell("%s", err->hint);
	return EXIT_FAILED;
}

static void report_undo(const struct ws_workspace *ws, const struct ws_undo_result *result)
{
	if (!result->what) {
		say("Nothing to undo in the last %d days.", UNDO_DAYS);
	} else if (!result->checkpoint) { /* only an undone apply has none */
		say("Undid the apply%s.",
		    result->applied.changes ? "; its changes are pending again" : "");
		print_apply_report(ws, &result->applied);
	} else {
		say("Undid the %s.", result->what);
		print_effects(ws, &result->effects);
	}
	if (result->left_git)
		say("The sandbox's git state has changed since, and stays. For the earlier one: "
		    "'cowfs rollback%s %" G_GINT64_FORMAT " .git'.",
		    workspace_option(), result->checkpoint);
}

static int undo(const struct args *args)
{
	const struct progress progress = progress_on_terminal();
	scoped(ws_workspace) ws = NULL;
	__attribute__((cleanup(ws_undo_result_clear))) struct ws_undo_result result = { 0 };
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0)
		return fail(&err);
	int rc = ws_undo(ws, &progress, &result, &err);
	progress_end();
	for (guint i = 0; i < result.warnings->len; i++)
		tell("cowfs: %s", (char *)result.warnings->pdata[i]);
	if (rc < 0)
		return refuse(ws, result.conflicts, &err);
	report_undo(ws, &result);
	ws_close_and_gc(g_steal_pointer(&ws));
	return 0;
}

const struct verb undo_verb = {
	.name = "undo",
	.summary = "Reverse the latest apply, discard, sync or rollback",
	.examples = "cowfs undo",
	.run = undo,
};
