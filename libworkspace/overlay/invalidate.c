#include "internal.h"

static void send(const struct tree *tree, struct notice notice)
{
	if (tree->observer.notice)
		tree->observer.notice(&notice, tree->observer.context);
}

void notice_node(struct node *node)
{
	node->cached = false;
	if (node->dir)
		node->dir->is_listed = false;
	send(node->tree, (struct notice){ .node = node });
}

static bool may_bear_mount(const struct link *link)
{
	if (!link || !link->node)
		return false;
	if (link->node->dir)
		return true;

	g_autofree char *path = link_real_path(link);
	return path && policy_is_shared(link->dir->tree->rules.policy, path);
}

void notice_name(const struct node *dir, const char *name)
{
	bool gently = may_bear_mount(link_find(dir, name));

	send(dir->tree, (struct notice){ .node = dir, .name = name, .gently = gently });
}

void notice_move(const struct node *dir, const char *name)
{
	send(dir->tree, (struct notice){ .node = dir, .name = name, .moved = true });
}

/* Adds the subdirectories that are in memory to below, held. */
static void notice_links(struct node *dir, GPtrArray *below)
{
	g_autoptr(GPtrArray) links = dir_links(dir);

	notice_node(dir);
	for (guint i = 0; i < links->len; i++) {
		const struct link *link = links->pdata[i];

		notice_name(dir, link->name);
		if (link->node && link->node->dir && below)
			g_ptr_array_add(below, node_hold(link->node));
		else if (link->node && node_is_following(link->node))
			notice_node(link->node);
	}
}

/*
 * The kernel tells nobody which names it holds as missing; wrong ones are among those that exist.
 */
static void notice_real_names(struct node *dir)
{
	g_autofree char *origin = g_strdup(dir->dir->origin);
	g_autoptr(GPtrArray) names = NULL;

	if (!origin)
		return;
	tree_unlock(dir->tree);
	real_list(origin, &names);
	tree_lock(dir->tree);
	for (guint i = 0; names && i < names->len; i++)
		if (!link_find(dir, names->pdata[i]))
			notice_name(dir, names->pdata[i]);
}

void notice_all(struct node *top, bool deep)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, node_hold(top));
	while (pending->len > 0) {
		scoped(node) dir = g_ptr_array_remove_index(pending, pending->len - 1);

		/* The watch may be on a directory that is no longer at this path. */
		if (deep)
			watch_end(dir);
		notice_links(dir, deep ? pending : NULL);
		watch_dir(dir);
		notice_real_names(dir);
	}
}
