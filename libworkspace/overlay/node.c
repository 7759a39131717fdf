#include "internal.h"

#include "store/content.h"

#include <stddef.h>

static struct link *link_of_name(const char *name)
{
	return name ? (struct link *)(name - offsetof(struct link, name)) : NULL;
}

static void free_link_of_name(void *name)
{
	g_free(link_of_name(name));
}

struct node *node_new(struct tree *tree, uint32_t mode)
{
	struct node *node = g_new0(struct node, 1);

	node->tree = tree;
	node->mode = mode;
	node->holds = 1;
	if (S_ISDIR(mode)) {
		node->dir = g_new0(struct dir, 1);
		node->dir->links =
			g_hash_table_new_full(g_str_hash, g_str_equal, free_link_of_name, NULL);
	}
	g_hash_table_add(tree->all, node);
	return node;
}

struct node *node_hold(struct node *node)
{
	node->holds++;
	return node;
}

void node_set_origin(struct node *node, const char *origin)
{
	struct dir *dir = node->dir;

	if (g_strcmp0(dir->origin, origin) == 0)
		return;
	watch_forget(node);
	g_free(dir->origin);
	dir->origin = g_strdup(origin);
	dir->git = GIT_UNKNOWN;
}

static void drop_row(struct node *node)
{
	if (!node->row)
		return;
	if (g_hash_table_lookup(node->tree->by_id, &node->row->id) == node)
		g_hash_table_remove(node->tree->by_id, &node->row->id);
	node_row_clear(node->row);
	g_clear_pointer(&node->row, g_free);
}

void node_set_row(struct node *node, struct node_row *row)
{
	drop_row(node);
	if (!row)
		return;
	node->row = g_memdup2(row, sizeof(*row));
	*row = (struct node_row){ 0 };
	row = node->row;
	g_hash_table_replace(node->tree->by_id, &row->id, node);

	node->mode = row->mode;
	node->real_ino = row->real_ino;
	node->btime = row->real_btime;
	if (!node->ino)
		node->ino = row->ino ?: synthetic_number(row->id);
	if (node->dir)
		node_set_origin(node, node_follows(row) ? row->origin : NULL);
	else if (row->real_ino)
		g_hash_table_replace(node->tree->by_ino, &node->ino, node);
}

static int load_entry(const char *name, int64_t id, void *dir)
{
	struct link *link = link_get(dir, name);

	link->is_entry = true;
	link->id = id;
	link->base = id == WHITEOUT ? BASE_PRINT : BASE_NONE;
	return 0;
}

static int load_base(const struct base_row *base, void *dir)
{
	struct link *link = link_find(dir, path_name(base->path));

	if (link && link->is_entry)
		link->base = base->content ? BASE_KEPT : BASE_PRINT;
	return 0;
}

int dir_load(struct node *dir)
{
	struct store *store = dir->tree->store;
	int rc = entries_each(store, GENERATION_NOW, dir->row->id, load_entry, dir);

	if (rc < 0 || !dir->dir->origin)
		return rc;
	return bases_each(store, GENERATION_NOW, dir->dir->origin, false, load_base, dir);
}

int node_load(struct tree *tree, int64_t id, struct node **out)
{
	struct node *known = g_hash_table_lookup(tree->by_id, &id);
	struct node_row row;

	if (known) {
		*out = node_hold(known);
		return 0;
	}
	int rc = node_get(tree->store, GENERATION_NOW, id, &row);
	if (rc <= 0)
		return rc ?: -EUCLEAN;

	scoped(node) node = node_new(tree, row.mode);
	node_set_row(node, &row);
	node->saved = true;
	rc = node->dir ? dir_load(node) : 0;
	if (rc == 0)
		*out = g_steal_pointer(&node);
	return rc;
}

static void node_free(struct node *node)
{
	node_unlist_number(node);
	file_replace(node, -1);
	drop_row(node);
	g_hash_table_remove(node->tree->replaced, node);
	if (node->dir) {
		node_set_origin(node, NULL);
		g_hash_table_unref(node->dir->links);
		g_clear_pointer(&node->dir->formers, g_hash_table_unref);
		listing_release(node->dir->listing);
		g_free(node->dir->witness);
		g_free(node->dir);
	}
	g_free(node->former);
	g_free(node->unsynced);
	g_free(node);
}

/* Returns the directory, whose hold is now the caller's. */
static struct node *unhook(struct node *node, struct link *link)
{
	struct node *dir = link->dir;
	struct link **at = &node->links;

