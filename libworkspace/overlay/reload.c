/*
 * Updates the nodes in memory after a command has edited the store. Open files and working
 * directories must survive, so a node is reused for whatever now has its row, or else its name.
 */

#include "internal.h"

#include "store/rewind.h"

/*
 * The last name of a node that a command deleted while a program had it open. If a later command
 * restores the file under that name, the node is reused for it.
 */
struct detached {
	struct node *dir; /* held */
	int64_t content;  /* the node's content when it lost the name */
	char name[];
};

struct node *detached_clear(struct node *node)
{
	g_autofree struct detached *detached = g_steal_pointer(&node->detached);

	g_hash_table_remove(detached->dir->dir->detached, detached->name);
	return detached->dir;
}

char *node_last_path(const struct node *node)
{
	g_autoptr(GString) path = g_string_new(NULL);

	while (node != node->overlay->root) {
		const struct dentry *dentry = node->dentries;

		if ((!dentry && !node->detached) || path->len > PATH_MAX)
			return NULL;
		g_string_prepend(path, dentry ? dentry->name : node->detached->name);
		g_string_prepend_c(path, '/');
		node = dentry ? dentry->dir : node->detached->dir;
	}
	return g_strdup(path->len ? path->str : "/");
}

static struct node *find_detached(const struct node *dir, const char *name)
{
	return dir->dir->detached ? g_hash_table_lookup(dir->dir->detached, name) : NULL;
}

/* Records that a deleted node had this name, in place of any other node that had it before. */
static void detached_note(struct node *node, struct node *dir, const char *name)
{
	if (node->detached)
		return;

	size_t size = strlen(name) + 1;
	struct detached *detached = g_malloc(sizeof(*detached) + size);
	struct node *older = find_detached(dir, name);

	detached->dir = node_hold(dir);
	detached->content = node->row->content;
	memcpy(detached->name, name, size);
	if (older)
		node_release(detached_clear(older));
	if (!dir->dir->detached)
		dir->dir->detached = g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_insert(dir->dir->detached, detached->name, node);
	node->detached = detached;
}

/* Whether row restores the detached node. An undo may use a new row with the old content. */
static bool is_restored_by(const struct node *node, const struct node_row *row)
{
	if ((row->mode & S_IFMT) != (node->mode & S_IFMT))
		return false;
	return row->id == node->row->id ||
	       (!node_reads_origin(row) && row->content == node->detached->content);
}

/* Updates row with what a program wrote to the detached node. Returns whether it wrote anything. */
static bool take_later_writes(const struct node *node, struct node_row *row)
{
	if (row->content != node->detached->content || row->content == node->row->content)
		return false;
	row->flags = (row->flags & ~NODE_BASE_SHARES_DATA) | NODE_UPPER_DATA | NODE_UPPER_ATTRS;
	row->content = node->row->content;
	row->size = node->row->size;
	row->mtime = node->row->mtime;
	row->ctime = node->row->ctime;
	return true;
}

/* Whether node may replace dentry's node: only a real one, and no directory with a directory. */
static bool may_replace(const struct dentry *dentry, const struct node *node)
{
	return !dentry->node || (!dentry->node->row && !(dentry->node->dir && node->dir));
}

/* Attaches the detached node that a new entry restores, if any. Then fills in row and returns 1. */
static int detached_attach(struct dentry *dentry, struct node_row *row)
{
	struct overlay *overlay = dentry->dir->overlay;
	struct node *node = find_detached(dentry->dir, dentry->name);

	if (!node || dentry->id == WHITEOUT || !may_replace(dentry, node) ||
	    g_hash_table_contains(overlay->by_id, &dentry->id))
		return 0;
	int rc = node_get(overlay->store, GENERATION_NOW, dentry->id, row);
	if (rc <= 0 || !is_restored_by(node, row))
		return MIN(rc, 0);
	if (take_later_writes(node, row))
		node_mark_dirty(node);
	if (dentry->node) {
		invalidate_node(dentry->node);
		dentry_detach(dentry);
	}
	dentry_attach(dentry, node);
	node_release(detached_clear(node));
	return 1;
}

struct reload {
	struct overlay *overlay;
	int64_t generation;     /* the one before the command */
	GHashTable *outdated;   /* the set of directories whose entries must be read again */
	GHashTable *redirected; /* the set of held directories whose origin has changed */
	GPtrArray *pending;     /* every directory that was added to outdated, in order; held */
	GPtrArray *moved;       /* directories that have lost their name, but not their row; held */
};

