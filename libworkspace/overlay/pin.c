#include "internal.h"

/*
 * With the user's new HEAD and its own old index, the sandbox's next commit would delete the
 * user's new files. So the first write to a repository's state copies all of it into the layer.
 */

#define WORK_TREES "worktrees"

/* The user's git may replace a file between its lookup and its copy. */
#define COPY_TRIES 5

/* 'git commit -a' moves the branch a moment before it puts its index in place. */
#define LOCK_TRIES 50
#define LOCK_WAIT_US 2000

/*
 * These follow the refs, in this order. The user's git packs a ref before it removes the loose one,
 * and an index that is newer than HEAD only looks staged. HEAD marks the pin.
 */
static const char *const last_files[] = { "packed-refs", "index", "HEAD", NULL };

static const char *const state_dirs[] = {
	"refs", "logs", "reftable", "rebase-merge", "rebase-apply", "sequencer", NULL,
};

/* What the user's git may create later. */
static const char *const state_to_come[] = {
	"index",        "index.lock",   "HEAD.lock",        "packed-refs", "packed-refs.lock",
	"shallow",      "ORIG_HEAD",    "FETCH_HEAD",       "MERGE_HEAD",  "MERGE_MSG",
	"MERGE_MODE",   "AUTO_MERGE",   "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD",
	"SQUASH_MSG",   "BISECT_START", "BISECT_LOG",       "logs",        "rebase-merge",
	"rebase-apply", "sequencer",
};

static bool is_state_file(const char *name)
{
	static const char *const others[] = { "hooks",       "info",      "objects",
					      "lfs",         "gitdir",    "modules",
					      "description", "commondir", NULL };

	return !g_str_has_prefix(name, "config") && !g_strv_contains(others, name);
}

static bool has_real(const char *dir, const char *name, uint32_t type)
{
	g_autofree char *path = path_join(dir, name);
	struct file_info info;

	return real_stat(path, &info) == 0 && (info.mode & S_IFMT) == type;
}

/* Unlocks. */
static bool is_git_dir(struct node *node)
{
	g_autofree char *origin = node->dir->git ? NULL : g_strdup(node->dir->origin);

	if (origin) {
		overlay_unlock(node->overlay);
		bool found = has_real(origin, "HEAD", S_IFREG) &&
			     has_real(origin, "objects", S_IFDIR) &&
			     has_real(origin, "refs", S_IFDIR);
		overlay_lock(node->overlay);
		node->dir->git = found ? GIT_DIRECTORY : GIT_NONE;
	}
	return node->dir->git == GIT_DIRECTORY;
}

static bool is_pinned(const struct node *dir)
{
	const struct dentry *head = dentry_find(dir, "HEAD");

	return head && head->is_entry;
}

/* From now on the user's new names do not show in dir. */
static int make_opaque(struct node *dir)
{
	int rc = copy_up_metadata(dir);

	if (rc == 0)
		rc = copy_up_attrs(dir);
	if (rc < 0)
		return rc;

	g_autoptr(GPtrArray) dentries = dir_dentries(dir);
	for (guint i = 0; i < dentries->len; i++) {
		struct dentry *dentry = dentries->pdata[i];

		dentry->base = BASE_NONE;
		if (!dentry->is_entry)
			dentry_detach(dentry);
		else if (dentry->id == WHITEOUT)
			entry_clear(dentry);
	}
	dir->row->flags |= NODE_UPPER_DATA;
	node_set_origin(dir, NULL);
	save_node(dir);
	return 0;
}

enum place {
	IN_GIT_DIR, /* or in that of a linked work tree */
	IN_WORK_TREES,
	IN_STATE_DIR,
};

struct visit {
	struct node *dir; /* held */
	enum place place;
};

static int hide(struct node *dir, const char *name)
{
	struct dentry *dentry = dentry_find(dir, name);

	invalidate_name(dir, name);
	return dentry && dentry->is_entry ? entry_delete(dentry) : 0;
}

static int pin_file(struct node *dir, const char *name, struct node *node)
{
	bool is_real = !node->row;
	int rc = copy_up_metadata(node);

	/* The lock of a git that is running outside would never go away. */
	if (rc == 0 && is_real && g_str_has_suffix(name, ".lock"))
		return hide(dir, name);
	return rc == 0 && S_ISREG(node->mode) ? copy_up_data(node, ALL_BYTES) : rc;
}

static int try_name(const struct visit *visit, const char *name, GArray *visits)
{
	struct found found = { 0 };

	if (visit->place == IN_GIT_DIR && !is_state_file(name))
		return 0;
	int rc = resolve(visit->dir, name, -1, &found);
	if (rc < 0)
		return rc == -ENOENT || rc == HIDDEN ? 0 : rc;

	scoped(node) node = found.node;
	if (!node->dir)
		return pin_file(visit->dir, name, node);

	struct visit next = { node, visit->place == IN_WORK_TREES ? IN_GIT_DIR : IN_STATE_DIR };
	if (visit->place == IN_GIT_DIR && strcmp(name, WORK_TREES) == 0)
		next.place = IN_WORK_TREES;
	else if (visit->place == IN_GIT_DIR && !g_strv_contains(state_dirs, name))
		return 0;
	if (!node->dir->origin)
		return 0;
	node_hold(node);
	g_array_append_val(visits, next);
	/* Sealing its parent keeps only what is an entry by then. */
	return copy_up_metadata(node);
}

