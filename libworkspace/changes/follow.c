#include "changes/follow.h"

#include "base/path.h"
#include "changes/changes.h"
#include "git/git.h"
#include "gitstate/unapplied.h"
#include "gitstate/unpin.h"
#include "session/daemon.h"
#include "session/edit.h"

#define BRANCH_SETTING "branch"
#define ON_BRANCH "ref: refs/heads/"

int starting_branch_load(struct ws_workspace *ws, char **branch, struct ws_error *err)
{
	int rc = store_setting(ws->store, BRANCH_SETTING, branch);

	return rc < 0 ? store_fail(ws->store, err, rc, "cannot read the workspace") : 0;
}

/* The real branch's name, or NULL. Reads HEAD itself: starting git would slow every run. */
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

/* Makes the current branch the starting branch, unless work from the saved one is pending. */
static void save_starting_branch(struct ws_workspace *ws)
{
	g_autofree char *saved = NULL;
	g_autofree char *current = current_branch(ws->project);

	if (starting_branch_load(ws, &saved, NULL) < 0)
		return;
	if (g_strcmp0(saved, current) && !(saved && work_is_pending(ws)))
		store_set_setting(ws->store, BRANCH_SETTING, current);
}

char *branch_describe_switch(struct ws_workspace *ws)
{
	g_autofree char *began = NULL;
	g_autofree char *current = current_branch(ws->project);

	if (!ws->dir || starting_branch_load(ws, &began, NULL) < 0 || !began ||
	    !g_strcmp0(began, current))
		return NULL;
	return current ? g_strdup_printf("from branch '%s' to '%s'", began, current)
		       : g_strdup_printf("away from branch '%s'", began);
}

/* Whether the real file is no longer the one that was pinned. */
static bool has_changed(const struct layer_diff *diff, const char *dir, const char *name)
{
	g_autofree char *path = path_join(dir, name);
	const struct diff_entry *entry = layer_diff_find(diff, path);
	struct file_info real;

	if (!entry)
		return false;
	return real_stat(path, &real) < 0 ? entry->old.mode != 0
					  : !fingerprint_matches(&entry->old.fingerprint, &real);
}

static bool heads_differ(const struct head *a, const struct head *b)
{
	return g_strcmp0(a->id, b->id) || g_strcmp0(a->ref, b->ref);
}

/* Returns 1 if the pin is out of date, and then sets *can_drop if it seems to hold no work. */
static int check_pin(struct gitdir *gitdir, bool *can_drop, struct ws_error *err)
{
	const struct git_repo *repo = gitdir->repo;
	g_autoptr(GPtrArray) staged = NULL;
	g_autofree char *mark = NULL;
	scoped_head view = { 0 };
	scoped_head pinned = { 0 };
	scoped_head real = { 0 };
	int rc = refs_head(gitdir, SIDE_PINNED, &pinned, err)
			 ?: refs_head(gitdir, SIDE_REAL, &real, err)
			 ?: refs_head(gitdir, SIDE_VIEW, &view, err);

	if (rc < 0)
		return rc;
	if (!heads_differ(&pinned, &real) && !has_changed(gitdir->diff, repo->dir, "index") &&
	    !has_changed(gitdir->diff, repo->dir, "FETCH_HEAD") &&
	    !has_changed(gitdir->diff, repo->common_dir, "packed-refs"))
		return 0;
	if (heads_differ(&view, &pinned))
		return 1;
	rc = unapplied_staged(gitdir, &staged, &mark, err);
	*can_drop |= rc == 0 && !mark;
	return rc < 0 ? rc : 1;
}

/* Returns FOLLOW_WAS_STALE if a pin is out of date. Unlike pins_drop(), it needs no pause. */
static int check_pins(struct ws_workspace *ws, bool *can_drop, struct ws_error *err)
{
	scoped(layer_diff) diff = NULL;
	const struct policy *policy;
	int outcome = FOLLOW_DONE;
	int rc = ws_policy(ws, &policy, err) ?: ws_flush(ws, err);

	*can_drop = false;
	if (rc >= 0)
		rc = layer_diff_load_scope(&diff, ws->store, policy, GENERATION_NOW,
					   gitdirs_scope(ws->store), err);
	if (rc < 0)
		return rc;
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(ws, diff);

	/* A git directory that cannot be read does not hold up the others. */
	for (guint i = 0; i < pinned->len; i++) {
		struct gitdir *gitdir = pinned->pdata[i];

		if (gitdir_has_head(diff, gitdir->repo->dir) &&
		    check_pin(gitdir, can_drop, NULL) != 0)
			outcome = FOLLOW_WAS_STALE;
	}
	return outcome;
}

int follow_git_during_run(struct ws_workspace *ws, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	bool can_drop;
	int rc = check_pins(ws, &can_drop, err);

	if (rc < 0 || !can_drop)
		return rc;
	rc = ws_activity(ws, &activity, err);
	if (rc < 0 || !activity.mountpoint)
		return rc;
	/* An apply, which holds the verb lock, moves the real HEAD too and drops the pin itself. */
	if (busy_in_mount(activity.mountpoint) || ws_lock(ws, false, NULL) < 0)
		return FOLLOW_BUSY;
	save_starting_branch(ws);
	rc = pins_drop(ws, true, NULL, err);
	ws_unlock(ws);
	return rc == -EBUSY ? FOLLOW_BUSY : rc < 0 ? rc : FOLLOW_WAS_STALE;
}

int follow_git(struct ws_workspace *ws, GPtrArray *warnings, struct ws_error *err)
{
	if (!ws->dir)
		return 0;
	save_starting_branch(ws);
	return pins_drop(ws, false, warnings, err);
}
