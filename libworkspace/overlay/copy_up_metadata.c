/* Edits the layer's entries, and copies up metadata: gives real files rows, entries and bases. */

#include "internal.h"

void entry_set(struct dentry *dentry, struct node *node)
{
	assert(node->row && dentry->dir->row);
	dentry->is_entry = true;
	if (dentry->node != node) {
		dentry_detach(dentry);
		dentry_attach(dentry, node);
	}
	dentry->id = node->row->id;
	queue_entry(dentry->dir, dentry->name, dentry->id);
}

void entry_clear(struct dentry *dentry)
{
	queue_entry(dentry->dir, dentry->name, dentry->base ? WHITEOUT : NO_ENTRY);
	dentry->is_entry = dentry->base;
	dentry->id = WHITEOUT;
	dentry_detach(dentry);
}

static void drop_base(struct dentry *dentry)
{
	g_autofree char *path = dentry_real_path(dentry);

	if (path)
		queue_base(dentry->dir->overlay, &(struct base_row){ .path = path });
	dentry->base = BASE_NONE;
}

/* Removes all entries of dir and makes it opaque. Adds its subdirectories to below, held. */
static void clear_entries(struct node *dir, GPtrArray *below)
{
	g_autoptr(GPtrArray) dentries = dir_dentries(dir);

	for (guint i = 0; i < dentries->len; i++) {
		struct dentry *dentry = dentries->pdata[i];
		scoped(node) node = NULL;

		if (dentry->id != WHITEOUT && node_load(dir->overlay, dentry->id, &node) == 0) {
			node->row->names--;
			node_mark_dirty(node);
			drop_base(dentry);
			if (node->dir)
				g_ptr_array_add(below, node_hold(node));
		}
		dentry->base = BASE_NONE;
		if (dentry->is_entry)
			entry_clear(dentry);
		else
			dentry_detach(dentry);
	}
	dir->row->flags |= NODE_UPPER_DATA;
	node_set_origin(dir, NULL);
}

/* Empties a deleted directory, which may still have whiteouts and entries of vanished files. */
static void clear_tree(struct node *top)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, node_hold(top));
	while (pending->len > 0) {
		scoped(node) dir = g_ptr_array_remove_index(pending, pending->len - 1);

		clear_entries(dir, pending);
	}
}

int entry_delete(struct dentry *dentry)
{
	scoped(node) node = NULL;
	int rc = node_load(dentry->dir->overlay, dentry->id, &node);

	if (rc != 0)
		return rc;
	entry_clear(dentry);
	if (node->dir)
		clear_tree(node);
	if (--node->row->names == 0 && node->row->content && !(node->row->flags & NODE_LINKED))
		node->overlay->space.used -= node->row->size;
	node->row->ctime = time_now();
	node_mark_dirty(node);
	return 0;
}

int entry_drop_vanished(struct node *dir, const char *name)
{
	struct dentry *dentry = dentry_find(dir, name);

	if (!dentry || !dentry->is_entry || dentry->id == WHITEOUT)
		return 0;
	drop_base(dentry);
	return entry_delete(dentry);
}

/* Gives a real directory a row and an entry. The row's ctime is 0, so the real times still show. */
static void copy_up_one_dir(struct node *dir)
{
	struct node_row row = {
		.id = dir->overlay->counters.next_node++,
		.mode = dir->mode,
		.uid = getuid(),
		.gid = getgid(),
		.names = 1,
		.atime = time_now(),
		.origin = g_strdup(dir->dir->origin),
	};

	assert(!dir->row && dir->dentries->dir->row);
	node_set_row(dir, &row);
	node_mark_dirty(dir);
	entry_set(dir->dentries, dir);
}

