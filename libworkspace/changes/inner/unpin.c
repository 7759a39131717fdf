#include "changes/inner/inner.h"

#include "base/path.h"
#include "changes/inner/branch.h"
#include "changes/inner/busy.h"
#include "changes/inner/created.h"
#include "changes/inner/own.h"
#include "changes/inner/reverts.h"
#include "session/edit.h"
#include "session/mount.h"
#include "tree/layer.h"

/* What of a git directory is no part of its pin. Each submodule has a pin of its own. */
static const char *const outlasting[] = { "hooks", "config", "config.worktree", "modules", NULL };

struct unpinning {
	const struct scan *scan;
	GHashTable *marks;
	bool mounted;
	GPtrArray *unpinned; /* git directories */
	GPtrArray *arrived;  /* struct gitdir, made inside and now real */
	GPtrArray *reverts;  /* struct touch */
	GPtrArray *tags;     /* names of those that go with the unpinned */
};

static bool layer_has_head(struct layer *layer, const char *dir)
{
	g_autofree char *path = path_join(dir, "HEAD");
	struct version head;

	return layer_view(layer, path, &head) == 0 && head.mode && head.node;
}

static int holds_refs(struct gitdir *gitdir, GHashTable *marks, struct ws_error *err)
{
	scoped_own_refs own = { 0 };
	scoped_head view = { 0 };
	scoped_head pinned = { 0 };
	scoped_head real = { 0 };
	int rc = own_refs(gitdir, marks, &own, err);

	if (rc < 0 || (rc = refs_head(gitdir, SIDE_VIEW, &view, err)) < 0 ||
	    (rc = refs_head(gitdir, SIDE_PINNED, &pinned, err)) < 0 ||
	    (rc = refs_head(gitdir, SIDE_REAL, &real, err)) < 0)
		return rc;
	if (own.commits->len || own.side_commits || own.stashes)
		return 1;
	/* A mere new name or switch of branch lasts while it hides no commit of the user's. */
	bool wandered = own.new_names || !view.id || g_strcmp0(view.ref, pinned.ref);

	return wandered && !g_strcmp0(pinned.id, real.id) && !g_strcmp0(pinned.ref, real.ref);
}

/* Returns 1 if the pin has to stay. */
static int holds_work(struct gitdir *gitdir, const struct unpinning *unpinning,
		      struct ws_error *err)
{
	g_autoptr(GPtrArray) staged = NULL;
	g_autofree char *mark = NULL;
	int rc = busy_in_gitdir(gitdir, unpinning->mounted);

	if (rc == 0 && refs_touched(gitdir))
		rc = holds_refs(gitdir, unpinning->marks, err);
	if (rc != 0 || (rc = own_staged(gitdir, &staged, &mark, err)) < 0 || !mark)
		return rc;
	return g_hash_table_contains(unpinning->marks, mark) ? own_outstanding(gitdir, staged, err)
							     : 1;
}

static void note_tags(struct unpinning *unpinning, struct gitdir *gitdir)
{
	scoped_own_refs own = { 0 };

	if (refs_touched(gitdir) && own_refs(gitdir, unpinning->marks, &own, NULL) >= 0)
		g_ptr_array_extend_and_steal(unpinning->tags, g_steal_pointer(&own.tags));
}

/* Work trees share their objects and refs, so they are unpinned together or not at all. */
static int choose_pinned(struct unpinning *unpinning, const GPtrArray *pinned, struct ws_error *err)
{
	g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);
	int failure = 0;

	for (guint i = 0; i < pinned->len; i++) {
		struct gitdir *gitdir = pinned->pdata[i];
		int rc = holds_work(gitdir, unpinning, err);

		if (rc == 0)
			rc = reverts_find(gitdir, unpinning->reverts, err);
		failure = rc < 0 ? rc : failure;
		if (rc != 0)
			g_hash_table_add(held, gitdir->repo->common_dir);
	}
	for (guint i = 0; i < pinned->len; i++) {
		char *dir = ((struct gitdir *)pinned->pdata[i])->repo->common_dir;

		if (!g_hash_table_add(held, dir))
			continue;
		g_ptr_array_add(unpinning->unpinned, dir);
		note_tags(unpinning, pinned->pdata[i]);
	}
	return failure;
}