static void mark_outdated(struct reload *reload, struct node *dir)
{
	if (g_hash_table_add(reload->outdated, dir))
		g_ptr_array_add(reload->pending, node_hold(dir));
}

static void mark_redirected(struct reload *reload, struct node *dir)
{
	if (!g_hash_table_contains(reload->redirected, dir))
		g_hash_table_add(reload->redirected, node_hold(dir));
}

/* Gives node the row or, if row is NULL, makes it the real file at path. Invalidates the node. */
static void rebind_node(struct reload *reload, struct node *node, struct node_row *row,
			const char *path)
{
	g_autofree char *origin = node->dir ? g_strdup(node->dir->origin) : NULL;
	int64_t content = node->row ? node->row->content : 0;
	bool same_bytes = row && content && row->content == content;

	/* The node may have been detached from one name before another name was reloaded. */
	if (node->detached)
		node_release(detached_clear(node));
	if (S_ISREG(node->mode) && !same_bytes) {
		g_hash_table_insert(node->overlay->replaced, node,
				    g_memdup2(&content, sizeof(content)));
		file_replace(node, -1);
	}
	if (node->dir && row && !node_reads_origin(row))
		node->ino = 0;
	node->saved = row;
	node_set_row(node, row);
	invalidate_node(node);
	if (!node->dir)
		return;
	if (!node->row)
		node_set_origin(node, path);
	mark_outdated(reload, node);
	if (g_strcmp0(origin, node->dir->origin) != 0)
		mark_redirected(reload, node);
}

/* Reads a node's row again. If the row is gone, the node counts as deleted until it is reused. */
static int reload_node(struct reload *reload, struct node *node)
{
	struct node_row row;
	int rc = node_get(reload->overlay->store, GENERATION_NOW, node->row->id, &row);

	if (rc > 0) {
		rebind_node(reload, node, &row, NULL);
	} else if (rc == 0) {
		g_hash_table_remove(reload->overlay->by_id, &node->row->id);
		node_unhash_ino(node);
		node->row->names = node->row->unseen = 0;
		node->saved = false;
		invalidate_node(node);
		if (node->dir)
			mark_outdated(reload, node);
	}
	return MIN(rc, 0);
}

static void drop_other_names(struct node *node, const struct dentry *kept)
{
	for (struct dentry *dentry = node->dentries, *next; dentry; dentry = next) {
		next = dentry->next;
		if (dentry == kept)
			continue;
		invalidate_name(dentry->dir, dentry->name);
		dentry_detach(dentry);
	}
}

/* Reuses dentry's node for a row that is not its own, and detaches the node's other names. */
static void reuse_node(struct reload *reload, struct dentry *dentry, struct node_row *row)
{
	struct node *node = dentry->node;

	drop_other_names(node, dentry);
	/* Renumber the node, since the hard links of the row's real file find it by number. */
	node_unhash_ino(node);
	if (!node->dir)
		node->ino = 0;
	rebind_node(reload, node, row, NULL);
}

/* Returns 1 if dentry's node is the entry's node, or has now been reused for the entry's row. */
static int reuse_for_entry(struct reload *reload, struct dentry *dentry)
{
	struct node *node = dentry->node;
	scoped_node_row row = { 0 };

	if (dentry->id == WHITEOUT)
		return 0;
	struct node *known = g_hash_table_lookup(reload->overlay->by_id, &dentry->id);
	if (known || (node->row && !node_is_dead(node)))
		return known == node;

	int rc = node_get(reload->overlay->store, GENERATION_NOW, dentry->id, &row);
	if (rc <= 0 || (row.mode & S_IFMT) != (node->mode & S_IFMT))
		return MIN(rc, 0);
	reuse_node(reload, dentry, &row);
	return 1;
}

static int restore_detached(struct reload *reload, struct dentry *dentry)
{
	scoped_node_row row = { 0 };
	int rc = detached_attach(dentry, &row);

	if (rc > 0)
		reuse_node(reload, dentry, &row);
	return MIN(rc, 0);
}

/* Whether dentry's node is the real file of that name, or has now been reused for that file. */
static bool reuse_for_real(struct reload *reload, struct dentry *dentry)
{
	g_autofree char *path = dentry_real_path(dentry);
	struct node *node = dentry->node;
	struct file_info real;

	if (!path || (node->row && !node_is_dead(node)))
		return false;
	if (!node->row && (!node->dir || strcmp(node->dir->origin, path) == 0))
		return true;
	if (real_stat_visible(reload->overlay, -1, path, &real) < 0 ||
	    (real.mode & S_IFMT) != (node->mode & S_IFMT) ||
	    (!node->dir && !node_claim_ino(node, &real)))
		return false;
	drop_other_names(node, dentry);
	rebind_node(reload, node, NULL, path);
	node_identify(node, &real);
	return true;
}

