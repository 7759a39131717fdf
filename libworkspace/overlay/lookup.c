/* Looks up a name: first among the layer's entries, then in the real directory. */

#include "internal.h"

#include "layer/path_walk.h"
#include "policy/system.h"

#include <limits.h>

/* After this many lookups of real files in one directory, the observer is asked to prefetch it. */
#define LOOKUPS_BEFORE_LISTING 4
#define OPEN_TRIES 3

/* A listing only names a mount that may not answer: -EREMOTE. dir is the listed directory. */
static int stat_listed(int dir, const char *path, struct file_info *info)
{
	const struct remote_mount *mount = remote_mount_of(path);

	if (!mount)
		return real_stat_at(dir, path_name(path), info);
	return remote_is_mount_point(mount, path) ? -EREMOTE : real_stat(path, info);
}

int real_stat_visible(const struct overlay *overlay, int dir, const char *path,
		      struct file_info *info)
{
	/* A stat inside the daemon's own mount would deadlock. */
	if (policy_is_forbidden(overlay->rules.policy, path))
		return -ENOENT;

	int rc = dir >= 0 ? stat_listed(dir, path, info) : real_stat(path, info);
	if (rc < 0 && !real_is_missing(rc) &&
	    policy_access(overlay->rules.policy, path, rc == -EREMOTE ? S_IFDIR : 0) ==
		    ACCESS_HIDDEN)
		return -ENOENT;
	if (rc < 0)
		return real_is_missing(rc) ? -ENOENT : rc;
	return policy_access(overlay->rules.policy, path, info->mode) == ACCESS_HIDDEN ? HIDDEN : 0;
}

int node_stat_lower(struct node *node, struct file_info *real)
{
	for (;;) {
		g_autofree char *path = node_real_path(node);
		const struct dentry *dentry = node->dentries;
		__auto_type stat_real = node->row ? real_stat_visible : real_stat_shown;
		int rc = path ? UNLOCKED(node->overlay, stat_real(node->overlay, -1, path, real))
			      : -ENOENT;
		bool is_lost = rc == -ENOENT || (rc == 0 && !node_matches(node, real));

		if (!is_lost || node->row || !node->dentries || !node->dentries->next)
			return rc;
		if (node->dentries == dentry) {
			invalidate_name(dentry->dir, dentry->name);
			dentry_detach(node->dentries);
		}
	}
}

/* Relocks. Whether the rules hide the node's origin, or the real file that dentry covers. */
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
			 real_stat_visible(node->overlay, -1, path, &real) == HIDDEN;
	}
	overlay_lock(node->overlay);
	return hidden;
}

/*
 * Moves the row and entries of a metacopy whose origin was replaced to a new node, and returns that
 * held. A program that has the old node open thus never reads a mixture of the two files.
 */
static struct node *replace_node(struct node *old, const struct file_info *real)
{
	struct node *node = node_new(old->overlay, old->mode);
	struct node_row row = node_row_copy(old->row);

	row.real_ino = real_ino_of(old->overlay, real);
	row.real_btime = real->btime;
	row.unseen = 0;
	node_set_row(old, NULL);
	node_set_row(node, &row);
	node->saved = old->saved;
	node_mark_dirty(node);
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

bool has_upper_changes(struct node *top, bool or_deletions)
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

/*
 * Relocks. Decides on a node whose origin is gone: 0 if it stays in the view, -ENOENT if it
 * vanishes too, or -EAGAIN if the same rename was made outside, and the node has been redirected
 * there.
 */
static int lookup_lost_origin(struct node *node, struct node *dir, const char *name)
{
	if (node_is_in_place(node, dir, name))
		return node->dir && has_upper_changes(node, false) ? 0 : -ENOENT;
	if (!node->dir)
		return redirect_to_rename(node, dir, name);

	g_autofree char *path = node_view_path(node);
	if (!path || policy_is_forbidden(node->overlay->rules.policy, path) ||
	    origin_in_effect(node->row->origin, path) != path)
		return 0;
	node_redirect(node, g_steal_pointer(&path));
	return -EAGAIN;
}

/* Drops an entry whose real file has changed its type, unless changes lie below the entry. */
static int drop_replaced_entry(struct node *node, struct node *dir, const char *name)
{
	const struct dentry *dentry = dentry_find(dir, name);

	if (!dentry || dentry->node != node)
		return -EAGAIN;
	if (node->dir && has_upper_changes(node, true))
		return -ENOENT;
	return entry_drop_vanished(dir, name) ?: -EAGAIN;
}

/* Relocks. Looks up a metacopy or a merged directory. Returns -EAGAIN to restart the lookup. */
static int lookup_metacopy(struct node *node, struct node *dir, const char *name,
			   struct found *found)
{
	g_autofree char *origin = g_strdup(node->row->origin);
	struct file_info real;

