/*
 * Changes directories: create, link, unlink, rmdir and rename. Each operation first does all that
 * can fail or that unlocks, and then edits the dentries under one hold of the lock. The kernel
 * keeps other operations from changing the same directory in between.
 */

#include "internal.h"

#include "policy/system.h"

#include <stdio.h>

#define LINKS_MAX 65000

static void touch_dir(struct node *dir)
{
	dir->row->mtime = dir->row->ctime = time_now();
	node_mark_dirty(dir);
}

/* Relocks. Sets *node to the held node of a name, or to NULL if the name is missing or hidden. */
static int find_child(struct node *dir, const char *name, struct node **node)
{
	struct found found = { 0 };
	int rc = lookup_name(dir, name, -1, &found);
	const struct dentry *dentry = rc == HIDDEN ? dentry_find(dir, name) : NULL;

	*node = found.node;
	/* A hidden file that has changes in the layer must not be replaced. */
	if (dentry && dentry->is_entry)
		return -EACCES;
	return rc == -ENOENT || rc == HIDDEN ? 0 : rc;
}

/* Relocks. Checks that a file of this mode may be created under name, and copies up dir. */
static int prepare_new_name(struct node *dir, const char *name, uint32_t mode)
{
	scoped(node) there = NULL;
	int rc = find_child(dir, name, &there);

	if (rc < 0 || there)
		return rc ?: -EEXIST;
	rc = prepare_name_change(dir, name, mode);
	if (rc == 0)
		rc = space_check(dir->overlay, 0, 1);
	if (rc == 0)
		rc = entry_drop_vanished(dir, name);
	if (rc == 0 && S_ISREG(mode))
		rc = copy_base_data(dir, name);
	return rc < 0 ? rc : copy_up_dir(dir);
}

/* Relocks. If dir is setgid, gives the row of a new file dir's group. */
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
		node->checked = overlay->epoch;
	node_mark_dirty(node);
	entry_set(dentry_get(dir, name), node);
	links_add(dir, node, 1);
	touch_dir(dir);

	*found = (struct found){ .node = node,
				 .name_cacheable = true,
				 .name_is_volatile = name_is_volatile(dir, name) };
	attrs_from(node, NULL, found);
	links_count(node, found);
	return 0;
}

int overlay_link(struct overlay *overlay, struct node *node, struct node *dir, const char *name,
		 struct found *found)
{
	LOCKED(overlay);
	int rc = node->dir ? -EPERM : prepare_node_change(node);

	/* EXDEV makes programs fall back to a copy, as they do across mounts. */
	if (rc < 0)
		return rc == -EROFS ? -EXDEV : rc;
	rc = copy_up_metadata(node) ?: copy_up_times(node, false);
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
	node_mark_dirty(node);
	entry_set(dentry_get(dir, name), node);
	touch_dir(dir);

	*found = (struct found){ 0 };
	if (node_attrs(node, found) < 0)
		attrs_from(node, NULL, found);
	found->node = node_hold(node);
	found->name_cacheable = found->info_cacheable;
	return 0;
}

/* Relocks. Returns -ENOTEMPTY, and remembers name, if it exists. Hidden real files do not count. */
static int check_absent(struct node *dir, const char *name)
{
	scoped(node) child = NULL;
	int rc = find_child(dir, name, &child);

	if (!child && rc != -EACCES)
		return rc;
	g_free(dir->dir->known_child);
	dir->dir->known_child = g_strdup(name);
	return -ENOTEMPTY;
}

/*
 * Relocks. Returns -ENOTEMPTY unless dir is empty. Git tries rmdir after each file that it deletes,
 * so a name from the last try is checked before dir is listed. A random name tends to last longest.
 */
static int check_empty(struct node *dir)
{
	g_autofree char *known_child = g_steal_pointer(&dir->dir->known_child);
	g_autoptr(GPtrArray) names = NULL;
	int rc = known_child ? check_absent(dir, known_child) : 0;
	guint first = g_random_int() / 2;

	if (rc == 0)
		rc = dir_names(dir, &names);
	for (guint i = 0; rc == 0 && i < names->len; i++)
		rc = check_absent(dir, names->pdata[(first + i) % names->len]);
	return rc;
}

/*
 * The kernel guards only the mount points of the caller's own sandbox. Removing another's would
 * detach its mount, and a symlink in its place would redirect a mount that is about to be made.
 */
static bool is_mount_point(const struct node *dir, const char *name)
{
	g_autofree char *path = child_view_path(dir, name);

	return path && policy_is_mount_point(dir->overlay->rules.policy, path);
}

/* Relocks. Checks that node can be unlinked (with as_dir: removed by rmdir), and copies it up. */
static int prepare_removal(struct node *node, const struct node *dir, const char *name, bool as_dir)
{
	if (as_dir != !!node->dir)
		return as_dir ? -ENOTDIR : -EISDIR;
	if (is_mount_point(dir, name))
		return -EBUSY;

	int rc = as_dir ? check_empty(node) : 0;
	return rc ?: copy_up_metadata(node) ?: move_origin_off(node, dir, name);
}

