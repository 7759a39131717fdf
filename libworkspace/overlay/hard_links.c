#include "internal.h"

#include "layer/path_walk.h"

/*
 * A node has one origin, but its real file may have other hard links, its twins. They are entries
 * only so that they show a later write. What the user does to one name must not show at another.
 */

/* The inode number that a twin shared with the origin, or 0 for any other name. */
static uint64_t twin_number(const struct link *link)
{
	const struct node *node = link->node;
	g_autofree char *place = link->base ? link_real_path(link) : NULL;
	scoped_base_row own = { 0 };
	scoped_base_row other = { 0 };

	if (!place || node->dir || strcmp(place, node->row->origin) == 0 ||
	    base_find(node->tree, node->row->origin, &other) <= 0 || other.print.nlink < 2 ||
	    base_find(node->tree, place, &own) <= 0)
		return 0;
	return own.print.ino == other.print.ino ? own.print.ino : 0;
}

void follow_link(struct node *node, const struct link *link)
{
	g_free(node->row->origin);
	node->row->origin = link_real_path(link);
	save_node(node);
}

int leave_origin(struct node *node, const struct node *dir, const char *name)
{
	g_autofree char *place = dir->dir->origin ? path_join(dir->dir->origin, name) : NULL;

	if (!node->row || node->row->names < 2 || !node_follows(node->row) ||
	    g_strcmp0(place, node->row->origin) != 0)
		return 0;
	for (const struct link *link = node->links; link; link = link->next) {
		if (twin_number(link)) {
			follow_link(node, link);
			return 0;
		}
	}
	return own_small_data(node);
}

static bool has_number(const char *path, uint64_t number)
{
	struct file_info real;

	return real_stat(path, &real) == 0 && real.ino == number;
}

int part_twin(struct node *node, struct node *dir, const char *name)
{
	const struct link *link = link_find(dir, name);
	uint64_t number = node->row->flags & NODE_OWN_ATTRS ? 0 : twin_number(link);

	if (!number)
		return 0;

	g_autofree char *place = link_real_path(link);
	g_autofree char *origin = g_strdup(node->row->origin);
	tree_unlock(node->tree);
	bool together = has_number(place, number) && has_number(origin, number);
	tree_lock(node->tree);

	link = link_find(dir, name);
	if (!link || link->node != node || !node->row || !node_follows(node->row))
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
	tree_unlock(node->tree);
	int rc = real_look(node->tree, -1, place, &real);
	tree_lock(node->tree);

	struct link *link = link_find(dir, name);
	if (!link || link->node != node || !node->row || !node_follows(node->row))
		return -EAGAIN;
	if (rc < 0 || base_find(node->tree, place, &base) < 0 ||
	    !is_renamed_origin(node->row, &base, &real))
		return 0;
	g_free(node->row->origin);
	node->row->origin = g_steal_pointer(&place);
	save_node(node);
	if (dir->dir->origin)
		link_cover(link, &real);
	return -EAGAIN;
}
