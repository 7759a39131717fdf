/*
 * Pins a git repository: the first write to its refs, index or HEAD copies up all of them.
 * Otherwise the sandbox could combine the user's new HEAD with its own old index, and its next
 * commit would delete the user's new files.
 */

#include "internal.h"

#include "policy/system.h"

#define WORK_TREES "worktrees"

/* The user's git may replace a file between its lookup and its copy. */
#define COPY_TRIES 5

/* 'git commit -a' moves the branch a moment before it puts its index in place. */
#define LOCK_TRIES 50
#define LOCK_WAIT_US 2000

/*
 * These are copied after the refs, in this order. Git packs a ref before it removes the loose one,
 * and an index that is newer than HEAD only looks staged. An entry for HEAD marks the pin as done.
 */
static const char *const last_files[] = { "packed-refs", "index", "HEAD", NULL };

static const char *const state_dirs[] = {
	"refs", "logs", "reftable", "rebase-merge", "rebase-apply", "sequencer", NULL,
};

/* Files that the user's git may create later. The pin covers them with whiteouts. */
static const char *const future_state[] = {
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

/* Returns 0 if dir has such a file, -ENOENT if the user's git would find none, or another error. */
static int find_real(const char *dir, const char *name, uint32_t type)
{
	g_autofree char *path = path_join(dir, name);
	struct file_info info;
	int rc = real_stat(path, &info);

	if (rc == 0)
		return (info.mode & S_IFMT) == type ? 0 : -ENOENT;
	return real_is_missing(rc) || rc == -EACCES || rc == -ENAMETOOLONG ? -ENOENT : rc;
}

/* Relocks. Returns 0 if the node's real directory is a git directory, -ENOENT if it is not, or
 * another error. The node caches the answer. */
static int check_git_dir(struct node *node)
{
	g_autofree char *origin = node->dir->git ? NULL : g_strdup(node->dir->origin);

	if (origin) {
		overlay_unlock(node->overlay);
		int rc = find_real(origin, "HEAD", S_IFREG) ?: find_real(origin, "objects", S_IFDIR) ?: find_real(origin, "refs", S_IFDIR);
		overlay_lock(node->overlay);
		if (rc < 0 && rc != -ENOENT)
			return rc;
		node->dir->git = rc == 0 ? GIT_DIRECTORY : GIT_NONE;
	}
	return node->dir->git == GIT_DIRECTORY ? 0 : -ENOENT;
}

static bool is_pinned(const struct node *dir)
{
	const struct dentry *head = dentry_find(dir, "HEAD");

	return head && head->is_entry;
}

/* Relocks. Makes dir opaque, so that it shows only the entries that it has now. */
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
	node_mark_dirty(dir);
	return 0;
}

enum pin_dir_kind {
	IN_GIT_DIR, /* also the git directory of a linked work tree */
	IN_WORK_TREES,
	IN_STATE_DIR,
};

struct pin_dir {
	struct node *dir; /* held */
	enum pin_dir_kind kind;
};

/* Deletes the entry of a name, which leaves a whiteout over a real file. */
static int white_out(struct node *dir, const char *name)
{
	struct dentry *dentry = dentry_find(dir, name);

	invalidate_name(dir, name);
	return dentry && dentry->is_entry ? entry_delete(dentry) : 0;
}

static int pin_file(struct node *dir, const char *name, struct node *node)
{
	bool is_real = !node->row;
	int rc = copy_up_metadata(node);

	/* A copy of a lock file of the user's git would never be removed. */
	if (rc == 0 && is_real && g_str_has_suffix(name, ".lock"))
		return white_out(dir, name);
	return rc == 0 && S_ISREG(node->mode) ? copy_up_data(node, ALL_BYTES) : rc;
}

/* Relocks. Copies up a state file, or appends a state directory to the queue. */
static int try_pin_name(const struct pin_dir *at, const char *name, GArray *queue)
{
	struct found found = { 0 };

	if (at->kind == IN_GIT_DIR && !is_state_file(name))
		return 0;
	int rc = lookup_name(at->dir, name, -1, &found);
	if (rc < 0)
		return rc == -ENOENT || rc == HIDDEN ? 0 : rc;

	scoped(node) node = found.node;
	if (!node->dir)
		return pin_file(at->dir, name, node);

	struct pin_dir next = { node, at->kind == IN_WORK_TREES ? IN_GIT_DIR : IN_STATE_DIR };
	if (at->kind == IN_GIT_DIR && strcmp(name, WORK_TREES) == 0)
		next.kind = IN_WORK_TREES;
	else if (at->kind == IN_GIT_DIR && !g_strv_contains(state_dirs, name))
		return 0;
	if (!node->dir->origin)
		return 0;
	node_hold(node);
	g_array_append_val(queue, next);
	/* The parent may be made opaque, after which it shows only its entries. */
	return copy_up_metadata(node);
}

/* Relocks. As try_pin_name(), but retries if the user's git replaces the file meanwhile. */
static int pin_name(const struct pin_dir *at, const char *name, GArray *queue)
{
	int rc = -ESTALE;

	for (int i = 0; rc == -ESTALE && i < COPY_TRIES; i++)
		rc = try_pin_name(at, name, queue);

	/* The real file vanished before its data was copied. It must not show if it returns. */
	const struct dentry *dentry = dentry_find(at->dir, name);
	struct node *node = dentry && dentry->is_entry ? dentry->node : NULL;

	if (rc == 0 && node && S_ISREG(node->mode) && node_reads_lower(node))
		return white_out(at->dir, name);
	return rc == -ESTALE ? 0 : rc;
}

