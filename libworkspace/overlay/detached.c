#include "internal.h"

/*
 * A program may hold a file or directory that a verb takes away. The name that it had is noted, so
 * that it goes on when a later verb brings it back.
 */

struct former {
	struct node *dir; /* held */
	int64_t content;  /* as the verb left it */
	char name[];
};

struct node *former_unhook(struct node *node)
{
	g_autofree struct former *former = g_steal_pointer(&node->former);

	g_hash_table_remove(former->dir->dir->formers, former->name);
	return former->dir;
}

static struct node *find(const struct node *dir, const char *name)
{
	return dir->dir->formers ? g_hash_table_lookup(dir->dir->formers, name) : NULL;
}

void former_note(struct node *node, struct node *dir, const char *name)
{
	if (node->former)
		return;

	size_t size = strlen(name) + 1;
	struct former *former = g_malloc(sizeof(*former) + size);
	struct node *older = find(dir, name);

	former->dir = node_hold(dir);
	former->content = node->row->content;
	memcpy(former->name, name, size);
	if (older)
		node_release(former_unhook(older));
	if (!dir->dir->formers)
		dir->dir->formers = g_hash_table_new(g_str_hash, g_str_equal);
	g_hash_table_insert(dir->dir->formers, former->name, node);
	node->former = former;
}

/* Undoing around later work makes new rows, with the old contents. */
static bool has_returned(const struct node *node, const struct node_row *row)
{
	if ((row->mode & S_IFMT) != (node->mode & S_IFMT))
		return false;
	return row->id == node->row->id ||
	       (!node_follows(row) && row->content == node->former->content);
}

/* What the program wrote while the file was away comes on top of what returns. */
static bool take_later_writes(const struct node *node, struct node_row *row)
{
	if (row->content != node->former->content || row->content == node->row->content)
		return false;
	row->flags = (row->flags & ~NODE_SHARED) | NODE_OWN_DATA | NODE_OWN_ATTRS;
	row->content = node->row->content;
	row->size = node->row->size;
	row->mtime = node->row->mtime;
	row->ctime = node->row->ctime;
	return true;
}

/* Only a real file, which showed meanwhile, makes way. Programs stay in a real directory. */
static bool has_room(const struct link *link, const struct node *node)
{
	return !link->node || (!link->node->row && !(link->node->dir && node->dir));
}

int former_attach(struct link *link, struct node_row *row)
{
	struct tree *tree = link->dir->tree;
	struct node *node = find(link->dir, link->name);

	if (!node || link->id == WHITEOUT || !has_room(link, node) ||
	    g_hash_table_contains(tree->by_id, &link->id))
		return 0;
	int rc = node_get(tree->store, GENERATION_NOW, link->id, row);
	if (rc <= 0 || !has_returned(node, row))
		return MIN(rc, 0);
	if (take_later_writes(node, row))
		save_node(node);
	if (link->node) {
		notice_node(link->node);
		link_detach(link);
	}
	link_attach(link, node);
	node_release(former_unhook(node));
	return 1;
}
