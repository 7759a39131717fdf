/*
 * Lists merged directories. The kernel sends no opendir or releasedir, so a position must mean the
 * same in every listing: it is a hash of the name, as on ext4.
 */

#include "internal.h"

#define AFTER_DOT 1
#define AFTER_DOT_DOT 2

/* One getattr request costs about as much as listing this many names. */
#define NAMES_PER_REQUEST 4

struct dir_cache_entry {
	int64_t position;
	const char *name;
};

/* A directory's names, sorted by position, and cached between the requests of one readdir. */
struct dir_cache {
	GPtrArray *names;
	GArray *order; /* struct dir_cache_entry */
	unsigned users;
};

int dir_names(struct node *dir, GPtrArray **out)
{
	g_autofree char *origin = g_strdup(dir->dir->origin);
	g_autoptr(GPtrArray) real = NULL;
	int rc = 0;

	if (origin) {
		watch_dir(dir);
		rc = UNLOCKED(dir->overlay, real_list(origin, &real));
	}
	/* The sandbox may have made a directory readable whose real one is not. */
	if (rc < 0 && !real_is_missing(rc) && !(rc == -EACCES && dir->row))
		return rc;

	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; real && i < real->len; i++) {
		const struct dentry *dentry = dentry_find(dir, real->pdata[i]);

		if (!dentry || !dentry->is_entry)
			g_ptr_array_add(names, g_steal_pointer(&real->pdata[i]));
	}

	g_autoptr(GPtrArray) dentries = dir_dentries(dir);
	for (guint i = 0; i < dentries->len; i++) {
		const struct dentry *dentry = dentries->pdata[i];

		if (dentry->is_entry && dentry->id != WHITEOUT)
			g_ptr_array_add(names, g_strdup(dentry->name));
	}
	*out = names;
	return 0;
}

/* FNV-1a, cut to a positive offset. */
static int64_t position_of(const char *name)
{
	uint64_t hash = UINT64_C(14695981039346656037);

	for (; *name; name++)
		hash = (hash ^ (unsigned char)*name) * UINT64_C(1099511628211);
	return (int64_t)(hash >> 2) + AFTER_DOT_DOT + 1;
}

static int compare_listed(const void *a, const void *b)
{
	int64_t left = ((const struct dir_cache_entry *)a)->position;
	int64_t right = ((const struct dir_cache_entry *)b)->position;

	return (left > right) - (left < right);
}

void dir_cache_release(struct dir_cache *cache)
{
	if (!cache || --cache->users > 0)
		return;
	g_ptr_array_unref(cache->names);
	g_array_unref(cache->order);
	g_free(cache);
}
DEFINE_SCOPED(dir_cache, dir_cache_release)

/* Relocks. Replaces dir's cached listing with a new one. */
static int dir_cache_fill(struct node *dir)
{
	struct dir_cache cache = { .users = 1 };
	int rc = dir_names(dir, &cache.names);

	if (rc != 0)
		return rc;
	overlay_unlock(dir->overlay);
	cache.order =
		g_array_sized_new(false, false, sizeof(struct dir_cache_entry), cache.names->len);
	for (guint i = 0; i < cache.names->len; i++) {
		struct dir_cache_entry listed = { position_of(cache.names->pdata[i]),
						  cache.names->pdata[i] };

		g_array_append_val(cache.order, listed);
	}
	g_array_sort(cache.order, compare_listed);
	overlay_lock(dir->overlay);

	dir_cache_release(dir->dir->cache);
	dir->dir->cache = g_memdup2(&cache, sizeof(cache));
	return 0;
}

static guint first_after(const GArray *order, int64_t position)
{
	guint low = 0, high = order->len;

	while (low < high) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(order, struct dir_cache_entry, middle).position <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool list_dots(struct node *dir, int64_t position, overlay_lister *take, void *context)
{
	struct node *parent = dir->dentries ? dir->dentries->dir : dir;
	struct found self = { .info = { .mode = S_IFDIR, .ino = dir->ino } };
	struct found up = { .info = { .mode = S_IFDIR, .ino = parent->ino } };

	return (position >= AFTER_DOT || take(".", &self, AFTER_DOT, context)) &&
	       (position >= AFTER_DOT_DOT || take("..", &up, AFTER_DOT_DOT, context));
}

int dir_open_origin(struct node *dir)
{
	g_autofree char *origin = g_strdup(dir->dir->origin);

	return origin ? UNLOCKED(dir->overlay, real_open(origin, O_PATH | O_DIRECTORY)) : -ENOENT;
}

/* Relocks. Passes one name to take, unless it has vanished. Returns false if take refuses it. */
static bool list_one(struct node *dir, int real_dir, const struct dir_cache_entry *listed,
		     overlay_lister *take, void *context)
{
	const struct dentry *dentry = dentry_find(dir, listed->name);
	struct found found = { 0 };

	if (dentry && !dentry->is_entry && dentry->node->cached) {
		found.info =
			(struct file_info){ .mode = dentry->node->mode, .ino = dentry->node->ino };
		return take(listed->name, &found, listed->position, context);
	}

	int rc = lookup_name(dir, listed->name, real_dir, &found);

	if (rc == -ENOENT || rc == HIDDEN)
		return true;
	/* A name whose stat fails is listed all the same, as on any file system. */
	if (rc < 0)
		found = (struct found){ .info.ino = UINT32_MAX };
	else
		links_count(found.node, &found);
	if (take(listed->name, &found, listed->position, context))
		return true;
	if (found.node)
		node_release(found.node);
	return false;
}

static void suggest(void (*callback)(const char *path), const struct node *node)
{
	g_autofree char *path = callback ? node_view_path(node) : NULL;

	if (path)
		callback(path);
}

int overlay_list(struct overlay *overlay, struct node *dir, int64_t position, overlay_lister *take,
		 void *context)
{
	LOCKED(overlay);

	if (!dir->dir)
		return -ENOTDIR;
	int rc = position == 0 || !dir->dir->cache ? dir_cache_fill(dir) : 0;
	if (rc < 0 || !list_dots(dir, position, take, context))
		return rc;

	scoped(dir_cache) cache = dir->dir->cache;
	guint next = first_after(cache->order, position);

	dir->dir->is_listed = true;
	dir->dir->awaits_listing = false;
	dir->dir->reads = 0;
	cache->users++;
	if (next == cache->order->len) {
		dir_cache_release(g_steal_pointer(&dir->dir->cache));
		if (dir->dir->watch > 0 && !is_pack_dir(dir))
			suggest(overlay->observer.suggest_stat, dir);
		return 0;
	}
	scoped_fd real_dir = dir_open_origin(dir);
	while (next < cache->order->len &&
	       list_one(dir, real_dir, &g_array_index(cache->order, struct dir_cache_entry, next),
			take, context))
		next++;
	return 0;
}

void readdir_note_read(struct node *node)
{
	struct node *parent = node->cached && node->dentries ? node->dentries->dir : NULL;

	node->cached = false;
	if (!parent || parent->dir->awaits_listing)
		return;
	struct dir *dir = parent->dir;

	dir->awaits_listing =
		dir->is_listed &&
		++dir->reads >= 2 + g_hash_table_size(dir->dentries) / NAMES_PER_REQUEST;
	if (dir->awaits_listing)
		suggest(node->overlay->observer.suggest_relisting, parent);
	else
		suggest(node->overlay->observer.suggest_stat, node);
}
