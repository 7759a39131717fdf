#include "internal.h"

#include "layer/path_walk.h"

/*
 * A node has one origin, but its real file may have other hard links, its twins. They are entries
 * only so that they show a later write. What the user does to one name must not show at another.
 */

/* The inode number that a twin shared with the origin, or 0 for any other name. */
static uint64_t twin_number(const struct dentry *dentry)
{
	const struct node *node = dentry->node;
	g_autofree char *place = dentry->base ? dentry_real_path(dentry) : NULL;
	scoped_base_row own = { 0 };
	scoped_base_row other = { 0 };

	if (!place || node->dir || strcmp(place, node->row->origin) == 0 ||
	    base_find(node->overlay, node->row->origin, &other) <= 0 ||
	    other.fingerprint.nlink < 2 || base_find(node->overlay, place, &own) <= 0)
		return 0;
	return own.fingerprint.ino == other.fingerprint.ino ? own.fingerprint.ino : 0;
}

int leave_origin(struct node *node, const struct node *dir, const char *name)
{
	if (!node->row || node->row->names < 2 || !node_reads_origin(node->row) ||
	    !node_is_in_place(node, dir, name))
		return 0;
	for (const struct dentry *dentry = node->dentries; dentry; dentry = dentry->next) {
		if (twin_number(dentry)) {
			node_redirect(node, dentry_real_path(dentry));
			return 0;
		}
	}
	return copy_up_small_data(node);
}

static bool has_number(const char *path, uint64_t number)
{
	struct file_info real;

	return real_stat(path, &real) == 0 && real.ino == number;
}

int part_twin(struct node *node, struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);
	uint64_t number = node->row->flags & NODE_UPPER_ATTRS ? 0 : twin_number(dentry);

	if (!number)
		return 0;

	g_autofree char *place = dentry_real_path(dentry);
	g_autofree char *origin = g_strdup(node->row->origin);
	bool together =
		UNLOCKED(node->overlay, has_number(place, number) && has_number(origin, number));

	dentry = dentry_find(dir, name);
	if (!dentry || dentry->node != node || !node->row || !node_reads_origin(node->row))
		return -EAGAIN;
	if (together)
		return 0;
	node->row->unseen = 0;
	return drop_vanished(dir, name) ?: -EAGAIN;
}

int follow_real_rename(struct node *node, struct node *dir, const char *name)
{
	/* A new directory has no origin, but the real one may have been made alike too. */
	g_autofree char *place = child_real_path(dir, name) ?: child_view_path(dir, name);
	scoped_base_row base = { 0 };
	struct file_info real;

	if (!place)
		return 0;
	int rc = UNLOCKED(node->overlay, real_look(node->overlay, -1, place, &real));

	struct dentry *dentry = dentry_find(dir, name);
	if (!dentry || dentry->node != node || !node->row || !node_reads_origin(node->row))
		return -EAGAIN;
	if (rc < 0 || base_find(node->overlay, place, &base) < 0 ||
	    !is_renamed_origin(node->row, &base, &real))
		return 0;
	node_redirect(node, g_steal_pointer(&place));
	if (dir->dir->origin)
		dentry_cover(dentry, &real);
	return -EAGAIN;
}
