#include "internal.h"

#include "layer/path_walk.h"

#include <limits.h>

#define LOOKUPS_BEFORE_LISTING 4
#define OPEN_TRIES 3

int real_look(const struct overlay *overlay, int dir, const char *path, struct file_info *info)
{
	/* Asking about our own mount would have us wait for ourselves. */
	if (policy_is_forbidden(overlay->rules.policy, path))
		return -ENOENT;

	int rc = dir >= 0 ? real_stat_at(dir, path_name(path), info) : real_stat(path, info);
	if (rc < 0 && !real_is_missing(rc) &&
	    policy_access(overlay->rules.policy, path, 0) == ACCESS_HIDDEN)
		return -ENOENT;
	if (rc < 0)
		return real_is_missing(rc) ? -ENOENT : rc;
	return policy_access(overlay->rules.policy, path, info->mode) == ACCESS_HIDDEN ? HIDDEN : 0;
}

int node_look(struct node *node, struct file_info *real)
{
	for (;;) {
		g_autofree char *path = node_real_path(node);
		const struct dentry *dentry = node->dentries;
		int rc = path ? UNLOCKED(node->overlay, real_look(node->overlay, -1, path, real))
			      : -ENOENT;
		bool is_lost = rc == -ENOENT || (rc == 0 && !node_is(node, real));

		if (!is_lost || node->row || !node->dentries || !node->dentries->next)
			return rc;
		if (node->dentries == dentry) {
			invalidate_name(dentry->dir, dentry->name);
			dentry_detach(node->dentries);
		}
	}
}

/* The layer's version of a real file is hidden with it. */
static bool is_hidden(struct node *node, const struct dentry *dentry)
{
	const struct policy *policy = node->overlay->rules.policy;
	g_autofree char *covered = dentry->base ? dentry_real_path(dentry) : NULL;
	g_autofree char *origin = g_strdup(node->row->origin);
	struct file_info real;
	uint32_t mode = node->mode;

	if (!origin && !covered)
		return false;
	overlay_unlock(node->overlay);
	bool hidden = false;
	for (int i = 0; i < 2 && !hidden; i++) {
		const char *path = i ? covered : origin;

		hidden = path && policy_access(policy, path, mode) == ACCESS_HIDDEN &&
			 real_look(node->overlay, -1, path, &real) == HIDDEN;
	}
	overlay_lock(node->overlay);
	return hidden;
}

/* Programs that hold the old node must not read on in the file that has replaced its origin. */
static struct node *succeed(struct node *old, const struct file_info *real)
{
	struct node *node = node_new(old->overlay, old->mode);
	struct node_row row = node_row_copy(old->row);

	row.real_ino = real_number(old->overlay, real);
	row.real_btime = real->btime;
	row.unseen = 0;
	node_set_row(old, NULL);
	node_set_row(node, &row);
	node->saved = old->saved;
	save_node(node);
	while (old->dentries) {
		struct dentry *dentry = old->dentries;
		scoped(node) dir = node_hold(dentry->dir);
		bool is_entry = dentry->is_entry;

		invalidate_name(dir, dentry->name);
		dentry_detach(dentry);
		if (is_entry)
			dentry_attach(dentry, node);
	}
	return node;
}

/* Whether a directory whose origin is gone has anything in it that did not go with that. */
static bool holds_work(struct node *top, bool or_deletions)
{
	GSList *pending = g_slist_prepend(NULL, node_hold(top));
	bool found = false;

	while (pending) {
		scoped(node) dir = pending->data;
		g_autoptr(GPtrArray) dentries = dir_dentries(dir);

		pending = g_slist_delete_link(pending, pending);
		found = found || (dir->row->flags & NODE_UPPER_ATTRS);
		for (guint i = 0; !found && i < dentries->len; i++) {
			const struct dentry *dentry = dentries->pdata[i];
			scoped(node) node = NULL;

			if (dentry->id == WHITEOUT) {
				found = or_deletions && dentry->is_entry;
				continue;
			}
			found = node_load(dir->overlay, dentry->id, &node) != 0 ||
				!node_reads_origin(node->row) ||
				!node_is_in_place(node, dir, dentry->name);
			if (!found && node->dir)
				pending = g_slist_prepend(pending, g_steal_pointer(&node));
		}
	}
	return found;
}

/* For a node whose origin is gone. Returns -EAGAIN if it has another one now. */
static int resolve_orphan(struct node *node, struct node *dir, const char *name)
{
	if (node_is_in_place(node, dir, name))
		return node->dir && holds_work(node, false) ? 0 : -ENOENT;
	if (!node->dir)
		return follow_real_rename(node, dir, name);

	g_autofree char *path = node_view_path(node);
	if (!path || policy_is_forbidden(node->overlay->rules.policy, path) ||
	    origin_in_effect(node->row->origin, path) != path)
		return 0;
	node_redirect(node, g_steal_pointer(&path));
	return -EAGAIN;
}

