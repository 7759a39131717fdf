#include "internal.h"

#include "layer/path_walk.h"

#include <limits.h>

#define LOOKUPS_BEFORE_LISTING 4
#define OPEN_TRIES 3

int real_look(const struct tree *tree, int dir, const char *path, struct file_info *info)
{
	/* Asking about our own mount would have us wait for ourselves. */
	if (policy_is_forbidden(tree->rules.policy, path))
		return -ENOENT;

	int rc = dir >= 0 ? real_stat_at(dir, path_name(path), info) : real_stat(path, info);
	if (rc < 0 && !real_is_missing(rc) &&
	    policy_access(tree->rules.policy, path, 0) == ACCESS_HIDDEN)
		return -ENOENT;
	if (rc < 0)
		return real_is_missing(rc) ? -ENOENT : rc;
	return policy_access(tree->rules.policy, path, info->mode) == ACCESS_HIDDEN ? HIDDEN : 0;
}

static int look_unlocked(struct tree *tree, int dir, const char *path, struct file_info *info)
{
	tree_unlock(tree);
	int rc = real_look(tree, dir, path, info);
	tree_lock(tree);
	return rc;
}

int node_look(struct node *node, struct file_info *real)
{
	for (;;) {
		g_autofree char *path = node_real_path(node);
		const struct link *link = node->links;
		int rc = path ? look_unlocked(node->tree, -1, path, real) : -ENOENT;
		bool is_lost = rc == -ENOENT || (rc == 0 && !node_is(node, real));

		if (!is_lost || node->row || !node->links || !node->links->next)
			return rc;
		if (node->links == link) {
			notice_name(link->dir, link->name);
			link_detach(node->links);
		}
	}
}

/* The layer's version of a real file is hidden with it. */
static bool is_hidden(struct node *node, const struct link *link)
{
	const struct policy *policy = node->tree->rules.policy;
	g_autofree char *covered = link->base ? link_real_path(link) : NULL;
	g_autofree char *origin = g_strdup(node->row->origin);
	struct file_info real;
	uint32_t mode = node->mode;

	if (!origin && !covered)
		return false;
	tree_unlock(node->tree);
	bool hidden = false;
	for (int i = 0; i < 2 && !hidden; i++) {
		const char *path = i ? covered : origin;

		hidden = path && policy_access(policy, path, mode) == ACCESS_HIDDEN &&
			 real_look(node->tree, -1, path, &real) == HIDDEN;
	}
	tree_lock(node->tree);
	return hidden;
}

/* Programs that hold the old node must not read on in the file that has replaced its origin. */
static struct node *succeed(struct node *old, const struct file_info *real)
{
	struct node *node = node_new(old->tree, old->mode);
	struct node_row row = node_row_copy(old->row);

	row.real_ino = real_number(old->tree, real);
	row.real_btime = real->btime;
	row.unseen = 0;
	node_set_row(old, NULL);
	node_set_row(node, &row);
	node->saved = old->saved;
	save_node(node);
	while (old->links) {
		struct link *link = old->links;
		scoped(node) dir = node_hold(link->dir);
		bool is_entry = link->is_entry;

		notice_name(dir, link->name);
		link_detach(link);
		if (is_entry)
			link_attach(link, node);
	}
	return node;
}

static bool is_in_place(const struct node *node, const struct node *dir, const char *name)
{
	g_autofree char *place = dir->dir->origin ? path_join(dir->dir->origin, name) : NULL;

	return g_strcmp0(place, node->row->origin) == 0;
}

/* Whether a directory whose origin is gone has anything in it that did not go with that. */
static bool holds_work(struct node *top, bool or_deletions)
{
	GSList *pending = g_slist_prepend(NULL, node_hold(top));
	bool found = false;

	while (pending) {
		scoped(node) dir = pending->data;
		g_autoptr(GPtrArray) links = dir_links(dir);

		pending = g_slist_delete_link(pending, pending);
		found = found || (dir->row->flags & NODE_OWN_ATTRS);
		for (guint i = 0; !found && i < links->len; i++) {
			const struct link *link = links->pdata[i];
			scoped(node) node = NULL;

			if (link->id == WHITEOUT) {
				found = or_deletions && link->is_entry;
				continue;
			}
			found = node_load(dir->tree, link->id, &node) != 0 ||
				!node_follows(node->row) || !is_in_place(node, dir, link->name);
			if (!found && node->dir)
				pending = g_slist_prepend(pending, g_steal_pointer(&node));
		}
	}
	return found;
}

