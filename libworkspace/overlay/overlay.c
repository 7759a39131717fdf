/* Opens and closes an overlay, and replaces its rules. */

#include "internal.h"

static int load_root(struct overlay *overlay, const char *home)
{
	LOCKED(overlay);
	struct node_row row = {
		.id = ROOT_NODE,
		.mode = S_IFDIR | 0755,
		.names = 1,
		.origin = g_strdup("/"),
	};
	struct file_info info;

	/* Register home's device first, so that its inode numbers show unchanged. */
	if (real_stat(home, &info) == 0)
		real_ino_of(overlay, &info);
	overlay->counters = *store_counters(overlay->store);
	overlay->space.first = overlay->counters.thaw;
	overlay->root = node_new(overlay, row.mode);
	node_set_row(overlay->root, &row);

	int rc = dir_load(overlay->root);
	return rc < 0 ? rc : space_count(overlay);
}

int overlay_open(struct overlay **out, const struct store *store, const char *home,
		 const struct overlay_rules *rules, const struct overlay_observer *observer,
		 struct ws_error *err)
{
	struct overlay *overlay = g_new0(struct overlay, 1);

	pthread_mutex_init(&overlay->lock, NULL);
	pthread_cond_init(&overlay->idle, NULL);
	overlay->rules = *rules;
	if (observer)
		overlay->observer = *observer;
	overlay->epoch = 1;
	overlay->all = g_hash_table_new(NULL, NULL);
	overlay->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	overlay->by_ino = g_hash_table_new(g_int64_hash, g_int64_equal);
	overlay->replaced = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	overlay->outward_links = owning_table(NULL);
	overlay->blocked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	overlay->read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	int rc = store_reopen(&overlay->store, store, err);
	if (rc == 0) {
		rc = load_root(overlay, home);
		rc = rc < 0 ? store_fail(overlay->store, err, rc, "cannot read the layer")
			    : writeback_start(overlay, err);
	}
	if (rc < 0) {
		overlay_close(overlay);
		return rc;
	}
	watcher_start(overlay);
	*out = overlay;
	return 0;
}

void overlay_close(struct overlay *overlay)
{
	watcher_stop(overlay);
	overlay_drop_prealloc(overlay);
	if (overlay->writeback)
		writeback_stop(overlay);
	nodes_free_all(overlay);
	g_hash_table_unref(overlay->all);
	g_hash_table_unref(overlay->by_id);
	g_hash_table_unref(overlay->by_ino);
	g_hash_table_unref(overlay->replaced);
	g_hash_table_unref(overlay->outward_links);
	g_hash_table_unref(overlay->blocked);
	g_hash_table_unref(overlay->read);
	g_clear_pointer(&overlay->devices, g_array_unref);
	g_clear_pointer(&overlay->store, store_close);
	g_free(overlay);
}

struct node *overlay_root(struct overlay *overlay)
{
	return overlay->root;
}

int overlay_set_rules(struct overlay *overlay, const struct overlay_rules *rules)
{
	LOCKED(overlay);
	GHashTableIter each;
	void *node;

	overlay->rules = *rules;
	overlay->epoch++;
	g_hash_table_remove_all(overlay->read);
	/* Close all cached descriptors, since the rules are checked when a real file is opened. */
	g_hash_table_iter_init(&each, overlay->all);
	while (g_hash_table_iter_next(&each, &node, NULL))
		file_replace(node, -1);
	invalidate_all(overlay->root, true);
	return space_count(overlay);
}
