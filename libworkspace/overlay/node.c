/* Nodes and dentries in memory: their creation, reference counts and paths. */

#include "internal.h"

#include <stddef.h>

/* A directory's hash table stores only the names. Returns the dentry that contains one. */
static struct dentry *dentry_of_name(const char *name)
{
	return name ? (struct dentry *)(name - offsetof(struct dentry, name)) : NULL;
}

static void free_dentry_of_name(void *name)
{
	g_free(dentry_of_name(name));
}

struct node *node_new(struct overlay *overlay, uint32_t mode)
{
	struct node *node = g_new0(struct node, 1);

	node->overlay = overlay;
	node->mode = mode;
	node->refs = 1;
	node->serial = ++overlay->serial;
	if (S_ISDIR(mode)) {
		node->dir = g_new0(struct dir, 1);
		node->dir->dentries =
			g_hash_table_new_full(g_str_hash, g_str_equal, free_dentry_of_name, NULL);
	}
	g_hash_table_add(overlay->all, node);
	return node;
}

struct node *node_hold(struct node *node)
{
	assert_locked(node->overlay);
	assert(node->refs > 0);
	node->refs++;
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

void node_redirect(struct node *node, char *origin)
{
	g_free(node->row->origin);
	node->row->origin = origin;
	if (node->dir)
		node_set_origin(node, origin);
	node_mark_dirty(node);
}

static void drop_row(struct node *node)
{
	if (!node->row)
		return;
	if (g_hash_table_lookup(node->overlay->by_id, &node->row->id) == node)
		g_hash_table_remove(node->overlay->by_id, &node->row->id);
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
	g_hash_table_replace(node->overlay->by_id, &row->id, node);

	node->mode = row->mode;
	node->real_ino = row->real_ino;
	node->btime = row->real_btime;
	if (!node->ino)
		node->ino = row->ino ?: synthetic_ino(row->id);
	if (node->dir)
		node_set_origin(node, node_reads_origin(row) ? row->origin : NULL);
	else if (row->real_ino)
		g_hash_table_replace(node->overlay->by_ino, &node->ino, node);
}

static int load_entry(const char *name, int64_t id, void *dir)
{
	struct dentry *dentry = dentry_get(dir, name);

	dentry->is_entry = true;
	dentry->id = id;
	dentry->base = id == WHITEOUT ? BASE_FINGERPRINT : BASE_NONE;
	return 0;
}

static int load_base(const struct base_row *base, void *dir)
{
	struct dentry *dentry = dentry_find(dir, path_name(base->path));

	if (dentry && dentry->is_entry)
		dentry->base = base->content ? BASE_COPIED : BASE_FINGERPRINT;
	return 0;
}

int dir_load(struct node *dir)
{
	struct store *store = dir->overlay->store;
	int rc = entries_each(store, GENERATION_NOW, dir->row->id, load_entry, dir);

	if (rc < 0 || !dir->dir->origin)
		return rc;
	return bases_each(store, GENERATION_NOW, dir->dir->origin, false, load_base, dir);
}

int node_load(struct overlay *overlay, int64_t id, struct node **out)
{
	struct node *known = g_hash_table_lookup(overlay->by_id, &id);
	struct node_row row;

	if (known) {
		*out = node_hold(known);
		return 0;
	}
	int rc = node_get(overlay->store, GENERATION_NOW, id, &row);
	if (rc <= 0)
		return rc ?: -EUCLEAN;

	scoped(node) node = node_new(overlay, row.mode);
	node_set_row(node, &row);
	node->saved = true;
	rc = node->dir ? dir_load(node) : 0;
	if (rc == 0)
		*out = g_steal_pointer(&node);
	return rc;
}

static void node_free(struct node *node)
{
	node_unhash_ino(node);
	file_replace(node, -1);
	drop_row(node);
	g_hash_table_remove(node->overlay->replaced, node);
	if (node->dir) {
		node_set_origin(node, NULL);
		g_hash_table_unref(node->dir->dentries);
		g_clear_pointer(&node->dir->detached, g_hash_table_unref);
		dir_cache_release(node->dir->cache);
		g_free(node->dir->known_child);
		g_free(node->dir);
	}
	g_free(node->detached);
	g_free(node->unsynced);
	g_free(node);
}

/* Unlinks dentry from node, and frees it unless it is an entry. The caller releases the result. */
static struct node *unlink_dentry(struct node *node, struct dentry *dentry)
{
	struct node *dir = dentry->dir;
	struct dentry **at = &node->dentries;

