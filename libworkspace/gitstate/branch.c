#include "gitstate/branch.h"

#include "base/path.h"
#include "changes/git_work.h"
#include "git/git.h"

#define BRANCH_SETTING "branch"
#define ON_BRANCH "ref: refs/heads/"

int gitstate_starting_branch(struct ws_workspace *ws, char **branch, struct ws_error *err)
{
	int rc = store_setting(ws->store, BRANCH_SETTING, branch);

	return rc < 0 ? store_fail(ws->store, err, rc, "cannot read the workspace") : 0;
}

/* Read from the file, since this is on the way to every run. */
static char *current_branch(const char *project)
{
	scoped(git_repo) repo = git_repo_find(project);
	g_autofree char *path = repo ? path_join(repo->dir, "HEAD") : NULL;
	g_autofree char *head = NULL;

	if (!path || !g_file_get_contents(path, &head, NULL, NULL) ||
	    !g_str_has_prefix(head, ON_BRANCH) || g_str_has_prefix(head, ON_BRANCH "."))
		return NULL;
	return g_strdup(g_strchomp(head + strlen(ON_BRANCH)));
}

static bool work_is_pending(struct ws_workspace *ws)
{
	scoped(changes) changes = NULL;

	if (changes_load(&changes, ws, &(struct changes_query){ .quick = true }, NULL) < 0)
		return true;
	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (path_within(change->path, ws->project) && !change->implied &&
		    !(change->flags & (FLAG_IGNORED | FLAG_SCRATCH)))
			return true;
	}
	return false;
}

void branch_note(struct ws_workspace *ws)
{
	g_autofree char *noted = NULL;
	g_autofree char *current = current_branch(ws->project);

	if (gitstate_starting_branch(ws, &noted, NULL) < 0)
		return;
	if (g_strcmp0(noted, current) && !(noted && work_is_pending(ws)))
		store_set_setting(ws->store, BRANCH_SETTING, current);
}

char *branch_describe_switch(struct ws_workspace *ws)
{
	g_autofree char *began = NULL;
	g_autofree char *current = current_branch(ws->project);

	if (!ws->dir || gitstate_starting_branch(ws, &began, NULL) < 0 || !began ||
	    !g_strcmp0(began, current))
		return NULL;
	return current ? g_strdup_printf("from branch '%s' to '%s'", began, current)
		       : g_strdup_printf("away from branch '%s'", began);
}

static const char *state_after_switch(enum conflict conflict)
{
	switch (conflict) {
	case CONFLICT_LINES:
		return "the same lines differ";
	case CONFLICT_UNMERGEABLE:
	case CONFLICT_DELETED_EDITED:
		return "it differs";
	case CONFLICT_BOTH_ADDED:
	case CONFLICT_TARGET:
		return "it exists";
	case CONFLICT_EDITED_DELETED:
	case CONFLICT_MOVED_GONE:
	case CONFLICT_ORIGIN:
		return "it is missing";
	default:
		return NULL;
	}
}

const char *branch_describe_conflict(struct ws_workspace *ws, const char *path,
				     enum conflict conflict)
{
	const char *state = path_within(path, ws->project) ? state_after_switch(conflict) : NULL;
	g_autofree char *how = state ? branch_describe_switch(ws) : NULL;
	g_autofree char *why =
		how ? g_strdup_printf("you switched %s, and now %s", how, state) : NULL;

	return why ? g_intern_string(why) : conflict_describe(conflict);
}