static void choose_arrived(struct unpinning *unpinning, const GPtrArray *created)
{
	for (guint i = 0; g_hash_table_size(unpinning->marks) && i < created->len; i++) {
		struct gitdir *gitdir = created->pdata[i];
		scoped(git_repo) real = git_repo_find(gitdir->repo->top);
		g_autofree char *mark = NULL;

		if (real && !strcmp(real->top, gitdir->repo->top) &&
		    created_mark(gitdir, &mark, NULL) == 0 &&
		    g_hash_table_contains(unpinning->marks, mark) &&
		    !busy_in_gitdir(gitdir, unpinning->mounted))
			g_ptr_array_add(unpinning->arrived, gitdir);
	}
}

static bool any_pending(const struct scan *scan, const char *dir)
{
	g_autoptr(GPtrArray) touches = touches_below(scan, dir, "");

	for (guint i = 0; i < touches->len; i++) {
		const struct touch *touch = touches->pdata[i];

		if (touch->old.mode != touch->new.mode || touch_differs(scan, touch))
			return true;
	}
	return false;
}

/* In a bare repository, such as a test's fixture, each changed file is pending work. */
static void choose_plain(struct unpinning *unpinning, struct ws_workspace *ws,
			 const GPtrArray *dirs)
{
	for (guint i = 0; i < dirs->len; i++)
		if (gitdir_is_plain(ws, dirs->pdata[i]) &&
		    gitdir_is_pinned(unpinning->scan, dirs->pdata[i]) &&
		    !any_pending(unpinning->scan, dirs->pdata[i]))
			g_ptr_array_add(unpinning->unpinned, dirs->pdata[i]);
}

static int drop_pin(struct layer *layer, const char *dir)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = layer_names(layer, dir, &names);

	for (guint i = 0; rc >= 0 && i < names->len; i++) {
		g_autofree char *path = path_join(dir, names->pdata[i]);

		if (!g_strv_contains(outlasting, names->pdata[i]))
			rc = layer_follow(layer, path);
	}
	return rc;
}

/* Hooks that the sandbox wrote did not arrive, so they stay pending. */
static int drop_arrived(struct layer *layer, const struct gitdir *gitdir)
{
	g_autoptr(GPtrArray) hooks = touches_below(gitdir->scan, gitdir->repo->dir, "hooks");
	g_autofree char *entry = path_join(gitdir->repo->top, ".git");
	int rc = layer_follow(layer, entry);

	if (rc >= 0 && strcmp(entry, gitdir->repo->dir))
		return layer_follow(layer, gitdir->repo->dir);
	for (guint i = 0; rc >= 0 && i < hooks->len; i++) {
		const struct touch *hook = hooks->pdata[i];

		if (S_ISREG(hook->new.mode) && !g_str_has_suffix(hook->path, ".sample"))
			rc = layer_put(layer, hook->path, &hook->new);
	}
	return rc;
}

static int drop_chosen(struct ws_workspace *ws, int64_t generation G_GNUC_UNUSED, void *context,
		       struct ws_error *err G_GNUC_UNUSED)
{
	const struct unpinning *unpinning = context;
	scoped(layer) layer = layer_open(ws->store, unpinning->scan->policy);
	int rc = reverts_note(ws->store, unpinning->reverts);

	for (guint i = 0; rc >= 0 && i < unpinning->unpinned->len; i++)
		rc = drop_pin(layer, unpinning->unpinned->pdata[i]);
	for (guint i = 0; rc >= 0 && i < unpinning->arrived->len; i++)
		rc = drop_arrived(layer, unpinning->arrived->pdata[i]);
	return rc;
}

static char *tags_warning(const GPtrArray *tags)
{
	g_autofree char *names = inner_describe_tags(tags);

	return g_strdup_printf("dropped the sandbox's %s: tags are not applied; make yours outside",
			       names);
}

