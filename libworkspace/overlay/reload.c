#include "internal.h"

#include "store/rewind.h"

/*
 * After a verb has changed the rows. A node in memory goes on as whatever now has its row, or else
 * its name, so that open files and working directories survive.
 */

struct reload {
	struct tree *tree;
	GHashTable *outdated; /* directories whose entries must be read again */
	GHashTable *reshaped; /* held directories in which other real names show than before */
	GPtrArray *pending;   /* held: all that were outdated, in order */
	GPtrArray *moved;     /* held: directories that have lost their name, but not their row */
};

static void outdate(struct reload *reload, struct node *dir)
{
	if (g_hash_table_add(reload->outdated, dir))
		g_ptr_array_add(reload->pending, node_hold(dir));
}

static void reshape(struct reload *reload, struct node *dir)
{
	if (!g_hash_table_contains(reload->reshaped, dir))
		g_hash_table_add(reload->reshaped, node_hold(dir));
}

/* Has node go on with row, or without one as what is really at path. */
static void become(struct reload *reload, struct node *node, struct node_row *row, const char *path)
{
	g_autofree char *origin = node->dir ? g_strdup(node->dir->origin) : NULL;
	int64_t content = node->row ? node->row->content : 0;
	bool same_bytes = row && content && row->content == content;

	/* It may have lost one name before another turned out to go on. */
	if (node->former)
		node_release(former_unhook(node));
	if (S_ISREG(node->mode) && !same_bytes) {
		g_hash_table_insert(node->tree->replaced, node,
				    g_memdup2(&content, sizeof(content)));
		file_replace(node, -1);
	}
	if (node->dir && row && !node_follows(row))
		node->ino = 0;
	node->saved = row;
	node_set_row(node, row);
	notice_node(node);
	if (!node->dir)
		return;
	if (!node->row)
		node_set_origin(node, path);
	outdate(reload, node);
	if (g_strcmp0(origin, node->dir->origin) != 0)
		reshape(reload, node);
}

/* A node whose row is gone is as if deleted, until its name turns out to go on. */
static int reload_node(struct reload *reload, struct node *node)
{
	struct node_row row;
	int rc = node_get(reload->tree->store, GENERATION_NOW, node->row->id, &row);

	if (rc > 0) {
		become(reload, node, &row, NULL);
	} else if (rc == 0) {
		g_hash_table_remove(reload->tree->by_id, &node->row->id);
		node_unlist_number(node);
		node->row->names = node->row->unseen = 0;
		node->saved = false;
		notice_node(node);
		if (node->dir)
			outdate(reload, node);
	}
	return MIN(rc, 0);
}

static void drop_other_names(struct node *node, const struct link *kept)
{
	for (struct link *link = node->links, *next; link; link = next) {
		next = link->next;
		if (link == kept)
			continue;
		notice_name(link->dir, link->name);
		link_detach(link);
	}
}

/* Has the link's node go on with another row than its own. */
static void take_over(struct reload *reload, struct link *link, struct node_row *row)
{
	struct node *node = link->node;

	drop_other_names(node, link);
	/* The other hard links of the row's real file find the node by its number. */
	node_unlist_number(node);
	if (!node->dir)
		node->ino = 0;
	become(reload, node, row, NULL);
}

/* Returns 1 if the link's node can go on as the entry's. */
static int follow_entry(struct reload *reload, struct link *link)
{
	struct node *node = link->node;
	scoped_node_row row = { 0 };

	if (link->id == WHITEOUT)
		return 0;
	struct node *known = g_hash_table_lookup(reload->tree->by_id, &link->id);
	if (known || (node->row && !node_is_dead(node)))
		return known == node;

	int rc = node_get(reload->tree->store, GENERATION_NOW, link->id, &row);
	if (rc <= 0 || (row.mode & S_IFMT) != (node->mode & S_IFMT))
		return MIN(rc, 0);
	take_over(reload, link, &row);
	return 1;
}

static int bring_back(struct reload *reload, struct link *link)
{
	scoped_node_row row = { 0 };
	int rc = former_attach(link, &row);

	if (rc > 0)
		take_over(reload, link, &row);
	return MIN(rc, 0);
}

