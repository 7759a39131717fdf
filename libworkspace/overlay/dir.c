#include "internal.h"

#include <stdio.h>

/*
 * Each change first does all that can fail or that unlocks, and then rearranges the links in one
 * go. The caller keeps the names from changing in between.
 */

#define LINKS_MAX 65000

static void mark_changed(struct node *dir)
{
	dir->row->mtime = dir->row->ctime = time_now();
	save_node(dir);
}

/* Unlocks. *node is held, or NULL if nothing is there that the sandbox sees. */
static int find(struct node *dir, const char *name, struct node **node)
{
	struct found found = { 0 };
	int rc = resolve(dir, name, -1, &found);
	const struct dentry *dentry = rc == HIDDEN ? dentry_find(dir, name) : NULL;

	*node = found.node;
	/* The layer's own hidden work must not be replaced. */
	if (dentry && dentry->is_entry)
		return -EACCES;
	return rc == -ENOENT || rc == HIDDEN ? 0 : rc;
}

/* Unlocks. Makes a name that is not in the view ready for a file of that mode. */
static int prepare_new_name(struct node *dir, const char *name, uint32_t mode)
{
	scoped(node) there = NULL;
	int rc = find(dir, name, &there);

	if (rc < 0 || there)
		return rc ?: -EEXIST;
	rc = may_change_name(dir, name, mode);
	if (rc == 0)
		rc = space_check(dir->overlay, 0, 1);
	if (rc == 0)
		rc = drop_vanished(dir, name);
	if (rc == 0 && S_ISREG(mode))
		rc = keep_base(dir, name);
	return rc < 0 ? rc : copy_up_dir(dir);
}

/* Unlocks. */
static int inherit_group(struct node *dir, struct node_row *row)
{
	struct found parent;

	if (!(dir->mode & S_ISGID))
		return 0;
	int rc = node_attrs(dir, &parent);
	if (rc < 0)
		return rc;
	row->gid = parent.info.gid;
	if (S_ISDIR(row->mode))
		row->mode |= S_ISGID;
	return 0;
}

int overlay_create(struct overlay *overlay, struct node *dir, const char *name,
		   const struct new_file *file, struct found *found)
{
	LOCKED(overlay);
	struct node_row row = {
		.flags = NODE_UPPER_ATTRS | NODE_UPPER_DATA,
		.mode = file->mode,
		.uid = file->uid,
		.gid = file->gid,
		.rdev = file->rdev,
		.names = 1,
		.size = file->target ? (int64_t)strlen(file->target) : 0,
	};
	int rc = inherit_group(dir, &row);

	if (rc == 0)
		rc = prepare_new_name(dir, name, file->mode);
	if (rc < 0)
		return rc;

	struct node *node = node_new(overlay, row.mode);
	row.id = overlay->counters.next_node++;
	row.target = g_strdup(file->target);
	row.atime = row.mtime = row.ctime = time_now();
	node_set_row(node, &row);
	if (!is_log_name(name))
		node->cleared = overlay->epoch;
	save_node(node);
	entry_set(dentry_get(dir, name), node);
	mark_changed(dir);

	*found = (struct found){ .node = node,
				 .name_cacheable = true,
				 .name_is_volatile = name_is_volatile(dir, name) };
	attrs_from(node, NULL, found);
	return 0;
}

/* Unlocks. A node is about to get or lose a name, which moves its ctime but not its mtime. */
static int prepare_node(struct node *node)
{
	struct found now;
	int rc = copy_up_metadata(node);

	if (rc < 0 || !node_is_following(node))
		return rc;
	rc = node_attrs(node, &now);
	if (rc < 0 || !node->row)
		return rc ?: -ESTALE;
	node->row->mtime = now.info.mtime;
	return 0;
}

int overlay_link(struct overlay *overlay, struct node *node, struct node *dir, const char *name,
		 struct found *found)
{
	LOCKED(overlay);
	int rc = node->dir ? -EPERM : may_change_node(node);

	/* As across a read-only mount, where programs know to copy instead. */
	if (rc < 0)
		return rc == -EROFS ? -EXDEV : rc;
	rc = prepare_node(node);
	if (rc == 0)
		rc = prepare_new_name(dir, name, node->mode);
	if (rc < 0)
		return rc;
	if (!node->row || node_is_dead(node))
		return -ENOENT;
	if (node->row->names >= LINKS_MAX)
		return -EMLINK;

	node->row->names++;
	node->row->ctime = time_now();
	save_node(node);
	entry_set(dentry_get(dir, name), node);
	mark_changed(dir);

	*found = (struct found){ 0 };
	if (node_attrs(node, found) < 0)
		attrs_from(node, NULL, found);
	found->node = node_hold(node);
	found->name_cacheable = found->info_cacheable;
	return 0;
}

/* Unlocks. Real files that the sandbox does not see do not count; they stay where they are. */
static int check_absent(struct node *dir, const char *name)
{
	scoped(node) child = NULL;
	int rc = find(dir, name, &child);

	if (!child && rc != -EACCES)
		return rc;
	g_free(dir->dir->witness);
	dir->dir->witness = g_strdup(name);
	return -ENOTEMPTY;
}

/*
 * Unlocks. git tries to remove a directory after each of its files. A witness spares listing it
 * every time, and a random one lasts long in whatever order they go.
 */
