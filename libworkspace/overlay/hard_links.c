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

void follow_link(struct node *node, const struct dentry *dentry)
{
	g_free(node->row->origin);
	node->row->origin = dentry_real_path(dentry);
	save_node(node);
}

int leave_origin(struct node *node, const struct node *dir, const char *name)
{
	g_autofree char *place = dir->dir->origin ? path_join(dir->dir->origin, name) : NULL;

	if (!node->row || node->row->names < 2 || !node_reads_origin(node->row) ||
	    g_strcmp0(place, node->row->origin) != 0)
		return 0;
	for (const struct dentry *dentry = node->dentries; dentry; dentry = dentry->next) {
		if (twin_number(dentry)) {
			follow_link(node, dentry);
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
	overlay_unlock(node->overlay);
	bool together = has_number(place, number) && has_number(origin, number);
	overlay_lock(node->overlay);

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
	g_autofree char *parent = g_strdup(dir->dir->origin) ?: node_view_path(dir);
	g_autofree char *place = parent ? path_join(parent, name) : NULL;
	scoped_base_row base = { 0 };
	struct file_info real;

	if (!place)
		return 0;
	overlay_unlock(node->overlay);
	int rc = real_look(node->overlay, -1, place, &real);
	overlay_lock(node->overlay);

	struct dentry *dentry = dentry_find(dir, name);
	if (!dentry || dentry->node != node || !node->row || !node_reads_origin(node->row))
		return -EAGAIN;
	if (rc < 0 || base_find(node->overlay, place, &base) < 0 ||
	    !is_renamed_origin(node->row, &base, &real))
		return 0;
	g_free(node->row->origin);
	node->row->origin = g_steal_pointer(&place);
	save_node(node);
	if (dir->dir->origin)
		dentry_cover(dentry, &real);
	return -EAGAIN;
}
