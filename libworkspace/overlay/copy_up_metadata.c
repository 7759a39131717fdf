#include "internal.h"

void entry_set(struct link *link, struct node *node)
{
	link->is_entry = true;
	if (link->node != node) {
		link_detach(link);
		link_attach(link, node);
	}
	link->id = node->row->id;
	save_entry(link->dir, link->name, link->id);
}

void entry_clear(struct link *link)
{
	save_entry(link->dir, link->name, link->base ? WHITEOUT : NO_ENTRY);
	link->is_entry = link->base;
	link->id = WHITEOUT;
	link_detach(link);
}

static void drop_base(struct link *link)
{
	g_autofree char *path = link_real_path(link);

	if (path)
		save_base(link->dir->tree, &(struct base_row){ .path = path });
	link->base = BASE_NONE;
}

/* Adds the subdirectories that it drops to below, held. */
static void clear_entries(struct node *dir, GPtrArray *below)
{
	g_autoptr(GPtrArray) links = dir_links(dir);

	for (guint i = 0; i < links->len; i++) {
		struct link *link = links->pdata[i];
		scoped(node) node = NULL;

		if (link->id != WHITEOUT && node_load(dir->tree, link->id, &node) == 0) {
			node->row->names--;
			save_node(node);
			drop_base(link);
			if (node->dir)
				g_ptr_array_add(below, node_hold(node));
		}
		link->base = BASE_NONE;
		if (link->is_entry)
			entry_clear(link);
		else
			link_detach(link);
	}
	dir->row->flags |= NODE_OWN_DATA;
	node_set_origin(dir, NULL);
}

/* All that is left in a directory that looks empty stands for nothing. */
static void clear_tree(struct node *top)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, node_hold(top));
	while (pending->len > 0) {
		scoped(node) dir = g_ptr_array_remove_index(pending, pending->len - 1);

		clear_entries(dir, pending);
	}
}

int entry_delete(struct link *link)
{
	scoped(node) node = NULL;
	int rc = node_load(link->dir->tree, link->id, &node);

	if (rc != 0)
		return rc;
	entry_clear(link);
	if (node->dir)
		clear_tree(node);
	if (--node->row->names == 0 && node->row->content && !(node->row->flags & NODE_LINKED))
		node->tree->used -= node->row->size;
	node->row->ctime = time_now();
	save_node(node);
	return 0;
}

int drop_vanished(struct node *dir, const char *name)
{
	struct link *link = link_find(dir, name);

	if (!link || !link->is_entry || link->id == WHITEOUT)
		return 0;
	drop_base(link);
	return entry_delete(link);
}

/* Its times are older than any, so the real ones show. */
static void enrol_one_dir(struct node *dir)
{
	struct node_row row = {
		.id = dir->tree->counters.next_node++,
		.mode = dir->mode,
		.uid = getuid(),
		.gid = getgid(),
		.names = 1,
		.atime = time_now(),
		.origin = g_strdup(dir->dir->origin),
	};

	node_set_row(dir, &row);
	save_node(dir);
	entry_set(dir->links, dir);
}

int enrol_dir(struct node *dir)
{
	if (dir->row)
		return node_is_dead(dir) ? -ENOENT : 0;

	g_autoptr(GPtrArray) way = g_ptr_array_new();
	for (; !dir->row; dir = dir->links->dir) {
		if (!dir->links)
			return -ENOENT;
		g_ptr_array_add(way, dir);
	}
	while (way->len > 0)
		enrol_one_dir(g_ptr_array_remove_index(way, way->len - 1));
	return 0;
}

void link_cover(struct link *link, const struct file_info *real)
{
	g_autofree char *path = link_real_path(link);
	struct base_row base = {
		.path = path,
		.mode = real->mode,
		.target = link->node->row->target,
		.print = fingerprint_of(real),
	};

	save_base(link->dir->tree, &base);
	link->base = BASE_PRINT;
}

int enrol_link(struct link *link, const struct file_info *real)
{
	struct node *node = link->node;
	int rc = enrol_dir(link->dir);

	if (rc < 0)
		return rc;
	if (node->row->names++ == 0 && node_follows(node->row))
		follow_link(node, link);
	node->row->unseen -= node->row->unseen > 0;
	save_node(node);
	link_cover(link, real);
	entry_set(link, node);
	return 0;
}

/* A directory that merely leads to changes has a row, but gets a base only when it changes. */
static int enrol_changing_dir(struct node *dir)
{
	struct file_info real;
	int rc = enrol_dir(dir);

	if (rc < 0 || !dir->links || dir->links->base || !dir->dir->origin)
		return rc == -ENOENT && dir->row ? 0 : rc;

	g_autofree char *place = link_real_path(dir->links);
	if (g_strcmp0(place, dir->dir->origin) != 0)
		return 0;
	tree_unlock(dir->tree);
	rc = real_look(dir->tree, -1, place, &real);
	tree_lock(dir->tree);
	if (rc == 0 && S_ISDIR(real.mode) && dir->links && !dir->links->base)
		link_cover(dir->links, &real);
	return rc == -ENOENT ? 0 : rc;
}

/* Looking a name up makes it an entry if it still leads to the node, and else takes it away. */
static void enrol_other_names(struct node *node)
{
	for (struct link *link = node->links; link;) {
		if (link->is_entry) {
			link = link->next;
			continue;
		}
		scoped(node) dir = node_hold(link->dir);
		g_autofree char *name = g_strdup(link->name);
		struct found found = { 0 };

		link_detach(link);
		if (resolve(dir, name, -1, &found) == 0)
			node_release(found.node);
		link = node->links;
	}
}

int enrol(struct node *node)
{
	if (node->dir)
		return enrol_changing_dir(node);
	if (node->row)
		return 0;

	g_autofree char *target = NULL;
	struct file_info real;
	int rc = node_look(node, &real);
	g_autofree char *path = node_real_path(node);

	if (rc == 0 && path && S_ISLNK(real.mode)) {
		tree_unlock(node->tree);
		rc = real_readlink(path, &target);
		tree_lock(node->tree);
	}
	if (node->row)
		return 0;
	if (rc < 0 || !path || !node->links || !node_is(node, &real))
		return rc < 0 && rc != -ENOENT && rc != HIDDEN ? rc : -ESTALE;
	rc = enrol_dir(node->links->dir);
	if (rc < 0)
		return rc;

	struct node_row row = node_row_of_real(path, &real);
	row.id = node->tree->counters.next_node++;
	row.unseen = real.nlink;
	row.ino = node->ino;
	row.real_ino = node->real_ino;
	row.real_btime = node->btime;
	row.target = g_steal_pointer(&target);
	node_set_row(node, &row);
	rc = enrol_link(node->links, &real);
	enrol_other_names(node);
	return rc;
}