	while (*at != dentry)
		at = &(*at)->next;
	*at = dentry->next;
	dentry->node = NULL;
	dentry->next = NULL;
	if (!dentry->is_entry)
		g_hash_table_remove(dir->dir->dentries, dentry->name);
	return dir;
}

bool node_owns_content(const struct node *node)
{
	return node->row->content && !(node->row->flags & NODE_BASE_SHARES_DATA) &&
	       !content_is_frozen(&node->overlay->counters, node->row->content);
}

/* Whether the node is deleted and has a content that nothing else refers to. */
static bool leaves_garbage(const struct node *node)
{
	return node_is_dead(node) && node_owns_content(node);
}

void node_release(struct node *node)
{
	/* Freeing a node releases its parents. A tree may be too deep to do that recursively. */
	GSList *more = NULL;

	while (node) {
		assert_locked(node->overlay);
		assert(node->refs > 0);
		if (--node->refs == 0) {
			assert(!node->dirty && !node->busy);
			while (node->dentries)
				more = g_slist_prepend(more, unlink_dentry(node, node->dentries));
			if (node->detached)
				more = g_slist_prepend(more, detached_clear(node));
			if (leaves_garbage(node))
				queue_garbage(node->overlay, node->row->content);
			g_hash_table_remove(node->overlay->all, node);
			node_free(node);
		}
		node = more ? more->data : NULL;
		more = g_slist_delete_link(more, more);
	}
}

void nodes_drop_deleted(struct overlay *overlay)
{
	GHashTableIter each;
	void *node;

	g_hash_table_iter_init(&each, overlay->all);
	while (g_hash_table_iter_next(&each, &node, NULL))
		if (leaves_garbage(node))
			queue_garbage(overlay, ((struct node *)node)->row->content);
}

void overlay_open_contents(struct overlay *overlay, GArray *contents)
{
	LOCKED(overlay);
	GHashTableIter each;
	struct node *node;

	g_hash_table_iter_init(&each, overlay->all);
	while (g_hash_table_iter_next(&each, (void **)&node, NULL))
		if (node_is_dead(node) && node->row->content)
			g_array_append_val(contents, node->row->content);
}

void nodes_free_all(struct overlay *overlay)
{
	GHashTableIter each;
	void *node;

	g_hash_table_iter_init(&each, overlay->all);
	while (g_hash_table_iter_next(&each, &node, NULL))
		node_free(node);
}

void node_wait(struct node *node)
{
	while (node->busy)
		pthread_cond_wait(&node->overlay->idle, &node->overlay->lock);
}

void node_set_busy(struct node *node, bool busy)
{
	assert(node->busy != busy);
	node->busy = busy;
	if (!busy)
		pthread_cond_broadcast(&node->overlay->idle);
}

bool node_is_dead(const struct node *node)
{
	return node->row && !node->row->names && !node->row->unseen;
}

bool node_reads_lower(const struct node *node)
{
	return !node->row || node_reads_origin(node->row);
}

char *child_real_path(const struct node *dir, const char *name)
{
	return dir->dir->origin ? path_join(dir->dir->origin, name) : NULL;
}

char *child_view_path(const struct node *dir, const char *name)
{
	g_autofree char *parent = node_view_path(dir);

	return parent ? path_join(parent, name) : NULL;
}

char *dentry_real_path(const struct dentry *dentry)
{
	return child_real_path(dentry->dir, dentry->name);
}

bool node_is_in_place(const struct node *node, const struct node *dir, const char *name)
{
	g_autofree char *path = child_real_path(dir, name);

	return g_strcmp0(path, node->row->origin) == 0;
}

char *node_real_path(const struct node *node)
{
	if (node->row)
		return g_strdup(node->row->origin);
	if (node->dir)
		return g_strdup(node->dir->origin);
	return node->dentries ? dentry_real_path(node->dentries) : NULL;
}

char *node_view_path(const struct node *node)
{
	const struct node *at = node;
	size_t length = 0;

	for (; at->dentries; at = at->dentries->dir)
		length += strlen(at->dentries->name) + 1;
	if (at != node->overlay->root)
		return NULL;
	if (length == 0)
		return g_strdup("/");

	char *path = g_malloc0(length + 1);
	for (at = node; at->dentries; at = at->dentries->dir) {
		size_t size = strlen(at->dentries->name);

		length -= size + 1;
		path[length] = '/';
		memcpy(path + length + 1, at->dentries->name, size);
	}
	return path;
}

struct dentry *dentry_find(const struct node *dir, const char *name)
{
	assert_locked(dir->overlay);
	return dentry_of_name(g_hash_table_lookup(dir->dir->dentries, name));
}

struct dentry *dentry_get(struct node *dir, const char *name)
{
	struct dentry *dentry = dentry_find(dir, name);

	if (!dentry) {
		size_t size = strlen(name) + 1;

		dentry = g_malloc0(sizeof(*dentry) + size);
		dentry->dir = dir;
		memcpy(dentry->name, name, size);
		g_hash_table_add(dir->dir->dentries, dentry->name);
	}
	return dentry;
}

void dentry_attach(struct dentry *dentry, struct node *node)
{
	assert(!dentry->node);
	node_hold(dentry->dir);
	dentry->node = node;
	dentry->next = node->dentries;
	node->dentries = dentry;
	if (node->dir && node->dir->watch > 0)
		watch_if_redirected(node);
}

void dentry_detach(struct dentry *dentry)
{
	if (dentry->node)
		node_release(unlink_dentry(dentry->node, dentry));
	else if (!dentry->is_entry)
		g_hash_table_remove(dentry->dir->dir->dentries, dentry->name);
}

GPtrArray *dir_dentries(const struct node *dir)
{
	GPtrArray *dentries = g_ptr_array_sized_new(g_hash_table_size(dir->dir->dentries));
	GHashTableIter each;
	void *name;

	g_hash_table_iter_init(&each, dir->dir->dentries);
	while (g_hash_table_iter_next(&each, &name, NULL))
		g_ptr_array_add(dentries, dentry_of_name(name));
	return dentries;
}