/* Keeps or reuses dentry's node if possible. Otherwise detaches it and invalidates the name. */
static int reload_dentry(struct reload *reload, struct dentry *dentry)
{
	scoped(node) node = dentry->node ? node_hold(dentry->node) : NULL;
	int is_kept = 0;

	if (node)
		is_kept = dentry->is_entry ? reuse_for_entry(reload, dentry)
					   : reuse_for_real(reload, dentry);
	if (is_kept > 0)
		return 0;

	struct node *dir = dentry->dir;
	g_autofree char *name = node ? g_strdup(dentry->name) : NULL;

	/* An expired dentry would keep the node in memory, and gc from freeing its content. */
	if (node && node_is_dead(node) && node->row->content)
		invalidate_deleted(dir, name);
	dentry_detach(dentry);
	if (!node)
		return is_kept;
	if (node_is_dead(node))
		detached_note(node, dir, name);
	if (node->dir && node->row && !node_is_dead(node)) {
		g_ptr_array_add(reload->moved, node_hold(node));
		invalidate_move(dir, name);
	} else {
		invalidate_name(dir, name);
	}
	invalidate_node(node);
	return is_kept;
}

/* Reads dir's entries again, invalidates those that changed, and reloads each dentry. */
static int reload_dir(struct reload *reload, struct node *dir)
{
	g_autoptr(GPtrArray) before = dir_dentries(dir);
	g_autoptr(GHashTable) ids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < before->len; i++) {
		struct dentry *dentry = before->pdata[i];

		if (dentry->is_entry)
			g_hash_table_insert(ids, dentry,
					    g_memdup2(&dentry->id, sizeof(dentry->id)));
		dentry->is_entry = false;
		dentry->id = WHITEOUT;
		dentry->base = BASE_NONE;
	}
	int rc = dir->row && !node_is_dead(dir) ? dir_load(dir) : 0;

	g_autoptr(GPtrArray) dentries = dir_dentries(dir);
	for (guint i = 0; i < dentries->len; i++) {
		struct dentry *dentry = dentries->pdata[i];
		const int64_t *id = g_hash_table_lookup(ids, dentry);
		bool has_changed = dentry->is_entry ? !id || *id != dentry->id : id != NULL;

		if (has_changed) {
			invalidate_name(dir, dentry->name);
			report_entry(dentry, reload->generation, id);
		}
		if (rc == 0 && has_changed)
			rc = restore_detached(reload, dentry);
		g_ptr_array_add(names, g_strdup(dentry->name));
	}
	/* Find each by name: reusing a node frees its other dentries. */
	for (guint i = 0; i < names->len; i++) {
		struct dentry *dentry = dentry_find(dir, names->pdata[i]);
		int failed = dentry ? reload_dentry(reload, dentry) : 0;

		rc = rc ?: failed;
	}
	invalidate_node(dir);
	return rc;
}

/* Reloads the outdated directories. Deleted ones come last, since a parent may reuse them. */
static int reload_dirs(struct reload *reload)
{
	g_autoptr(GPtrArray) deleted = g_ptr_array_new();
	int rc = 0;

	for (guint i = 0; rc == 0 && i < reload->pending->len; i++) {
		struct node *dir = reload->pending->pdata[i];

		g_hash_table_remove(reload->outdated, dir);
		if (node_is_dead(dir))
			g_ptr_array_add(deleted, dir);
		else
			rc = reload_dir(reload, dir);
	}
	for (guint i = 0; rc == 0 && i < deleted->len; i++) {
		struct node *dir = deleted->pdata[i];

		if (!node_is_dead(dir))
			continue;
		dir->row->flags |= NODE_UPPER_DATA;
		node_set_origin(dir, NULL);
		rc = reload_dir(reload, dir);
	}
	return rc;
}

