/* cowfs sync: reports what was merged and rebased. Exits with 1 if a conflict remains. */

#include "output.h"

static void print_synced(const struct ws_workspace *ws, const struct ws_synced *synced)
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

/* Returns true if the commits could not be rebased. */
static bool print_rebased(const struct ws_workspace *ws, const struct rebased *rebased)
{
	g_autofree char *place = strcmp(rebased->top, ws_info(ws).project)
					 ? style_path(ws, rebased->top)
					 : g_strdup("the project");
	g_autofree char *moved = style_count(rebased->moved, "commit");
	g_autofree char *dropped = style_count(rebased->dropped, "commit");

	if (rebased->obstacle) {
		tell("cowfs: cannot move the sandbox's commits in %s: %s", place,
		     rebased->obstacle);
		if (rebased->command)
			tell("Run '%s' there in the sandbox, then sync again.", rebased->command);
		else
			tell("Sync again once that has changed.");
		return true;
	}
	if (rebased->moved)
		say("Moved %s in %s onto your HEAD.", moved, place);
	else
		say("The sandbox has your newest commits in %s.", place);
	if (rebased->dropped)
		say("Dropped %s whose changes you have already.", dropped);
	return false;
}

static int report_sync(const struct ws_workspace *ws, const struct ws_sync_result *result)
{
	const GArray *results = result->files, *trees = result->trees;
	bool has[SYNC_LEFT + 1] = { 0 }, commits_stay = false;

	for (guint i = 0; trees && i < trees->len; i++)
		commits_stay |= print_rebased(ws, &g_array_index(trees, struct rebased, i));
	if (results->len)
		say("Your newer edits, in the view:");
	else if (!trees || !trees->len)
		say(result->git_changed ? "The sandbox has your newest branches and tags."
					: "Nothing to sync: the workspace has your latest edits.");
	for (guint i = 0; i < results->len; i++) {
		const struct ws_synced *synced = &g_array_index(results, struct ws_synced, i);

		print_synced(ws, synced);
		has[synced->outcome] = true;
	}
	if (has[SYNC_DROPPED])
		say("To have the sandbox's back: 'cowfs rollback%s %" G_GINT64_FORMAT " PATH'.",
		    workspace_option(), result->checkpoint);
	if (has[SYNC_MARKED])
		tell("cowfs: the view has conflict markers. Have the agent resolve them, or take "
		     "the sync back with 'cowfs undo%s'.",
		     workspace_option());
	if (has[SYNC_STUCK])
		tell("cowfs: not every conflict can be merged. 'cowfs discard%s PATH' keeps your "
		     "side, 'cowfs apply%s --conflict=agent PATH' the sandbox's.",
		     workspace_option(), workspace_option());
	return commits_stay || has[SYNC_MARKED] || has[SYNC_STUCK] ? EXIT_FAILED : 0;
}

static int sync_view(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	__attribute__((cleanup(ws_sync_result_clear))) struct ws_sync_result result = { 0 };
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 || ws_sync(ws, &result, &err) < 0)
		return fail(&err);
	return report_sync(ws, &result);
}

const struct verb sync_verb = {
	.name = "sync",
	.summary = "Bring your newer edits and commits into the sandbox",
	.examples = "git pull && cowfs sync",
	.run = sync_view,
};
