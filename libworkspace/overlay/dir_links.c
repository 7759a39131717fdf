/*
 * A directory's link count: 2 plus its subdirectories in the view. They are counted once, and again
 * only after the real directory, the rules or the store have changed.
 */

#include "internal.h"

/* The links of a directory without subdirectories. */
#define OWN_LINKS 2

void links_note_real(struct dir *dir, const struct file_info *real)
{
	uint32_t links = real ? real->nlink : OWN_LINKS;
	int64_t ctime = real ? real->ctime : 0;

	if (links != dir->real_links || ctime != dir->real_ctime)
		dir->counted = 0;
	dir->real_links = links;
	dir->real_ctime = ctime;
}

void links_add(struct node *dir, const struct node *child, int change)
{
	if (child->dir)
		dir->dir->subdirs += change;
}

/* Needs no lock. Adds the names of the real subdirectories that no rule hides to the set. */
static int read_real_subdirs(const struct overlay *overlay, const char *origin, GHashTable *set)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list_dirs(origin, &names);

	for (guint i = 0; rc == 0 && i < names->len; i++) {
		g_autofree char *path = path_join(origin, names->pdata[i]);

		if (policy_access(overlay->rules.policy, path, S_IFDIR) != ACCESS_HIDDEN)
			g_hash_table_add(set, g_steal_pointer(&names->pdata[i]));
	}
	return rc;
}

struct count {
	struct node *dir;
	GHashTable *real; /* from read_real_subdirs() */
	int subdirs;
};

/* Counts an entry of a directory, unless that has vanished with the real one merged into it. */
static void count_entry(struct count *count, const struct dentry *dentry, const char *origin)
{
	g_autofree char *path = origin ? dentry_real_path(dentry) : NULL;
	scoped(node) node = NULL;

	if (!path || strcmp(path, origin) != 0 || g_hash_table_contains(count->real, dentry->name))
		count->subdirs++;
	else if (node_load(count->dir->overlay, dentry->id, &node) == 0)
		count->subdirs += has_upper_changes(node, false);
}

/* Counts a saved entry whose node is not in memory. */
static void count_saved(const char *name, const struct node_row *row, void *context)
{
	struct count *count = context;
	const struct dentry *dentry = dentry_find(count->dir, name);

	if (dentry && dentry->id == row->id &&
	    !g_hash_table_contains(count->dir->overlay->by_id, &row->id))
		count_entry(count, dentry, node_reads_origin(row) ? row->origin : NULL);
}

/* Merges dir's entries with its real subdirectories. Returns the number, or an error. */
static int count_merged(struct node *dir, GHashTable *real)
{
	struct count count = { dir, real, (int)g_hash_table_size(real) };
	g_autoptr(GPtrArray) dentries = dir_dentries(dir);
	bool needs_store = false;

	for (guint i = 0; i < dentries->len; i++) {
		const struct dentry *dentry = dentries->pdata[i];
		const struct node *node = g_hash_table_lookup(dir->overlay->by_id, &dentry->id);

		if (!dentry->is_entry)
			continue;
		count.subdirs -= g_hash_table_contains(real, dentry->name);
		if (node && node->dir)
			count_entry(&count, dentry, node->dir->origin);
		needs_store |= !node && dentry->id != WHITEOUT;
	}
	int rc = needs_store ? subdirs_each(dir->overlay->store, dir->row->id, count_saved, &count)
			     : 0;
	return rc < 0 ? rc : count.subdirs;
}

/* Relocks. Returns the number of dir's subdirectories, or an error. */
static int count_subdirs(struct node *dir)
{
	struct overlay *overlay = dir->overlay;
	int real_count = (int)dir->dir->real_links - OWN_LINKS;

	/* To list each real directory that is looked up would be slow. */
	if (!dir->row &&
	    (!real_count || !policy_names_below(overlay->rules.policy, dir->dir->origin)))
		return real_count;

	g_autofree char *origin = real_count ? g_strdup(dir->dir->origin) : NULL;
	g_autoptr(GHashTable) real = owning_table(NULL);
	int rc = origin ? UNLOCKED(overlay, read_real_subdirs(overlay, origin, real)) : 0;

	if (rc < 0)
		return rc;
	return dir->row ? count_merged(dir, real) : (int)g_hash_table_size(real);
}

void links_count(struct node *node, struct found *found)
{
	struct dir *dir = node->dir;

	/* Some file systems, such as btrfs, count no subdirectories. Nor does the view there. */
	if (!dir || node_is_dead(node) || dir->real_links < OWN_LINKS ||
	    (!node->row && !dir->origin))
		return;
	if (dir->counted != node->overlay->epoch) {
		uint32_t real_links = dir->real_links;
		int64_t real_ctime = dir->real_ctime;
		int count = count_subdirs(node);

		if (count < 0)
			return;
		dir->subdirs = count;
		if (dir->real_links == real_links && dir->real_ctime == real_ctime)
			dir->counted = node->overlay->epoch;
	}
	found->info.nlink = OWN_LINKS + MAX(dir->subdirs, 0);
}
