#include "open.h"
#include "output.h"
#include "style.h"
#include "unpin.h"

#include "history/sync.h"

static void print_synced(const struct ws_workspace *ws, const struct synced *synced)
{
	g_autofree char *path = style_path(ws, synced->path);

	if (synced->outcome == SYNC_MERGED)
		say("  merged    %s", path);
	else if (synced->outcome == SYNC_MARKED)
		say("  conflict  %s: it has markers now", path);
	else
		say("  conflict  %s: %s", path, synced->why);
}

static int report_sync(const struct ws_workspace *ws, const GArray *results)
{
	bool has[SYNC_STUCK + 1] = { 0 };

	say(results->len ? "Your newer edits, in the view:"
			 : "Nothing to sync: the workspace has your latest edits.");
	for (guint i = 0; i < results->len; i++) {
		const struct synced *synced = &g_array_index(results, struct synced, i);

		print_synced(ws, synced);
		has[synced->outcome] = true;
	}
	if (has[SYNC_MARKED])
		tell("cowfs: the view has conflict markers. Have the agent resolve them, or take "
		     "the sync back with 'cowfs undo'.");
	if (has[SYNC_STUCK])
		tell("cowfs: not every conflict can be merged. 'cowfs discard PATH' keeps your "
		     "side, 'cowfs apply --conflict=agent PATH' the sandbox's.");
	return has[SYNC_MARKED] || has[SYNC_STUCK] ? EXIT_FAILED : 0;
}

static int sync_view(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	g_autoptr(GArray) results = NULL;
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    history_sync(ws, &results, &err) < 0)
		return fail(&err);
	unpin_git(ws);
	return report_sync(ws, results);
}

const struct verb sync_verb = {
	.name = "sync",
	.summary = "Merge your newer edits into the files that the sandbox changed",
	.examples = "git pull && cowfs sync",
	.run = sync_view,
};