/* For a node whose origin is gone. Returns -EAGAIN if it has another one now. */
static int resolve_orphan(struct node *node, struct node *dir, const char *name)
{
	if (is_in_place(node, dir, name))
		return node->dir && holds_work(node, false) ? 0 : -ENOENT;
	if (!node->dir)
		return follow_real_rename(node, dir, name);

	g_autofree char *path = node_view_path(node);
	if (!path || policy_is_forbidden(node->tree->rules.policy, path) ||
	    origin_in_effect(node->row->origin, path) != path)
		return 0;
	g_free(node->row->origin);
	node->row->origin = g_steal_pointer(&path);
	node_set_origin(node, node->row->origin);
	save_node(node);
	return -EAGAIN;
}

/* An entry that stands for nothing must not keep a real file of another type out of the view. */
static int give_way(struct node *node, struct node *dir, const char *name)
{
	const struct link *link = link_find(dir, name);

	if (!link || link->node != node)
		return -EAGAIN;
	if (node->dir && holds_work(node, true))
		return -ENOENT;
	return drop_vanished(dir, name) ?: -EAGAIN;
}

/* Returns -EAGAIN if the node has changed meanwhile. */
static int resolve_following(struct node *node, struct node *dir, const char *name,
			     struct found *found)
{
	g_autofree char *origin = g_strdup(node->row->origin);
	struct file_info real;

	if (node->dir)
		watch_dir(node);
	int rc = look_unlocked(node->tree, -1, origin, &real);
	if (!node->row || !node_follows(node->row))
		return -EAGAIN;
	if (rc == -ENOENT || (rc == 0 && (real.mode & S_IFMT) != (node->mode & S_IFMT))) {
		attrs_from(node, NULL, found);
		bool is_replaced = rc == 0;

		rc = resolve_orphan(node, dir, name);
		return rc == -ENOENT && is_replaced ? give_way(node, dir, name) : rc;
	}
	if (rc < 0)
		return rc;

	if (!node->dir && !node->real_ino)
		node_identify(node, &real);
	if (!node_is(node, &real)) {
		node_release(succeed(node, &real));
		return -EAGAIN;
	}
	attrs_from(node, &real, found);
	return 0;
}

static int resolve_entry(struct link *link, struct found *found)
{
	struct node *dir = link->dir;
	scoped(node) node = NULL;

	found->name_lasts = true;
	if (link->id == WHITEOUT)
		return -ENOENT;
	int rc = node_load(dir->tree, link->id, &node);
	if (rc != 0)
		return rc;
	if (!link->node)
		link_attach(link, node);

	if (node_follows(node->row)) {
		g_autofree char *name = g_strdup(link->name);

		rc = part_twin(node, dir, name) ?: resolve_following(node, dir, name, found);
		found->name_lasts = dir_lasts(dir) && found->info_lasts;
	} else {
		rc = is_hidden(node, link) ? HIDDEN : node_attrs(node, found);
	}
	if (rc == 0)
		found->node = g_steal_pointer(&node);
	return rc;
}