/* The layer's entry of that name, or NULL if an outside edit has parted the name from node. */
static struct dentry *entry_of(const struct node *dir, const char *name, const struct node *node)
{
	struct dentry *dentry = dentry_find(dir, name);

	return dentry && dentry->is_entry && dentry->node == node ? dentry : NULL;
}

static int remove_name(struct overlay *overlay, struct node *dir, const char *name, bool as_dir)
{
	LOCKED(overlay);
	scoped(node) node = NULL;
	int rc = find_child(dir, name, &node);

	if (rc < 0 || !node)
		return rc ?: -ENOENT;

	/* Deleting must work at the size limit, even if it pins a repository first. */
	space_exempt(true);
	rc = prepare_name_change(dir, name, node->mode) ?: prepare_removal(node, dir, name, as_dir);
	space_exempt(false);
	if (rc < 0)
		return rc;

	struct dentry *dentry = entry_of(dir, name, node);
	rc = dentry ? entry_delete(dentry) : -ESTALE;
	if (rc < 0)
		return rc;
	links_add(dir, node, -1);
	touch_dir(dir);
	return 0;
}

int overlay_unlink(struct overlay *overlay, struct node *dir, const char *name)
{
	return remove_name(overlay, dir, name, false);
}

int overlay_rmdir(struct overlay *overlay, struct node *dir, const char *name)
{
	return remove_name(overlay, dir, name, true);
}

/* The source or the target of a rename. */
struct rename_side {
	struct node *dir;
	const char *name;
	struct node *node; /* what is there, or NULL */
};

/* Whether moving a directory from or to this name would move a path that the rules fix in place. */
static bool is_immovable(const struct rename_side *side)
{
	g_autofree char *path = child_view_path(side->dir, side->name);

	return path && policy_denies_rename(side->dir->overlay->rules.policy, path);
}

static bool is_system(const struct rename_side *side)
{
	const struct policy *policy = side->dir->overlay->rules.policy;
	g_autofree char *path =
		policy_has_system(policy) ? child_view_path(side->dir, side->name) : NULL;

	return path && policy_system_root(policy, path);
}

/* Relocks. Copies up the node at from. A directory or large file becomes a redirect. */
static int prepare_move(const struct rename_side *from, const struct rename_side *to)
{
	struct node *node = from->node;

	if (node->dir ? is_immovable(from) || is_immovable(to)
		      : is_mount_point(from->dir, from->name))
		return -EBUSY;

	int rc = copy_up_metadata(node) ?: copy_up_times(node, false);
	if (rc == 0)
		rc = copy_up_small_data(node);
	if (rc == 0 && S_ISREG(node->mode))
		rc = copy_base_data(to->dir, to->name);
	return rc;
}

/* Relocks. Checks the rules for both names, and copies up both nodes and both directories. */
static int prepare_rename(const struct rename_side *from, const struct rename_side *to,
			  bool exchange)
{
	/* Applying one end of such a move would move the real system file. */
	int rc = is_system(from) != is_system(to)
			 ? -EXDEV
			 : prepare_name_change(from->dir, from->name, from->node->mode);

	if (rc == 0)
		rc = prepare_name_change(to->dir, to->name, from->node->mode);
	if (rc == 0 && !to->node)
		rc = entry_drop_vanished(to->dir, to->name);
	else if (rc == 0)
		rc = exchange ? prepare_move(to, from)
			      : prepare_removal(to->node, to->dir, to->name, from->node->dir);
	if (rc == 0)
		rc = prepare_move(from, to);
	return rc < 0 ? rc : copy_up_dir(to->dir);
}

static void add_renamed_entry(struct node *node, const struct rename_side *side)
{
	entry_set(dentry_get(side->dir, side->name), node);
	links_add(side->dir, node, 1);
	node->row->ctime = time_now();
	node_mark_dirty(node);
	touch_dir(side->dir);
}

/* Moves the entries, without unlocking. Returns -ESTALE if an outside edit has come between. */
static int rename_prepared(const struct rename_side *from, const struct rename_side *to,
			   bool exchange)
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
	if (target)
		links_add(to->dir, to->node, -1);
	entry_clear(source);
	links_add(from->dir, from->node, -1);
	touch_dir(from->dir);
	add_renamed_entry(from->node, to);
	if (target && exchange)
		add_renamed_entry(to->node, from);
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
	int rc = find_child(dir, name, &source);
	if (rc == 0)
		rc = find_child(new_dir, new_name, &target);
	if (rc < 0 || !source || (exchange && !target))
		return rc ?: -ENOENT;
	if (target && (flags & RENAME_NOREPLACE))
		return -EEXIST;
	if (source == target)
		return 0;

	struct rename_side from = { dir, name, source }, to = { new_dir, new_name, target };
	/* The target's fsynced content is about to go, so the source must survive a power cut. */
	if (target && !exchange && node_is_fsynced(target))
		rc = node_fsync(source);
	if (rc == 0)
		rc = prepare_rename(&from, &to, exchange);
	return rc < 0 ? rc : rename_prepared(&from, &to, exchange);
}
