#include "changes/follow.h"

#include "base/path.h"
#include "changes/changes.h"
#include "git/git.h"
#include "gitstate/unapplied.h"
#include "gitstate/unpin.h"
#include "session/edit.h"
#include "session/mount.h"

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

static void branch_note(struct ws_workspace *ws)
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

/* Sets *is_free if the pin is behind and seems to hold nothing. Returns 1 if it is behind. */
static int look_at(struct gitdir *gitdir, bool *is_free, struct ws_error *err)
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
	rc = own_staged(gitdir, &staged, &mark, err);
	*is_free |= rc == 0 && !mark;
	return rc < 0 ? rc : 1;
}

/* Needs no pause, so that programs are held up only when a pin is likely to go. */
static int look(struct ws_workspace *ws, bool *is_free, struct ws_error *err)
{
	scoped(layer_diff) diff = NULL;
	const struct policy *policy;
	int outcome = FOLLOW_DONE;
	int rc = ws_policy(ws, &policy, err) ?: ws_flush(ws, err);

	*is_free = false;
	if (rc < 0 || (rc = layer_diff_load(&diff, ws->store, policy, GENERATION_NOW, err)) < 0)
		return rc;
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(ws, diff);

	/* One that cannot be read does not hold up the others. */
	for (guint i = 0; i < pinned->len; i++) {
		struct gitdir *gitdir = pinned->pdata[i];

		if (gitdir_has_head(diff, gitdir->repo->dir) && look_at(gitdir, is_free, NULL) != 0)
			outcome = FOLLOW_HELD;
	}
	return outcome;
}

int gitstate_follow(struct ws_workspace *ws, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	bool is_free;
	int rc = look(ws, &is_free, err);

	if (rc < 0 || !is_free)
		return rc;
	rc = ws_activity(ws, &activity, err);
	if (rc < 0 || !activity.mountpoint)
		return rc;
	/* An apply moves the real HEAD too, and sees to the pin itself. */
	if (busy_in_mount(activity.mountpoint) || ws_lock(ws, false, NULL) < 0)
		return FOLLOW_BUSY;
	branch_note(ws);
	rc = pins_drop(ws, true, NULL, err);
	ws_unlock(ws);
	return rc == -EBUSY ? FOLLOW_BUSY : rc < 0 ? rc : FOLLOW_HELD;
}

int gitstate_unpin(struct ws_workspace *ws, GPtrArray *warnings, struct ws_error *err)
{
	if (!ws->dir)
		return 0;
	branch_note(ws);
	return pins_drop(ws, false, warnings, err);
}
