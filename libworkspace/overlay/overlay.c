#include "internal.h"

static struct tree *tree_new(const struct tree_rules *rules, const struct tree_observer *observer)
{
	struct tree *tree = g_new0(struct tree, 1);

	pthread_mutex_init(&tree->lock, NULL);
	pthread_cond_init(&tree->idle, NULL);
	tree->rules = *rules;
	if (observer)
		tree->observer = *observer;
	tree->epoch = 1;
	tree->all = g_hash_table_new(NULL, NULL);
	tree->by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
	tree->by_ino = g_hash_table_new(g_int64_hash, g_int64_equal);
	tree->replaced = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tree->blocked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	tree->read = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return tree;
}

static int load_root(struct tree *tree, const char *home)
{
	struct node_row row = {
		.id = ROOT_NODE,
		.mode = S_IFDIR | 0755,
		.names = 1,
		.origin = g_strdup("/"),
	};
	struct file_info info;

	/* The first device to be met keeps its numbers. */
	if (real_stat(home, &info) == 0)
		real_number(tree, &info);
	tree->counters = *store_counters(tree->store);
	tree->root = node_new(tree, row.mode);
	node_set_row(tree->root, &row);

	int rc = dir_load(tree->root);
	return rc < 0 ? rc : space_count(tree);
}

int tree_open(struct tree **out, const struct store *store, const char *home,
	      const struct tree_rules *rules, const struct tree_observer *observer,
	      struct ws_error *err)
{
	struct tree *tree = tree_new(rules, observer);
	int rc = store_reopen(&tree->store, store, err);

	if (rc == 0) {
		rc = load_root(tree, home);
		rc = rc < 0 ? store_fail(tree->store, err, rc, "cannot read the layer")
			    : saver_start(tree, err);
	}
	if (rc < 0) {
		tree_close(tree);
		return rc;
	}
	watcher_start(tree);
	*out = tree;
	return 0;
}

void tree_close(struct tree *tree)
{
	watcher_stop(tree);
	tree_drop_spares(tree);
	if (tree->saver)
		saver_stop(tree);
	nodes_free_all(tree);
	g_hash_table_unref(tree->all);
	g_hash_table_unref(tree->by_id);
	g_hash_table_unref(tree->by_ino);
	g_hash_table_unref(tree->replaced);
	g_hash_table_unref(tree->blocked);
	g_hash_table_unref(tree->read);
	g_clear_pointer(&tree->devices, g_array_unref);
	g_clear_pointer(&tree->store, store_close);
	g_free(tree);
}

struct node *tree_root(struct tree *tree)
{
	return tree->root;
}

int tree_set_rules(struct tree *tree, const struct tree_rules *rules)
{
	LOCKED(tree);
	GHashTableIter each;
	void *node;

	tree->rules = *rules;
	tree->epoch++;
	g_hash_table_remove_all(tree->read);
	/* The rules are asked when a real file is opened. */
	g_hash_table_iter_init(&each, tree->all);
	while (g_hash_table_iter_next(&each, &node, NULL))
		file_replace(node, -1);
	notice_all(tree->root, true);
	return space_count(tree);
}
