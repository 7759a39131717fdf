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
	else if (synced->outcome == SYNC_DROPPED)
		say("  replaced  %s: yours is newer, so the sandbox's is dropped", path);
	else if (synced->outcome == SYNC_LEFT)
		say("  left      %s: the sandbox's is newer than yours", path);
	else
		say("  conflict  %s: %s", path, synced->why);
}

static int report_sync(const struct ws_workspace *ws, const GArray *results, int64_t checkpoint)
{
	bool has[SYNC_LEFT + 1] = { 0 };

	say(results->len ? "Your newer edits, in the view:"
			 : "Nothing to sync: the workspace has your latest edits.");
	for (guint i = 0; i < results->len; i++) {
		const struct synced *synced = &g_array_index(results, struct synced, i);

		print_synced(ws, synced);
		has[synced->outcome] = true;
	}
	if (has[SYNC_DROPPED])
		say("To have the sandbox's back: 'cowfs rollback%s %" G_GINT64_FORMAT " PATH'.",
		    workspace_option(), checkpoint);
	if (has[SYNC_MARKED])
		tell("cowfs: the view has conflict markers. Have the agent resolve them, or take "
		     "the sync back with 'cowfs undo%s'.",
		     workspace_option());
	if (has[SYNC_STUCK])
		tell("cowfs: not every conflict can be merged. 'cowfs discard%s PATH' keeps your "
		     "side, 'cowfs apply%s --conflict=agent PATH' the sandbox's.",
		     workspace_option(), workspace_option());
	return has[SYNC_MARKED] || has[SYNC_STUCK] ? EXIT_FAILED : 0;
}

static int sync_view(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	g_autoptr(GArray) results = NULL;
	int64_t checkpoint;
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    history_sync(ws, &results, &checkpoint, &err) < 0)
		return fail(&err);
	unpin_git(ws);
	return report_sync(ws, results, checkpoint);
}

const struct verb sync_verb = {
	.name = "sync",
	.summary = "Merge your newer edits into the files that the sandbox changed",
	.examples = "git pull && cowfs sync",
	.run = sync_view,
};
