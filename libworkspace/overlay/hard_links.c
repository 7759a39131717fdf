/*
 * Keeps a metacopy's origin right when its real hard links change. A metacopy reads from one real
 * path, its origin. Its other hard links have entries so that they show the sandbox's writes. If
 * the user replaces one link outside, the others must keep the old file.
 */

#include "internal.h"

#include "layer/path_walk.h"

/* The inode number that dentry shared with its node's origin at copy-up, or 0 if it was no link. */
static uint64_t linked_ino(const struct dentry *dentry)
{
	const struct node *node = dentry->node;
	g_autofree char *path = dentry->base ? dentry_real_path(dentry) : NULL;
	scoped_base_row own = { 0 };
	scoped_base_row other = { 0 };

	if (!path || node->dir || strcmp(path, node->row->origin) == 0 ||
	    base_find(node->overlay, node->row->origin, &other) <= 0 ||
	    other.fingerprint.nlink < 2 || base_find(node->overlay, path, &own) <= 0)
		return 0;
	return own.fingerprint.ino == other.fingerprint.ino ? own.fingerprint.ino : 0;
}

int move_origin_off(struct node *node, const struct node *dir, const char *name)
{
	if (!node->row || node->row->names < 2 || !node_reads_origin(node->row) ||
	    !node_is_in_place(node, dir, name))
		return 0;
	for (const struct dentry *dentry = node->dentries; dentry; dentry = dentry->next) {
		if (linked_ino(dentry)) {
			node_redirect(node, dentry_real_path(dentry));
			return 0;
		}
	}
	return copy_up_small_data(node);
}

/* An error, such as that of a mount that does not answer, is no proof that the file is gone. */
static bool may_have_ino(const char *path, uint64_t ino)
{
	struct file_info real;
	int rc = real_stat(path, &real);

	return rc == 0 ? real.ino == ino : !real_is_missing(rc);
}

int drop_broken_link(struct node *node, struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);
	uint64_t ino = node->row->flags & NODE_UPPER_ATTRS ? 0 : linked_ino(dentry);

	if (!ino)
		return 0;

	g_autofree char *path = dentry_real_path(dentry);
	g_autofree char *origin = g_strdup(node->row->origin);
	bool still_linked =
		UNLOCKED(node->overlay, may_have_ino(path, ino) && may_have_ino(origin, ino));

	dentry = dentry_find(dir, name);
	if (!dentry || dentry->node != node || !node->row || !node_reads_origin(node->row))
		return -EAGAIN;
	if (still_linked)
		return 0;
	node->row->unseen = 0;
	return entry_drop_vanished(dir, name) ?: -EAGAIN;
}

int redirect_to_rename(struct node *node, struct node *dir, const char *name)
{
	/* A new directory has no origin, but the user may have created it outside too. */
	g_autofree char *path = child_real_path(dir, name) ?: child_view_path(dir, name);
	scoped_base_row base = { 0 };
	struct file_info real;

	if (!path)
		return 0;
	int rc = UNLOCKED(node->overlay, real_stat_visible(node->overlay, -1, path, &real));

	struct dentry *dentry = dentry_find(dir, name);
	if (!dentry || dentry->node != node || !node->row || !node_reads_origin(node->row))
		return -EAGAIN;
	if (rc < 0 || base_find(node->overlay, path, &base) < 0 ||
	    !is_renamed_origin(node->row, &base, &real))
		return 0;
	node_redirect(node, g_steal_pointer(&path));
	if (dir->dir->origin)
		dentry_record_base(dentry, &real);
	return -EAGAIN;
}