/* Attaches a renamed directory to its new name, which programs inside it might never look up. */
static int attach_renamed_dir(struct node *moved)
{
	struct overlay *overlay = moved->overlay;

	for (struct node *dir = moved; dir != overlay->root && !dir->dentries;
	     dir = dir->dentries->dir) {
		g_autofree char *name = NULL;
		scoped(node) parent = NULL;
		int64_t id;
		int rc = dir->row ? entry_of_node(overlay->store, dir->row->id, &id, &name) : 0;

		if (rc <= 0 || (rc = node_load(overlay, id, &parent)) != 0)
			return rc;
		struct dentry *dentry = parent->dir ? dentry_find(parent, name) : NULL;
		if (!dentry || dentry->node)
			return 0;
		dentry_attach(dentry, dir);
	}
	return 0;
}

/* The dentry of node that has this real path, or NULL. */
static const struct dentry *dentry_at(const struct node *node, const char *path)
{
	for (const struct dentry *dentry = node->dentries; path && dentry; dentry = dentry->next) {
		g_autofree char *real_path = dentry_real_path(dentry);

		if (g_strcmp0(real_path, path) == 0)
			return dentry;
	}
	return NULL;
}

/*
 * For a restored row whose real file has other hard links: detaches those names from the real
 * file's node, so that their next lookup finds the row. The node keeps the row's own name.
 */
static int detach_hard_links(struct overlay *overlay, int64_t id)
{
	scoped_node_row row = { 0 };
	g_autofree char *path = NULL;
	int rc = node_get(overlay->store, GENERATION_NOW, id, &row);
	struct node *real = row.unseen ? g_hash_table_lookup(overlay->by_ino, &row.ino) : NULL;

	if (real && !real->row) {
		rc = node_path(overlay->store, id, &path);
		node_unhash_ino(real);
		drop_other_names(real, dentry_at(real, path));
	}
	return MIN(rc, 0);
}

static int reload_changes(struct reload *reload, const struct row_changes *changes)
{
	GHashTable *by_id = reload->overlay->by_id;
	int rc = 0;

	for (guint i = 0; i < changes->parents->len; i++) {
		struct node *dir =
			g_hash_table_lookup(by_id, &g_array_index(changes->parents, int64_t, i));

		if (dir && dir->dir)
			mark_outdated(reload, dir);
	}
	for (guint i = 0; rc == 0 && i < changes->nodes->len; i++) {
		int64_t id = g_array_index(changes->nodes, int64_t, i);
		struct node *node = g_hash_table_lookup(by_id, &id);

		rc = node ? reload_node(reload, node) : detach_hard_links(reload->overlay, id);
	}
	if (rc == 0)
		rc = reload_dirs(reload);
	for (guint i = 0; rc == 0 && i < reload->moved->len; i++)
		rc = attach_renamed_dir(reload->moved->pdata[i]);
	for (guint i = 0; rc == 0 && i < changes->nodes->len; i++)
		report_row(reload->overlay, reload->generation,
			   g_array_index(changes->nodes, int64_t, i));
	return rc;
}

static int reload_since(struct overlay *overlay, int64_t generation)
{
	g_autoptr(GHashTable) outdated = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) redirected =
		g_hash_table_new_full(NULL, NULL, (GDestroyNotify)node_release, NULL);
	g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func((GDestroyNotify)node_release);
	g_autoptr(GPtrArray) moved = g_ptr_array_new_with_free_func((GDestroyNotify)node_release);
	struct reload reload = { overlay, generation, outdated, redirected, pending, moved };
	struct row_changes changes;
	GHashTableIter each;
	void *dir;
	int rc = rows_changed(overlay->store, generation, &changes);

	if (rc == 0)
		rc = reload_changes(&reload, &changes);
	if (rc == 0 && (changes.nodes->len || changes.parents->len)) {
		overlay->epoch++;
		rc = space_count(overlay);
	}
	row_changes_clear(&changes);

	g_hash_table_iter_init(&each, redirected);
	while (g_hash_table_iter_next(&each, &dir, NULL)) {
		report_redirected(dir);
		invalidate_all(dir, false);
	}
	return rc;
}

int overlay_reload(struct overlay *overlay, struct ws_error *err)
{
	LOCKED(overlay);
	int64_t generation = overlay->counters.generation;
	int rc = store_read_begin(overlay->store);

	if (rc == 0) {
		rc = store_load_counters(overlay->store);
		if (rc == 0 && store_counters(overlay->store)->generation != generation) {
			overlay->counters = *store_counters(overlay->store);
			rc = reload_since(overlay, generation);
		}
		store_read_end(overlay->store);
	}
	return rc < 0 ? store_fail(overlay->store, err, rc, "cannot read the layer") : 0;
}

void overlay_reloaded(struct overlay *overlay)
{
	LOCKED(overlay);

	g_hash_table_remove_all(overlay->replaced);
}