/* Whether the link's node can go on as the real file of its name. */
static bool follow_real(struct reload *reload, struct link *link)
{
	g_autofree char *path = link_real_path(link);
	struct node *node = link->node;
	struct file_info real;

	if (!path || (node->row && !node_is_dead(node)))
		return false;
	if (!node->row && (!node->dir || strcmp(node->dir->origin, path) == 0))
		return true;
	if (real_look(reload->tree, -1, path, &real) < 0 ||
	    (real.mode & S_IFMT) != (node->mode & S_IFMT) ||
	    (!node->dir && !node_claim_number(node, &real)))
		return false;
	drop_other_names(node, link);
	become(reload, node, NULL, path);
	node_identify(node, &real);
	return true;
}

static int reload_link(struct reload *reload, struct link *link)
{
	scoped(node) node = link->node ? node_hold(link->node) : NULL;
	int goes_on = 0;

	if (node)
		goes_on = link->is_entry ? follow_entry(reload, link) : follow_real(reload, link);
	if (goes_on > 0)
		return 0;

	struct node *dir = link->dir;
	g_autofree char *name = node ? g_strdup(link->name) : NULL;

	link_detach(link);
	if (!node)
		return goes_on;
	if (node_is_dead(node))
		former_note(node, dir, name);
	if (node->dir && node->row && !node_is_dead(node)) {
		g_ptr_array_add(reload->moved, node_hold(node));
		notice_move(dir, name);
	} else {
		notice_name(dir, name);
	}
	notice_node(node);
	return goes_on;
}

static int reload_dir(struct reload *reload, struct node *dir)
{
	g_autoptr(GPtrArray) before = dir_links(dir);
	g_autoptr(GHashTable) ids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < before->len; i++) {
		struct link *link = before->pdata[i];

		if (link->is_entry)
			g_hash_table_insert(ids, link, g_memdup2(&link->id, sizeof(link->id)));
		link->is_entry = false;
		link->id = WHITEOUT;
		link->base = BASE_NONE;
	}
	int rc = dir->row && !node_is_dead(dir) ? dir_load(dir) : 0;

	g_autoptr(GPtrArray) links = dir_links(dir);
	for (guint i = 0; i < links->len; i++) {
		struct link *link = links->pdata[i];
		const int64_t *id = g_hash_table_lookup(ids, link);
		bool has_changed = link->is_entry ? !id || *id != link->id : id != NULL;

		if (has_changed)
			notice_name(dir, link->name);
		if (rc == 0 && has_changed)
			rc = bring_back(reload, link);
		g_ptr_array_add(names, g_strdup(link->name));
	}
	/* By name, since a node that goes on under one may lose its others. */
	for (guint i = 0; i < names->len; i++) {
		struct link *link = link_find(dir, names->pdata[i]);
		int failed = link ? reload_link(reload, link) : 0;

		rc = rc ?: failed;
	}
	notice_node(dir);
	return rc;
}

/* A deleted directory comes after its parent, which decides whether it goes on. */
static int reload_dirs(struct reload *reload)
{
	g_autoptr(GPtrArray) deleted = g_ptr_array_new();
	int rc = 0;

	for (guint i = 0; rc == 0 && i < reload->pending->len; i++) {
		struct node *dir = reload->pending->pdata[i];

		g_hash_table_remove(reload->outdated, dir);
		if (node_is_dead(dir))
			g_ptr_array_add(deleted, dir);
		else
			rc = reload_dir(reload, dir);
	}
	for (guint i = 0; rc == 0 && i < deleted->len; i++) {
		struct node *dir = deleted->pdata[i];

		if (!node_is_dead(dir))
			continue;
		dir->row->flags |= NODE_OWN_DATA;
		node_set_origin(dir, NULL);
		rc = reload_dir(reload, dir);
	}
	return rc;
}