int copy_up_dir(struct node *dir)
{
	if (dir->row)
		return node_is_dead(dir) ? -ENOENT : 0;

	g_autoptr(GPtrArray) ancestors = g_ptr_array_new();
	for (; !dir->row; dir = dir->dentries->dir) {
		if (!dir->dentries)
			return -ENOENT;
		g_ptr_array_add(ancestors, dir);
	}
	while (ancestors->len > 0)
		copy_up_one_dir(g_ptr_array_remove_index(ancestors, ancestors->len - 1));
	return 0;
}

void dentry_record_base(struct dentry *dentry, const struct file_info *real)
{
	g_autofree char *path = dentry_real_path(dentry);
	struct base_row base = {
		.path = path,
		.mode = real->mode,
		.target = dentry->node->row->target,
		.fingerprint = fingerprint_of(real),
	};

	queue_base(dentry->dir->overlay, &base);
	dentry->base = BASE_FINGERPRINT;
}

int copy_up_dentry(struct dentry *dentry, const struct file_info *real)
{
	struct node *node = dentry->node;
	int rc = copy_up_dir(dentry->dir);

	if (rc < 0)
		return rc;
	if (node->row->names++ == 0 && node_reads_origin(node->row))
		node_redirect(node, dentry_real_path(dentry));
	node->row->unseen -= node->row->unseen > 0;
	node_mark_dirty(node);
	dentry_record_base(dentry, real);
	entry_set(dentry, node);
	return 0;
}

/* Relocks. Copies up a directory that is itself changed. Unlike a mere parent, it gets a base. */
static int copy_up_changing_dir(struct node *dir)
{
	struct file_info real;
	int rc = copy_up_dir(dir);

	if (rc < 0 || !dir->dentries || dir->dentries->base || !dir->dir->origin)
		return rc == -ENOENT && dir->row ? 0 : rc;

	g_autofree char *path = dentry_real_path(dir->dentries);
	if (g_strcmp0(path, dir->dir->origin) != 0)
		return 0;
	rc = UNLOCKED(dir->overlay, real_stat_visible(dir->overlay, -1, path, &real));
	if (rc == 0 && S_ISDIR(real.mode) && dir->dentries && !dir->dentries->base)
		dentry_record_base(dir->dentries, &real);
	return rc == -ENOENT ? 0 : rc;
}

/* Relocks. Looks up the node's other cached names, which copies up each that is still its link. */
static void copy_up_other_names(struct node *node)
{
	for (struct dentry *dentry = node->dentries; dentry;) {
		if (dentry->is_entry) {
			dentry = dentry->next;
			continue;
		}
		scoped(node) dir = node_hold(dentry->dir);
		g_autofree char *name = g_strdup(dentry->name);
		struct found found = { 0 };

		dentry_detach(dentry);
		if (lookup_name(dir, name, -1, &found) == 0)
			node_release(found.node);
		dentry = node->dentries;
	}
}

int copy_up_metadata(struct node *node)
{
	if (node->dir)
		return copy_up_changing_dir(node);
	if (node->row)
		return 0;

	g_autofree char *target = NULL;
	struct file_info real;
	int rc = node_stat_lower(node, &real);
	g_autofree char *path = node_real_path(node);

	if (rc == 0 && path && S_ISLNK(real.mode)) {
		rc = UNLOCKED(node->overlay, real_readlink(path, &target));
	}
	if (node->row)
		return 0;
	if (rc < 0 || !path || !node->dentries || !node_matches(node, &real))
		return rc < 0 && rc != -ENOENT && rc != HIDDEN ? rc : -ESTALE;
	rc = copy_up_dir(node->dentries->dir);
	if (rc < 0)
		return rc;

	struct node_row row = node_row_of_real(path, &real);
	row.id = node->overlay->counters.next_node++;
	row.unseen = real.nlink;
	row.ino = node->ino;
	row.real_ino = node->real_ino;
	row.real_btime = node->btime;
	row.target = g_steal_pointer(&target);
	node_set_row(node, &row);
	rc = copy_up_dentry(node->dentries, &real);
	copy_up_other_names(node);
	return rc;
}