static int unpin_paused(struct ws_workspace *ws, const struct policy *policy, bool mounted,
			GPtrArray *warnings, struct ws_error *err)
{
	g_autoptr(GHashTable) marks = NULL;
	scoped(scan) scan = NULL;
	int rc = scan_layer(&scan, ws->store, policy, GENERATION_NOW, err);

	if (rc < 0 || (rc = own_load_marks(ws->store, &marks, err)) < 0)
		return rc;
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(ws, scan), created = created_list(ws, scan);
	g_autoptr(GPtrArray) unpinned = g_ptr_array_new(), arrived = g_ptr_array_new();
	g_autoptr(GPtrArray) reverts = g_ptr_array_new(), candidates = gitdir_candidates(ws->store);
	g_autoptr(GPtrArray) tags = g_ptr_array_new_with_free_func(g_free);
	struct unpinning unpinning = { scan, marks, mounted, unpinned, arrived, reverts, tags };

	/* A git directory that cannot be read stays pinned, and does not hold up the others. */
	int unread = choose_pinned(&unpinning, pinned, err);

	choose_arrived(&unpinning, created);
	choose_plain(&unpinning, ws, candidates);
	if (unpinned->len || arrived->len)
		rc = ws_edit(ws, drop_chosen, &unpinning, err);
	if (rc >= 0 && warnings && tags->len)
		g_ptr_array_add(warnings, tags_warning(tags));
	return rc < 0 ? rc : unread;
}

static bool any_in_layer(struct ws_workspace *ws, const struct policy *policy,
			 const GPtrArray *dirs)
{
	scoped(layer) layer = layer_open(ws->store, policy);

	for (guint i = 0; i < dirs->len; i++)
		if (layer_has_head(layer, dirs->pdata[i]))
			return true;
	return false;
}

int inner_unpin(struct ws_workspace *ws, GPtrArray *warnings, struct ws_error *err)
{
	scoped_activity activity = { 0 };
	const struct policy *policy;

	if (!ws->dir)
		return 0;
	branch_note(ws);
	g_autoptr(GPtrArray) dirs = gitdir_candidates(ws->store);

	if (!dirs->len)
		return 0;
	int rc = ws_policy(ws, &policy, err);

	if (rc < 0 || !any_in_layer(ws, policy, dirs) ||
	    (rc = ws_activity(ws, &activity, err)) < 0 || (rc = ws_pause(ws, err)) < 0)
		return rc;
	if (!activity.mountpoint || !busy_in_mount(activity.mountpoint))
		rc = unpin_paused(ws, policy, activity.mountpoint != NULL, warnings, err);
	int resumed = ws_resume(ws, rc < 0 ? NULL : err);

	return rc < 0 ? rc : resumed;
}

struct restoring {
	const struct scan *scan;
	const GPtrArray *paths;
};

static int restore_path(struct layer *layer, const struct scan *scan, const char *path)
{
	g_autoptr(GPtrArray) touches = touches_below(scan, path, "");
	bool was_created = touches->len && !((struct touch *)touches->pdata[0])->old.mode;
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < touches->len; i++) {
		const struct touch *touch = touches->pdata[i];
		const char *below = path_below(touch->path, path);
		g_autofree char *first = g_strndup(below, strcspn(below, "/"));

		if (!was_created && (!*below || g_strv_contains(outlasting, first)))
			continue;
		rc = layer_put(layer, touch->path, &touch->new);
		if (rc >= 0)
			rc = layer_set_base(layer, touch->path, &touch->old);
	}
	return rc;
}

static int restore_all(struct ws_workspace *ws, int64_t generation G_GNUC_UNUSED, void *context,
		       struct ws_error *err G_GNUC_UNUSED)
{
	const struct restoring *restoring = context;
	scoped(layer) layer = layer_open(ws->store, restoring->scan->policy);
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < restoring->paths->len; i++)
		if (!layer_has_head(layer, restoring->paths->pdata[i]))
			rc = restore_path(layer, restoring->scan, restoring->paths->pdata[i]);
	return rc;
}

int inner_restore(struct ws_workspace *ws, int64_t generation, const GPtrArray *paths,
		  struct ws_error *err)
{
	scoped(scan) scan = NULL;
	const struct policy *policy;

	int rc = ws_policy(ws, &policy, err);

	if (rc < 0 || (rc = scan_layer(&scan, ws->store, policy, generation, err)) < 0)
		return rc;
	return ws_edit(ws, restore_all, &(struct restoring){ scan, paths }, err);
}