static int white_out_future_state(struct node *dir)
{
	int rc = copy_up_dir(dir);

	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(future_state); i++) {
		if (dentry_find(dir, future_state[i]))
			continue;
		struct dentry *dentry = dentry_get(dir, future_state[i]);

		dentry->base = BASE_FINGERPRINT;
		entry_clear(dentry);
	}
	return rc;
}

static int pin_names(const struct pin_dir *at, GArray *queue)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = dir_names(at->dir, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++)
		if (at->kind != IN_GIT_DIR || !g_strv_contains(last_files, names->pdata[i]))
			rc = pin_name(at, names->pdata[i], queue);
	return rc == 0 && at->kind == IN_STATE_DIR ? make_opaque(at->dir) : rc;
}

/* Relocks. Waits briefly for the user's git to release index.lock. */
static void await_index(struct node *dir)
{
	g_autofree char *origin = g_strdup(dir->dir->origin);

	overlay_unlock(dir->overlay);
	for (int i = 0; origin && i < LOCK_TRIES && find_real(origin, "index.lock", S_IFREG) == 0;
	     i++)
		g_usleep(LOCK_WAIT_US);
	overlay_lock(dir->overlay);
}

static int pin_last_files(const struct pin_dir *at, GArray *queue)
{
	int rc = pin_name(at, "packed-refs", queue);

	await_index(at->dir);
	rc = rc ?: pin_name(at, "index", queue) ?: white_out_future_state(at->dir);
	return rc ?: pin_name(at, "HEAD", queue);
}

/* Relocks. Copies up the state directories breadth first, then each git directory's last_files. */
static int pin(struct node *dir)
{
	g_autoptr(GArray) queue = g_array_new(false, false, sizeof(struct pin_dir));
	struct pin_dir top = { node_hold(dir), IN_GIT_DIR };
	int rc = 0;

	queue_pin(dir->overlay, dir->dir->origin);
	g_array_append_val(queue, top);
	for (guint i = 0; rc == 0 && i < queue->len; i++) {
		struct pin_dir at = g_array_index(queue, struct pin_dir, i);

		rc = pin_names(&at, queue);
	}
	for (guint i = queue->len; rc == 0 && i-- > 0;) {
		struct pin_dir at = g_array_index(queue, struct pin_dir, i);

		if (at.kind == IN_GIT_DIR)
			rc = pin_last_files(&at, queue);
	}
	for (guint i = 0; i < queue->len; i++)
		node_release(g_array_index(queue, struct pin_dir, i).dir);
	return rc;
}

/* Relocks. Pins the repository, unless it is pinned already or another thread does so first. */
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

/* Git creates a lock file in the git directory for any change to HEAD, its branch or the index. */
void pin_note_outside(const struct node *dir)
{
	if (is_pinned(dir) || (dir->busy && dir->dir->git == GIT_DIRECTORY))
		tell_observer(dir->overlay, true);
}

/* The size of a copied-up file that is in memory, else 0. */
static int64_t upper_size(const struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);

	return dentry && dentry->node && dentry->node->row ? dentry->node->row->size : 0;
}

/*
 * Whether a change to name is at most a refresh of the index's stat data. Staging also adds or
 * removes entries, or cuts trees out of the cache tree, so the new index has another size.
 */
static bool is_index_refresh(const struct node *git_dir, const char *name)
{
	int64_t size = upper_size(git_dir, "index.lock");

	if (strcmp(name, "index") == 0 && size)
		return size == upper_size(git_dir, "index");
	return strstr(name, "index");
}

/* Relocks. Before a change to a state file: pins the repository and links its objects. */
static int change_state(struct node *git_dir, const char *name)
{
	int rc = pin_once(git_dir);

	tell_observer(git_dir->overlay, !dir_is_cacheable(git_dir));
	/* A refresh needs no objects, so 'git status' does not pay for the links. */
	return rc < 0 || is_index_refresh(git_dir, name) ? rc : objects_link(git_dir);
}

/*
 * Relocks. Before a change below objects/: links the objects of a pinned repository. Git only
 * touches an object that exists already, so one that is newer than the links is linked as well.
 */
static int change_object(struct node *git_dir, struct node *dir, const char *name)
{
	if (!is_pinned(git_dir))
		return 0;
	int rc = objects_link(git_dir);
	const struct dentry *dentry = dentry_find(dir, name);

	if (rc == 0 && dentry && dentry->node && !dentry->node->dir &&
	    node_reads_lower(dentry->node))
		rc = objects_link_dir(dir);
	return rc;
}

int pin_if_git(struct node *dir, const char *name, const char *view_path)
{
	/* A git directory may have any name, but git takes a lock before it changes one. */
	if (!strstr(view_path, ".git/") && !g_str_has_suffix(name, ".lock") &&
	    !strstr(view_path, "/objects/"))
		return 0;
	/* Verbs find a repository by its pin, and none may write to one of the system's. */
	if (policy_system_root(dir->overlay->rules.policy, view_path))
		return 0;

	scoped(node) at = node_hold(dir);
	bool is_state = is_state_file(name), is_object = false;
	int rc;

	while ((rc = check_git_dir(at)) == -ENOENT) {
		if (!at->dentries)
			return 0;
		struct node *parent = node_hold(at->dentries->dir);

		is_state = g_strv_contains(state_dirs, at->dentries->name) ||
			   strcmp(at->dentries->name, WORK_TREES) == 0;
		is_object = strcmp(at->dentries->name, "objects") == 0;
		node_release(at);
		at = parent;
	}
	if (rc < 0)
		return rc;
	if (is_object)
		return change_object(at, dir, name);
	return is_state ? change_state(at, name) : 0;
}