/* Programs may be in a directory that has moved, and never look up its new name. */
static int find_new_place(struct node *moved)
{
	struct tree *tree = moved->tree;

	for (struct node *dir = moved; dir != tree->root && !dir->links; dir = dir->links->dir) {
		g_autofree char *name = NULL;
		scoped(node) parent = NULL;
		int64_t id;
		int rc = dir->row ? entry_of_node(tree->store, dir->row->id, &id, &name) : 0;

		if (rc <= 0 || (rc = node_load(tree, id, &parent)) != 0)
			return rc;
		struct link *link = parent->dir ? link_find(parent, name) : NULL;
		if (!link || link->node)
			return 0;
		link_attach(link, dir);
	}
	return 0;
}

static const struct link *link_at(const struct node *node, const char *path)
{
	for (const struct link *link = node->links; path && link; link = link->next) {
		g_autofree char *place = link_real_path(link);

		if (g_strcmp0(place, path) == 0)
			return link;
	}
	return NULL;
}

/*
 * A row that has come back takes over the hard links of its real file that have no entry. Under the
 * row's own name, the real file's node goes on.
 */
static int reclaim_links(struct tree *tree, int64_t id)
{
	scoped_node_row row = { 0 };
	g_autofree char *path = NULL;
	int rc = node_get(tree->store, GENERATION_NOW, id, &row);
	struct node *real = row.unseen ? g_hash_table_lookup(tree->by_ino, &row.ino) : NULL;

	if (real && !real->row) {
		rc = node_path(tree->store, id, &path);
		node_unlist_number(real);
		drop_other_names(real, link_at(real, path));
	}
	return MIN(rc, 0);
}

static int reload_changes(struct reload *reload, const struct row_changes *changes)
{
	GHashTable *by_id = reload->tree->by_id;
	int rc = 0;

	for (guint i = 0; i < changes->parents->len; i++) {
		struct node *dir =
			g_hash_table_lookup(by_id, &g_array_index(changes->parents, int64_t, i));

		if (dir && dir->dir)
			outdate(reload, dir);
	}
	for (guint i = 0; rc == 0 && i < changes->nodes->len; i++) {
		int64_t id = g_array_index(changes->nodes, int64_t, i);
		struct node *node = g_hash_table_lookup(by_id, &id);

		rc = node ? reload_node(reload, node) : reclaim_links(reload->tree, id);
	}
	if (rc == 0)
		rc = reload_dirs(reload);
	for (guint i = 0; rc == 0 && i < reload->moved->len; i++)
		rc = find_new_place(reload->moved->pdata[i]);
	return rc;
}

static int reload_since(struct tree *tree, int64_t generation)
{
	g_autoptr(GHashTable) outdated = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) reshaped =
		g_hash_table_new_full(NULL, NULL, (GDestroyNotify)node_release, NULL);
	g_autoptr(GPtrArray) pending = g_ptr_array_new_with_free_func((GDestroyNotify)node_release);
	g_autoptr(GPtrArray) moved = g_ptr_array_new_with_free_func((GDestroyNotify)node_release);
	struct reload reload = { tree, outdated, reshaped, pending, moved };
	struct row_changes changes;
	GHashTableIter each;
	void *dir;
	int rc = rows_changed(tree->store, generation, &changes);

	if (rc == 0)
		rc = reload_changes(&reload, &changes);
	if (rc == 0 && (changes.nodes->len || changes.parents->len)) {
		tree->epoch++;
		rc = space_count(tree);
	}
	row_changes_clear(&changes);

	g_hash_table_iter_init(&each, reshaped);
	while (g_hash_table_iter_next(&each, &dir, NULL))
		notice_all(dir, false);
	return rc;
}

int tree_reload(struct tree *tree, struct ws_error *err)
{
	LOCKED(tree);
	int64_t generation = tree->counters.generation;
	int rc = store_read_begin(tree->store);

	if (rc == 0) {
		rc = store_load_counters(tree->store);
		if (rc == 0 && store_counters(tree->store)->generation != generation) {
			tree->counters = *store_counters(tree->store);
			rc = reload_since(tree, generation);
		}
		store_read_end(tree->store);
	}
	return rc < 0 ? store_fail(tree->store, err, rc, "cannot read the layer") : 0;
}

void tree_reloaded(struct tree *tree)
{
	LOCKED(tree);

	g_hash_table_remove_all(tree->replaced);
}
