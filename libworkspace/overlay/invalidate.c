#include "internal.h"

static void send(const struct overlay *overlay, struct invalidation invalidation)
{
	if (overlay->observer.invalidation)
		overlay->observer.invalidation(&invalidation, overlay->observer.context);
}

void invalidate_node(struct node *node)
{
	node->cached = false;
	if (node->dir)
		node->dir->is_listed = false;
	send(node->overlay, (struct invalidation){ .node = node });
}

static bool may_bear_mount(const struct dentry *dentry)
{
	if (!dentry || !dentry->node)
		return false;
	if (dentry->node->dir)
		return true;

	g_autofree char *path = dentry_real_path(dentry);
	return path && policy_is_shared(dentry->dir->overlay->rules.policy, path);
}

void invalidate_name(const struct node *dir, const char *name)
{
	bool gently = may_bear_mount(dentry_find(dir, name));

	send(dir->overlay, (struct invalidation){ .node = dir, .name = name, .gently = gently });
}

void invalidate_move(const struct node *dir, const char *name)
{
	send(dir->overlay, (struct invalidation){ .node = dir, .name = name, .moved = true });
}

/* Adds the subdirectories that are in memory to below, held. */
static void invalidate_links(struct node *dir, GPtrArray *below)
{
	g_autoptr(GPtrArray) dentries = dir_dentries(dir);

	invalidate_node(dir);
	for (guint i = 0; i < dentries->len; i++) {
		const struct dentry *dentry = dentries->pdata[i];

		invalidate_name(dir, dentry->name);
		if (dentry->node && dentry->node->dir && below)
			g_ptr_array_add(below, node_hold(dentry->node));
		else if (dentry->node && node_is_following(dentry->node))
			invalidate_node(dentry->node);
	}
}

/*
 * The kernel tells nobody which names it holds as missing; wrong ones are among those that exist.
 */
static void invalidate_real_names(struct node *dir)
{
	g_autofree char *origin = g_strdup(dir->dir->origin);
	g_autoptr(GPtrArray) names = NULL;

	if (!origin)
		return;
	overlay_unlock(dir->overlay);
	real_list(origin, &names);
	overlay_lock(dir->overlay);
	for (guint i = 0; names && i < names->len; i++)
		if (!dentry_find(dir, names->pdata[i]))
			invalidate_name(dir, names->pdata[i]);
}

void invalidate_all(struct node *top, bool deep)
{
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	g_ptr_array_add(pending, node_hold(top));
	while (pending->len > 0) {
		scoped(node) dir = g_ptr_array_remove_index(pending, pending->len - 1);

		/* The watch may be on a directory that is no longer at this path. */
		if (deep)
			watch_end(dir);
		invalidate_links(dir, deep ? pending : NULL);
		watch_dir(dir);
		invalidate_real_names(dir);
	}
}
