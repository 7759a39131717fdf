#include "internal.h"

/*
 * A program may hold a file or directory that a verb takes away. The name that it had is noted, so
 * that it goes on when a later verb brings it back.
 */

struct detached {
	struct node *dir; /* held */
	int64_t content;  /* as the verb left it */
	char name[];
};

struct node *detached_unhook(struct node *node)
{
	g_autofree struct detached *detached = g_steal_pointer(&node->detached);

	g_hash_table_remove(detached->dir->dir->detached, detached->name);
	return detached->dir;
}

static struct node *find(const struct node *dir, const char *name)
{
	return dir->dir->detached ? g_hash_table_lookup(dir->dir->detached, name) : NULL;
}

void detached_note(struct node *node, struct node *dir, const char *name)
{
	if (node->detached)
		return;

	size_t size = strlen(name) + 1;
	struct detached *detached = g_malloc(sizeof(*detached) + size);
	struct node *older = find(dir, name);

	detached->dir = node_hold(dir);
	detached->content = node->row->content;
	memcpy(detached->name, name, size);
	if (older)
		node_release(detached_unhook(older));
	if (!dir->dir->detached)
		dir->dir->detached = g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_insert(dir->dir->detached, detached->name, node);
	node->detached = detached;
}

/* Undoing around later work makes new rows, with the old contents. */
static bool has_returned(const struct node *node, const struct node_row *row)
{
	if ((row->mode & S_IFMT) != (node->mode & S_IFMT))
		return false;
	return row->id == node->row->id ||
	       (!node_reads_origin(row) && row->content == node->detached->content);
}

/* What the program wrote while the file was away comes on top of what returns. */
static bool take_later_writes(const struct node *node, struct node_row *row)
{
	if (row->content != node->detached->content || row->content == node->row->content)
		return false;
	row->flags = (row->flags & ~NODE_SHARED) | NODE_UPPER_DATA | NODE_UPPER_ATTRS;
	row->content = node->row->content;
	row->size = node->row->size;
	row->mtime = node->row->mtime;
	row->ctime = node->row->ctime;
	return true;
}

/* Only a real file, which showed meanwhile, makes way. Programs stay in a real directory. */
static bool has_room(const struct dentry *dentry, const struct node *node)
{
	return !dentry->node || (!dentry->node->row && !(dentry->node->dir && node->dir));
}

int detached_attach(struct dentry *dentry, struct node_row *row)
{
	struct overlay *overlay = dentry->dir->overlay;
	struct node *node = find(dentry->dir, dentry->name);

	if (!node || dentry->id == WHITEOUT || !has_room(dentry, node) ||
	    g_hash_table_contains(overlay->by_id, &dentry->id))
		return 0;
	int rc = node_get(overlay->store, GENERATION_NOW, dentry->id, row);
	if (rc <= 0 || !has_returned(node, row))
		return MIN(rc, 0);
	if (take_later_writes(node, row))
		save_node(node);
	if (dentry->node) {
		invalidate_node(dentry->node);
		dentry_detach(dentry);
	}
	dentry_attach(dentry, node);
	node_release(detached_unhook(node));
	return 1;
}