	while (*at != link)
		at = &(*at)->next;
	*at = link->next;
	link->node = NULL;
	link->next = NULL;
	if (!link->is_entry)
		g_hash_table_remove(dir->dir->links, link->name);
	return dir;
}

bool node_owns_content(const struct node *node)
{
	return node->row->content && !(node->row->flags & NODE_SHARED) &&
	       !content_is_frozen(&node->tree->counters, node->row->content);
}

static bool leaves_garbage(const struct node *node)
{
	return node_is_dead(node) && node_owns_content(node);
}

void node_release(struct node *node)
{
	/* Freeing a node releases its directories, and a tree may be too deep for recursion. */
	GSList *more = NULL;

	while (node) {
		if (--node->holds == 0) {
			while (node->links)
				more = g_slist_prepend(more, unhook(node, node->links));
			if (node->former)
				more = g_slist_prepend(more, former_unhook(node));
			if (leaves_garbage(node))
				save_garbage(node->tree, node->row->content);
			g_hash_table_remove(node->tree->all, node);
			node_free(node);
		}
		node = more ? more->data : NULL;
		more = g_slist_delete_link(more, more);
	}
}

void nodes_give_up_deleted(struct tree *tree)
{
	GHashTableIter each;
	void *node;

	g_hash_table_iter_init(&each, tree->all);
	while (g_hash_table_iter_next(&each, &node, NULL))
		if (leaves_garbage(node))
			save_garbage(tree, ((struct node *)node)->row->content);
}

void nodes_free_all(struct tree *tree)
{
	GHashTableIter each;
	void *node;

	g_hash_table_iter_init(&each, tree->all);
	while (g_hash_table_iter_next(&each, &node, NULL))
		node_free(node);
}

void node_wait(struct node *node)
{
	while (node->busy)
		pthread_cond_wait(&node->tree->idle, &node->tree->lock);
}

void node_done(struct node *node)
{
	node->busy = false;
	pthread_cond_broadcast(&node->tree->idle);
}

bool node_is_dead(const struct node *node)
{
	return node->row && !node->row->names && !node->row->unseen;
}

bool node_is_following(const struct node *node)
{
	return !node->row || node_follows(node->row);
}

char *link_real_path(const struct link *link)
{
	const char *dir = link->dir->dir->origin;

	return dir ? path_join(dir, link->name) : NULL;
}

char *node_real_path(const struct node *node)
{
	if (node->row)
		return g_strdup(node->row->origin);
	if (node->dir)
		return g_strdup(node->dir->origin);
	return node->links ? link_real_path(node->links) : NULL;
}

char *node_view_path(const struct node *node)
{
	const struct node *at = node;
	size_t length = 0;

	for (; at->links; at = at->links->dir)
		length += strlen(at->links->name) + 1;
	if (at != node->tree->root)
		return NULL;
	if (length == 0)
		return g_strdup("/");

	char *path = g_malloc0(length + 1);
	for (at = node; at->links; at = at->links->dir) {
		size_t size = strlen(at->links->name);

		length -= size + 1;
		path[length] = '/';
		memcpy(path + length + 1, at->links->name, size);
	}
	return path;
}

struct link *link_find(const struct node *dir, const char *name)
{
	return link_of_name(g_hash_table_lookup(dir->dir->links, name));
}

struct link *link_get(struct node *dir, const char *name)
{
	struct link *link = link_find(dir, name);

	if (!link) {
		size_t size = strlen(name) + 1;

		link = g_malloc0(sizeof(*link) + size);
		link->dir = dir;
		memcpy(link->name, name, size);
		g_hash_table_add(dir->dir->links, link->name);
	}
	return link;
}

void link_attach(struct link *link, struct node *node)
{
	node_hold(link->dir);
	link->node = node;
	link->next = node->links;
	node->links = link;
	if (node->dir && node->dir->watch > 0)
		watch_if_moved(node);
}

void link_detach(struct link *link)
{
	if (link->node)
		node_release(unhook(link->node, link));
	else if (!link->is_entry)
		g_hash_table_remove(link->dir->dir->links, link->name);
}

GPtrArray *dir_links(const struct node *dir)
{
	GPtrArray *links = g_ptr_array_sized_new(g_hash_table_size(dir->dir->links));
	GHashTableIter each;
	void *name;

	g_hash_table_iter_init(&each, dir->dir->links);
	while (g_hash_table_iter_next(&each, &name, NULL))
		g_ptr_array_add(links, link_of_name(name));
	return links;
}