	if (node->dir)
		watch_dir(node);
	int rc = UNLOCKED(node->overlay, real_stat_visible(node->overlay, -1, origin, &real));
	if (!node->row || !node_reads_origin(node->row))
		return -EAGAIN;
	if (rc == -ENOENT || (rc == 0 && (real.mode & S_IFMT) != (node->mode & S_IFMT))) {
		attrs_from(node, NULL, found);
		bool is_replaced = rc == 0;

		rc = lookup_lost_origin(node, dir, name);
		return rc == -ENOENT && is_replaced ? drop_replaced_entry(node, dir, name) : rc;
	}
	if (rc < 0)
		return rc;

	if (!node->dir && !node->real_ino)
		node_identify(node, &real);
	if (!node_matches(node, &real)) {
		node_release(replace_node(node, &real));
		return -EAGAIN;
	}
	attrs_from(node, &real, found);
	return 0;
}

/* Relocks. Looks up a name that has an entry in the layer. Returns -EAGAIN to restart. */
static int lookup_upper(struct dentry *dentry, struct found *found)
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

		rc = drop_broken_link(node, dir, name) ?: lookup_metacopy(node, dir, name, found);
		found->name_cacheable = dir_is_cacheable(dir) && found->info_cacheable;
	} else {
		rc = is_hidden(node, dentry) ? HIDDEN : node_attrs(node, found);
	}
	if (rc == 0)
		found->node = g_steal_pointer(&node);
	return rc;
}

/* The real file has lost its name. Its inotify event may come later, and will not find the node. */
static void note_removed(const struct dentry *dentry)
{
	file_keep_open(dentry->node);
	report_detached(dentry);
}

/* Attaches a real name to the node of the file that is there now. Sets *out to that node, held. */
static int attach_real(struct node *dir, const char *name, const char *path,
		       const struct file_info *real, struct node **out)
{
	struct dentry *dentry = dentry_find(dir, name);

	if (dentry && node_matches(dentry->node, real)) {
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
	if (dentry && dentry->node != node)
		note_removed(dentry);
	if (dentry)
		dentry_detach(dentry);
	/* The node's other names were removed outside, and must not be copied up. */
	while (!node->row && node->dentries && real->nlink == 1)
		dentry_detach(node->dentries);
	dentry = dentry_get(dir, name);
	dentry_attach(dentry, node);
	if (node->row) {
		int rc = copy_up_dentry(dentry, real);

		/* dir was deleted, and a copied-up node may have no name that is not an entry. */
		if (rc < 0)
			dentry_detach(dentry);
		return rc;
	}
	node->mode = real->mode;
	if (node->dir)
		node->ino = real_ino_of(dir->overlay, real);
	return 0;
}

/* Relocks. Looks up a name in dir's real directory. Returns -EAGAIN to restart. */
static int lookup_lower(struct node *dir, const char *name, int real_dir, struct found *found)
{
	g_autofree char *path = path_join(dir->dir->origin, name);
	scoped(node) node = NULL;
	struct file_info real;

	watch_dir(dir);
	int rc = UNLOCKED(dir->overlay, real_stat_shown(dir->overlay, real_dir, path, &real));
	struct dentry *dentry = dentry_find(dir, name);

	if (!dir->dir->origin || (dentry && dentry->is_entry))
		return -EAGAIN;
	found->name_cacheable = dir_is_cacheable(dir);
	if (rc == 0 && is_stale_log(dir, name))
		rc = -ENOENT;
	if (dentry && rc == -ENOENT)
		note_removed(dentry);
	if (dentry && (rc == -ENOENT || rc == HIDDEN))
		dentry_detach(dentry);
	if (rc == 0)
		rc = attach_real(dir, name, path, &real, &node);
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

int lookup_name(struct node *dir, const char *name, int real_dir, struct found *found)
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
			rc = lookup_upper(dentry, found);
		else
			rc = dir->dir->origin ? lookup_lower(dir, name, real_dir, found) : -ENOENT;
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
	int rc = lookup_name(dir, name, -1, found);
	if (rc == 0 && found->node->cached)
		count_lookup(dir);
	if (rc == 0)
		links_count(found->node, found);
	found->hidden = rc == HIDDEN;
	return found->hidden ? -ENOENT : rc;
}

void overlay_log_hidden(struct overlay *overlay, struct node *dir, const char *name)
{
	LOCKED(overlay);
	const char *origin = dir->dir->origin;

	/* Above the roots only the way to them exists, so nothing there counts as blocked. */
	if (origin && policy_access(overlay->rules.policy, origin, dir->mode) != ACCESS_TRAVERSE) {
		g_autofree char *path = path_join(origin, name);

		if (!policy_leaves_out(overlay->rules.policy, path))
			log_blocked(overlay, path);
	}
}

void overlay_forget(struct overlay *overlay, struct node *node, uint64_t count)
{
	LOCKED(overlay);

	if (node == overlay->root || count == 0)
		return;
	queue_trim(overlay);
	assert(count <= node->refs);
	node->refs -= count - 1;
	node_release(node);
}