static int check_empty(struct node *dir)
{
	g_autofree char *witness = g_steal_pointer(&dir->dir->witness);
	g_autoptr(GPtrArray) names = NULL;
	int rc = witness ? check_absent(dir, witness) : 0;
	guint first = g_random_int() / 2;

	if (rc == 0)
		rc = dir_names(dir, &names);
	for (guint i = 0; rc == 0 && i < names->len; i++)
		rc = check_absent(dir, names->pdata[(first + i) % names->len]);
	return rc;
}

/* Unlocks. Makes node ready to lose its name to a file that is or is no directory. */
static int prepare_removal(struct node *node, const struct node *dir, const char *name, bool as_dir)
{
	if (as_dir != !!node->dir)
		return as_dir ? -ENOTDIR : -EISDIR;

	int rc = as_dir ? check_empty(node) : 0;
	return rc ?: copy_up_metadata(node) ?: leave_origin(node, dir, name);
}

/* The entry of a name that was prepared, unless an outside edit has come between. */
static struct dentry *entry_of(const struct node *dir, const char *name, const struct node *node)
{
	struct dentry *dentry = dentry_find(dir, name);

	return dentry && dentry->is_entry && dentry->node == node ? dentry : NULL;
}

static int remove_name(struct overlay *overlay, struct node *dir, const char *name, bool as_dir)
{
	LOCKED(overlay);
	scoped(node) node = NULL;
	int rc = find(dir, name, &node);

	if (rc < 0 || !node)
		return rc ?: -ENOENT;
	rc = may_change_name(dir, name, node->mode);
	if (rc == 0)
		rc = prepare_removal(node, dir, name, as_dir);
	if (rc < 0)
		return rc;

	struct dentry *dentry = entry_of(dir, name, node);
	rc = dentry ? entry_delete(dentry) : -ESTALE;
	if (rc == 0)
		mark_changed(dir);
	return rc;
}

int overlay_unlink(struct overlay *overlay, struct node *dir, const char *name)
{
	return remove_name(overlay, dir, name, false);
}

int overlay_rmdir(struct overlay *overlay, struct node *dir, const char *name)
{
	return remove_name(overlay, dir, name, true);
}

/* One end of a rename. */
struct end {
	struct node *dir;
	const char *name;
	struct node *node; /* what is there, or NULL */
};

static bool is_held_in_place(const struct end *end)
{
	g_autofree char *path = child_view_path(end->dir, end->name);

	return path && policy_holds_in_place(end->dir->overlay->rules.policy, path);
}

/* Unlocks. Makes the node at from ready to stand at to. */
static int prepare_move(const struct end *from, const struct end *to)
{
	struct node *node = from->node;

	if (node->dir && (is_held_in_place(from) || is_held_in_place(to)))
		return -EBUSY;

	int rc = prepare_node(node);
	if (rc == 0)
		rc = copy_up_small_data(node);
	if (rc == 0 && S_ISREG(node->mode))
		rc = keep_base(to->dir, to->name);
	return rc;
}

static int prepare_rename(const struct end *from, const struct end *to, bool exchange)
{
	int rc = may_change_name(from->dir, from->name, from->node->mode);

	if (rc == 0)
		rc = may_change_name(to->dir, to->name, from->node->mode);
	if (rc == 0 && !to->node)
		rc = drop_vanished(to->dir, to->name);
	else if (rc == 0)
		rc = exchange ? prepare_move(to, from)
			      : prepare_removal(to->node, to->dir, to->name, from->node->dir);
	if (rc == 0)
		rc = prepare_move(from, to);
	return rc < 0 ? rc : copy_up_dir(to->dir);
}

static void arrive(struct node *node, const struct end *end)
{
	entry_set(dentry_get(end->dir, end->name), node);
	node->row->ctime = time_now();
	save_node(node);
	mark_changed(end->dir);
}

static int rename_prepared(const struct end *from, const struct end *to, bool exchange)
{
	struct dentry *source = entry_of(from->dir, from->name, from->node);
	struct dentry *target = to->node ? entry_of(to->dir, to->name, to->node) : NULL;

	if (!source || (to->node && !target))
		return -ESTALE;
	if (target && !exchange) {
		int rc = entry_delete(target);

		if (rc < 0)
			return rc;
	} else if (target) {
		entry_clear(target);
	}
	entry_clear(source);
	mark_changed(from->dir);
	arrive(from->node, to);
	if (target && exchange)
		arrive(to->node, from);
	return 0;
}

int overlay_rename(struct overlay *overlay, struct node *dir, const char *name,
		   struct node *new_dir, const char *new_name, unsigned flags)
{
	LOCKED(overlay);
	scoped(node) source = NULL;
	scoped(node) target = NULL;
	bool exchange = flags & RENAME_EXCHANGE;

	if (flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE))
		return -EINVAL;
	int rc = find(dir, name, &source);
	if (rc == 0)
		rc = find(new_dir, new_name, &target);
	if (rc < 0 || !source || (exchange && !target))
		return rc ?: -ENOENT;
	if (target && (flags & RENAME_NOREPLACE))
		return -EEXIST;
	if (source == target)
		return 0;

	struct end from = { dir, name, source }, to = { new_dir, new_name, target };
	/* A power cut must leave one of the two, and the target's content is about to go. */
	if (target && !exchange && node_is_fsynced(target))
		rc = node_fsync(source);
	if (rc == 0)
		rc = prepare_rename(&from, &to, exchange);
	return rc < 0 ? rc : rename_prepared(&from, &to, exchange);
}