/* Points a real name at the node of the file that it has now. */
static int bind_real(struct node *dir, const char *name, const char *path,
		     const struct file_info *real, struct node **out)
{
	struct link *link = link_find(dir, name);

	if (link && node_is(link->node, real)) {
		*out = node_hold(link->node);
	} else if (S_ISDIR(real->mode)) {
		*out = node_new(dir->tree, real->mode);
		node_set_origin(*out, path);
	} else {
		int rc = node_of_real(dir->tree, real, out);

		if (rc < 0)
			return rc;
	}

	struct node *node = *out;
	if (link)
		link_detach(link);
	/* Names that it has lost outside must not become entries. */
	while (!node->row && node->links && real->nlink == 1)
		link_detach(node->links);
	link = link_get(dir, name);
	link_attach(link, node);
	if (node->row) {
		int rc = enrol_link(link, real);

		/* The directory has lost its own name, and all of this node's must be entries. */
		if (rc < 0)
			link_detach(link);
		return rc;
	}
	node->mode = real->mode;
	if (node->dir)
		node->ino = real_number(dir->tree, real);
	return 0;
}

static int resolve_real(struct node *dir, const char *name, int real_dir, struct found *found)
{
	g_autofree char *path = path_join(dir->dir->origin, name);
	scoped(node) node = NULL;
	struct file_info real;

	watch_dir(dir);
	int rc = look_unlocked(dir->tree, real_dir, path, &real);
	struct link *link = link_find(dir, name);

	if (!dir->dir->origin || (link && link->is_entry))
		return -EAGAIN;
	found->name_lasts = dir_lasts(dir);
	if (rc == 0 && is_foreign_log(dir, name))
		rc = -ENOENT;
	if (link && (rc == -ENOENT || rc == HIDDEN))
		link_detach(link);
	if (rc == 0)
		rc = bind_real(dir, name, path, &real, &node);
	if (rc != 0)
		return rc;
	if (node->row)
		return -EAGAIN;
	if (node->dir && watch_dir(node)) {
		rc = node_attrs(node, found);
		if (rc < 0)
			return rc == -ESTALE ? -ENOENT : rc;
	} else {
		attrs_from(node, &real, found);
		node->cached = !node->dir && real.nlink == 1 && found->name_lasts;
	}
	found->node = g_steal_pointer(&node);
	return 0;
}

int resolve(struct node *dir, const char *name, int real_dir, struct found *found)
{
	int rc = -EAGAIN, tries = 0;

	if (!dir->dir)
		return -ENOTDIR;
	if (strlen(name) > NAME_MAX)
		return -ENAMETOOLONG;
	while (rc == -EAGAIN) {
		struct link *link = link_find(dir, name);

		*found = (struct found){ .name_lasts = true };
		if (link && link->is_entry)
			rc = resolve_entry(link, found);
		else
			rc = dir->dir->origin ? resolve_real(dir, name, real_dir, found) : -ENOENT;
		if (rc == 0 && open_early(dir, name, found->node, real_dir >= 0) < 0 &&
		    tries++ < OPEN_TRIES) {
			node_release(found->node);
			rc = -EAGAIN;
		}
	}
	found->name_is_volatile = name_is_volatile(dir, name);
	return rc;
}

static void count_lookup(struct node *dir)
{
	const struct tree_observer *observer = &dir->tree->observer;

	if (++dir->dir->lookups != LOOKUPS_BEFORE_LISTING || dir->dir->is_listed)
		return;
	g_autofree char *path = node_view_path(dir);
	if (path && observer->suggest_listing)
		observer->suggest_listing(path);
}

int tree_lookup(struct tree *tree, struct node *dir, const char *name, struct found *found)
{
	LOCKED(tree);

	*found = (struct found){ 0 };
	int rc = resolve(dir, name, -1, found);
	if (rc == 0 && found->node->cached)
		count_lookup(dir);
	if (rc != HIDDEN)
		return rc;

	/* What lies beside the way to the roots is not kept from anyone; it is just not there. */
	g_autofree char *origin = g_strdup(dir->dir->origin);
	if (origin && policy_access(tree->rules.policy, origin, dir->mode) != ACCESS_PASSAGE) {
		g_autofree char *path = path_join(origin, name);

		log_blocked(tree, path);
	}
	found->hidden = true;
	return -ENOENT;
}

void tree_forget(struct tree *tree, struct node *node, uint64_t count)
{
	LOCKED(tree);

	if (node == tree->root || count == 0)
		return;
	save_memory(tree);
	node->holds -= count - 1;
	node_release(node);
}