static int pin_name(const struct visit *visit, const char *name, GArray *visits)
{
	int rc = -ESTALE;

	for (int i = 0; rc == -ESTALE && i < COPY_TRIES; i++)
		rc = try_name(visit, name, visits);

	/* A file that went before it was copied must not show when the user makes it anew. */
	const struct dentry *dentry = dentry_find(visit->dir, name);
	struct node *node = dentry && dentry->is_entry ? dentry->node : NULL;

	if (rc == 0 && node && S_ISREG(node->mode) && node_is_following(node))
		return hide(visit->dir, name);
	return rc == -ESTALE ? 0 : rc;
}

static int keep_out_state(struct node *dir)
{
	int rc = copy_up_dir(dir);

	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(state_to_come); i++) {
		if (dentry_find(dir, state_to_come[i]))
			continue;
		struct dentry *dentry = dentry_get(dir, state_to_come[i]);

		dentry->base = BASE_PRINT;
		entry_clear(dentry);
	}
	return rc;
}

static int pin_names(const struct visit *visit, GArray *visits)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = dir_names(visit->dir, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++)
		if (visit->place != IN_GIT_DIR || !g_strv_contains(last_files, names->pdata[i]))
			rc = pin_name(visit, names->pdata[i], visits);
	return rc == 0 && visit->place == IN_STATE_DIR ? make_opaque(visit->dir) : rc;
}

/* Unlocks. */
static void await_index(struct node *dir)
{
	g_autofree char *origin = g_strdup(dir->dir->origin);

	overlay_unlock(dir->overlay);
	for (int i = 0; origin && i < LOCK_TRIES && has_real(origin, "index.lock", S_IFREG); i++)
		g_usleep(LOCK_WAIT_US);
	overlay_lock(dir->overlay);
}

static int pin_last_files(const struct visit *visit, GArray *visits)
{
	int rc = pin_name(visit, "packed-refs", visits);

	await_index(visit->dir);
	rc = rc ?: pin_name(visit, "index", visits) ?: keep_out_state(visit->dir);
	return rc ?: pin_name(visit, "HEAD", visits);
}

static int pin(struct node *dir)
{
	g_autoptr(GArray) visits = g_array_new(false, false, sizeof(struct visit));
	struct visit top = { node_hold(dir), IN_GIT_DIR };
	int rc = 0;

	save_pin(dir->overlay, dir->dir->origin);
	g_array_append_val(visits, top);
	for (guint i = 0; rc == 0 && i < visits->len; i++) {
		struct visit visit = g_array_index(visits, struct visit, i);

		rc = pin_names(&visit, visits);
	}
	for (guint i = visits->len; rc == 0 && i-- > 0;) {
		struct visit visit = g_array_index(visits, struct visit, i);

		if (visit.place == IN_GIT_DIR)
			rc = pin_last_files(&visit, visits);
	}
	for (guint i = 0; i < visits->len; i++)
		node_release(g_array_index(visits, struct visit, i).dir);
	return rc;
}

static int pin_once(struct node *dir)
{
	node_wait(dir);
	if (is_pinned(dir) || !dir->dir->origin)
		return 0;
	node_set_busy(dir, true);
	int rc = pin(dir);
	node_set_busy(dir, false);
	return rc;
}

static void tell_observer(const struct overlay *overlay, bool outside)
{
	if (overlay->observer.git_ran)
		overlay->observer.git_ran(outside);
}

/* Whatever git does to HEAD, its branch or the index, it takes a lock beside them. */
void pin_note_outside(const struct node *dir)
{
	if (is_pinned(dir) || (dir->busy && dir->dir->git == GIT_DIRECTORY))
		tell_observer(dir->overlay, true);
}

static int64_t own_size(const struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);

	return dentry && dentry->node && dentry->node->row ? dentry->node->row->size : 0;
}

/*
 * A refresh rewrites only the stat data. Staging also adds or removes entries, or cuts trees out
 * of the cache tree, so the new index has another size.
 */
static bool is_index_refresh(const struct node *git_dir, const char *name)
{
	int64_t size = own_size(git_dir, "index.lock");

	if (strcmp(name, "index") == 0 && size)
		return size == own_size(git_dir, "index");
	return strstr(name, "index");
}

static int change_state(struct node *git_dir, const char *name)
{
	int rc = pin_once(git_dir);

	tell_observer(git_dir->overlay, !dir_is_cacheable(git_dir));
	/* A refreshed index is not worth the links. */
	return rc < 0 || is_index_refresh(git_dir, name) ? rc : objects_keep(git_dir);
}

/* Git touches an object that it finds, in place of writing it. That may be newer than the pin. */
static int change_object(struct node *git_dir, struct node *dir, const char *name)
{
	if (!is_pinned(git_dir))
		return 0;
	int rc = objects_keep(git_dir);
	const struct dentry *dentry = dentry_find(dir, name);

	if (rc == 0 && dentry && dentry->node && !dentry->node->dir &&
	    node_is_following(dentry->node))
		rc = objects_keep_in(dir);
	return rc;
}

int pin_if_git(struct node *dir, const char *name, const char *view_path)
{
	/* A git directory may have any name, but git takes a lock before it changes one. */
	if (!strstr(view_path, ".git/") && !g_str_has_suffix(name, ".lock") &&
	    !strstr(view_path, "/objects/"))
		return 0;

	scoped(node) at = node_hold(dir);
	bool is_state = is_state_file(name), is_object = false;

	while (!is_git_dir(at)) {
		if (!at->dentries)
			return 0;
		struct node *parent = node_hold(at->dentries->dir);

		is_state = g_strv_contains(state_dirs, at->dentries->name) ||
			   strcmp(at->dentries->name, WORK_TREES) == 0;
		is_object = strcmp(at->dentries->name, "objects") == 0;
		node_release(at);
		at = parent;
	}
	if (is_object)
		return change_object(at, dir, name);
	return is_state ? change_state(at, name) : 0;
}