/* An entry that stands for nothing must not keep a real file of another type out of the view. */
static int give_way(struct node *node, struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);

	if (!dentry || dentry->node != node)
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
	int rc = UNLOCKED(node->overlay, real_look(node->overlay, -1, origin, &real));
	if (!node->row || !node_reads_origin(node->row))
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

static int resolve_entry(struct dentry *dentry, struct found *found)
{
	struct node *dir = dentry->dir;
	scoped(node) node = NULL;

	found->name_cacheable = true;
	if (dentry->id == WHITEOUT)
		return -ENOENT;
	int rc = node_load(dir->overlay, dentry->id, &node);
	if (rc != 0)
		return rc;
	if (!dentry->node)
		dentry_attach(dentry, node);

	if (node_reads_origin(node->row)) {
		g_autofree char *name = g_strdup(dentry->name);

		rc = part_twin(node, dir, name) ?: resolve_following(node, dir, name, found);
		found->name_cacheable = dir_is_cacheable(dir) && found->info_cacheable;
	} else {
		rc = is_hidden(node, dentry) ? HIDDEN : node_attrs(node, found);
	}
	if (rc == 0)
		found->node = g_steal_pointer(&node);
	return rc;
}

/* Points a real name at the node of the file that it has now. */
static int bind_real(struct node *dir, const char *name, const char *path,
		     const struct file_info *real, struct node **out)
{
	struct dentry *dentry = dentry_find(dir, name);

	if (dentry && node_is(dentry->node, real)) {
		*out = node_hold(dentry->node);
	} else if (S_ISDIR(real->mode)) {
		*out = node_new(dir->overlay, real->mode);
		node_set_origin(*out, path);
	} else {
		int rc = node_of_real(dir->overlay, real, out);

		if (rc < 0)
			return rc;
	}

	struct node *node = *out;
	if (dentry)
		dentry_detach(dentry);
	/* Names that it has lost outside must not become entries. */
	while (!node->row && node->dentries && real->nlink == 1)
		dentry_detach(node->dentries);
	dentry = dentry_get(dir, name);
	dentry_attach(dentry, node);
	if (node->row) {
		int rc = copy_up_dentry(dentry, real);

		/* The directory has lost its own name, and all of this node's must be entries. */
		if (rc < 0)
			dentry_detach(dentry);
		return rc;
	}
	node->mode = real->mode;
	if (node->dir)
		node->ino = real_number(dir->overlay, real);
	return 0;
}

static int resolve_real(struct node *dir, const char *name, int real_dir, struct found *found)
{
	g_autofree char *path = path_join(dir->dir->origin, name);
	scoped(node) node = NULL;
	struct file_info real;

	watch_dir(dir);
	int rc = UNLOCKED(dir->overlay, real_look(dir->overlay, real_dir, path, &real));
	struct dentry *dentry = dentry_find(dir, name);

	if (!dir->dir->origin || (dentry && dentry->is_entry))
		return -EAGAIN;
	found->name_cacheable = dir_is_cacheable(dir);
	if (rc == 0 && is_foreign_log(dir, name))
		rc = -ENOENT;
	if (dentry && (rc == -ENOENT || rc == HIDDEN))
		dentry_detach(dentry);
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
		node->cached = !node->dir && real.nlink == 1 && found->name_cacheable;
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
		struct dentry *dentry = dentry_find(dir, name);

		*found = (struct found){ .name_cacheable = true };
		if (dentry && dentry->is_entry)
			rc = resolve_entry(dentry, found);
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
	const struct overlay_observer *observer = &dir->overlay->observer;

	if (++dir->dir->lookups != LOOKUPS_BEFORE_LISTING || dir->dir->is_listed)
		return;
	g_autofree char *path = node_view_path(dir);
	if (path && observer->suggest_listing)
		observer->suggest_listing(path);
}

int overlay_lookup(struct overlay *overlay, struct node *dir, const char *name, struct found *found)
{
	LOCKED(overlay);

	*found = (struct found){ 0 };
	int rc = resolve(dir, name, -1, found);
	if (rc == 0 && found->node->cached)
		count_lookup(dir);
	if (rc != HIDDEN)
		return rc;

	/* What lies beside the way to the roots is not kept from anyone; it is just not there. */
	g_autofree char *origin = g_strdup(dir->dir->origin);
	if (origin && policy_access(overlay->rules.policy, origin, dir->mode) != ACCESS_PASSAGE) {
		g_autofree char *path = path_join(origin, name);

		log_blocked(overlay, path);
	}
	found->hidden = true;
	return -ENOENT;
}

void overlay_forget(struct overlay *overlay, struct node *node, uint64_t count)
{
	LOCKED(overlay);

	if (node == overlay->root || count == 0)
		return;
	save_memory(overlay);
	assert(count <= node->holds);
	node->holds -= count - 1;
	node_release(node);
}
