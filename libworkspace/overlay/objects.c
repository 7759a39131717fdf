/*
 * Hard-links a repository's real git objects into the layer. The user's git cannot see the
 * sandbox's refs and index, so its gc may prune objects that they need. Objects and packs never
 * change, so a link is as good as a copy, and checkpoints and forks treat it like any other
 * content.
 */

#include "internal.h"

/* A repack outside may replace the packs between listing and linking them. */
#define PACK_TRIES 3

struct object_file {
	const char *name;
	int64_t mtime;
};

static bool is_pack_file(const char *name)
{
	static const char *const endings[] = { ".pack", ".idx", ".mtimes", ".promisor", NULL };

	return name[0] != '.' && g_strv_contains(endings, strrchr(name, '.') ?: "");
}

/* Relocks. Links one object or pack, or copies it and adds to *copied. -ESTALE if it is gone. */
static int link_file(struct node *dir, const char *name, int64_t *copied)
{
	struct found found = { 0 };
	int rc = lookup_name(dir, name, -1, &found);

	if (rc < 0)
		return rc == -ENOENT ? -ESTALE : 0;
	scoped(node) node = found.node;

	if (!S_ISREG(node->mode) || !node_reads_lower(node) || !found.info.size)
		return 0;
	rc = copy_up_metadata(node) ?: copy_up_by_link(node);
	/* Its other hard links belong to other workspaces and clones, and never get entries. */
	if (rc == 0)
		node->row->unseen = 0;
	if (rc == 0 || rc == -ESTALE || !node->row)
		return rc;
	if (*copied + found.info.size > KEPT_COPIES_MAX)
		return 0;
	*copied += found.info.size;
	rc = copy_up_data(node, ALL_BYTES);
	return rc == -EACCES ? 0 : rc;
}

static int newest_first(const void *a, const void *b)
{
	int64_t left = ((const struct object_file *)a)->mtime,
		right = ((const struct object_file *)b)->mtime;

	return (left < right) - (left > right);
}

/* Relocks. Cuts objects to the newest, which the user's commits are least likely to reach. */
static void choose_newest(struct node *dir, GArray *objects)
{
	scoped_fd fd = dir_open_origin(dir);

	overlay_unlock(dir->overlay);
	for (guint i = 0; fd >= 0 && i < objects->len; i++) {
		struct object_file *object = &g_array_index(objects, struct object_file, i);
		struct file_info info;

		if (real_stat_at(fd, object->name, &info) == 0)
			object->mtime = info.mtime;
	}
	g_array_sort(objects, newest_first);
	g_array_set_size(objects, KEPT_LOOSE_MAX);
	overlay_lock(dir->overlay);
}

/* Relocks. Links the packs or loose objects in dir. Returns 1 if one vanished meanwhile. */
static int link_listed(struct node *dir, int64_t *copied)
{
	g_autoptr(GArray) objects = g_array_new(false, false, sizeof(struct object_file));
	g_autoptr(GPtrArray) names = NULL;
	bool packs = is_pack_dir(dir), missed = false;
	int rc = dir_names(dir, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++) {
		struct object_file object = { .name = names->pdata[i] };

		if (packs ? is_pack_file(object.name) : is_loose_name(object.name))
			g_array_append_val(objects, object);
	}
	if (!packs && objects->len > KEPT_LOOSE_MAX)
		choose_newest(dir, objects);
	for (guint i = 0; rc == 0 && i < objects->len; i++) {
		const char *name = g_array_index(objects, struct object_file, i).name;
		const struct dentry *dentry = dentry_find(dir, name);

		/* Skip what earlier runs linked: loading the row costs more than a link does. */
		if (packs || !dentry || !dentry->is_entry || dentry->node)
			rc = link_file(dir, name, copied);
		missed |= rc == -ESTALE;
		rc = rc == -ESTALE ? 0 : rc;
	}
	return rc == -EACCES ? 0 : rc ?: missed;
}

static int link_subdir(struct node *objects, const char *name, int64_t *copied)
{
	struct found found = { 0 };

	if (lookup_name(objects, name, -1, &found) < 0)
		return 0;
	scoped(node) dir = found.node;

	return dir->dir && dir->dir->origin ? link_listed(dir, copied) : 0;
}

/* Relocks. Links loose objects before packs, since a repack writes its pack before it prunes. */
static int link_all(struct node *objects)
{
	g_autoptr(GPtrArray) names = NULL;
	int64_t copied = 0;
	int rc = dir_names(objects, &names);

	for (guint i = 0; rc >= 0 && i < names->len; i++)
		if (strlen(names->pdata[i]) == 2)
			rc = link_subdir(objects, names->pdata[i], &copied);
	for (int i = 0; rc >= 0 && i < PACK_TRIES; i++)
		if ((rc = link_subdir(objects, "pack", &copied)) == 0)
			break;
	return rc;
}

/* Relocks. Syncs the directory entries of all contents from number first on. */
static int sync_links(struct overlay *overlay, int64_t first)
{
	int64_t end = overlay->counters.next_content;

	return UNLOCKED(overlay, contents_sync_names(overlay->store, first, end));
}

int objects_link_dir(struct node *dir)
{
	int64_t first = dir->overlay->counters.next_content, copied = 0;
	int rc = link_listed(dir, &copied);

	return rc < 0 ? rc : sync_links(dir->overlay, first);
}

/* Whether the repository has no index or work tree, so that nobody commits in it. */
static bool is_bare(const struct node *git_dir)
{
	const struct dentry *index = dentry_find(git_dir, "index");
	const struct dentry *work_trees = dentry_find(git_dir, "worktrees");

	return !path_git_component(git_dir->dir->origin) && (!index || index->id == WHITEOUT) &&
	       !work_trees;
}

int objects_link(struct node *git_dir)
{
	struct overlay *overlay = git_dir->overlay;
	int64_t first = overlay->counters.next_content;
	struct found found = { 0 };

	if (git_dir->dir->objects_linked == overlay->epoch || !git_dir->dir->origin ||
	    is_bare(git_dir) || lookup_name(git_dir, "objects", -1, &found) < 0)
		return 0;
	scoped(node) objects = found.node;
	int rc = objects->dir ? link_all(objects) : 0;

	if (rc < 0)
		return rc;
	git_dir->dir->objects_linked = overlay->epoch;
	return sync_links(overlay, first);
}
