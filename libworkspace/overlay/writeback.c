#include "batch.h"

#include "base/thread.h"
#include "store/content.h"

#include <malloc.h>

/* With the time that a commit takes, changes are saved within 200 ms. */
#define GATHER_NS (NS_PER_SECOND / 10)
#define RETRY_NS NS_PER_SECOND

/* Past these, a run logs no more. */
#define BLOCKED_MAX 1000
#define READ_MAX 200000

struct saver {
	pthread_t thread;
	pthread_cond_t wake;
	bool wanted, stopping; /* under the tree's lock */

	pthread_mutex_t turn; /* taken before the tree's lock; guards the rest */
	struct store *store;
	bool synced;   /* no commit has come since the latest durable one */
	GArray *bases; /* the contents (int64_t) of the bases in those commits */
};

static struct batch *unsaved(struct tree *tree)
{
	if (!tree->saver->wanted)
		pthread_cond_signal(&tree->saver->wake);
	tree->saver->wanted = true;
	return tree->unsaved;
}

void save_node(struct node *node)
{
	if (!node->dirty)
		g_ptr_array_add(unsaved(node->tree)->nodes, node_hold(node));
	node->dirty = true;
}

void save_entry(struct node *dir, const char *name, int64_t node)
{
	struct entry_change change = { dir->row->id, node, g_strdup(name) };

	/* That keeps dir in memory for as long as the store's entries are out of date. */
	save_node(dir);
	g_array_append_val(unsaved(dir->tree)->entries, change);
}

static struct base_row copy_base(const struct base_row *base)
{
	struct base_row copy = *base;

	copy.path = g_strdup(base->path);
	copy.target = g_strdup(base->target);
	return copy;
}

void save_base(struct tree *tree, const struct base_row *base)
{
	struct base_row copy = copy_base(base);

	g_hash_table_replace(unsaved(tree)->bases, copy.path, g_memdup2(&copy, sizeof(copy)));
}

int base_find(struct tree *tree, const char *path, struct base_row *base)
{
	const struct base_row *found = g_hash_table_lookup(tree->unsaved->bases, path);

	if (!found && tree->saving)
		found = g_hash_table_lookup(tree->saving->bases, path);
	if (!found)
		return base_get(tree->store, GENERATION_NOW, path, base);
	*base = copy_base(found);
	return found->mode != 0;
}

void save_unsynced(struct tree *tree, const struct unsynced *content)
{
	g_array_append_vals(unsaved(tree)->unsynced, content, 1);
}

void save_synced(struct tree *tree, int64_t content)
{
	g_array_append_val(unsaved(tree)->synced, content);
}

void save_pin(struct tree *tree, const char *git_dir)
{
	g_ptr_array_add(unsaved(tree)->pins, g_strdup(git_dir));
}

void save_garbage(struct tree *tree, int64_t content)
{
	if (content)
		g_array_append_val(unsaved(tree)->garbage, content);
}

static bool is_news(GHashTable *logged, const char *path, guint limit)
{
	return g_hash_table_size(logged) < limit && g_hash_table_add(logged, g_strdup(path));
}

void log_blocked(struct tree *tree, const char *path)
{
	if (is_news(tree->blocked, path, BLOCKED_MAX))
		g_ptr_array_add(unsaved(tree)->blocked, g_strdup(path));
}

void log_reading(struct tree *tree, const char *path)
{
	if (is_news(tree->read, path, READ_MAX))
		g_ptr_array_add(unsaved(tree)->read, g_strdup(path));
}

void tree_restart_log(struct tree *tree)
{
	LOCKED(tree);

	g_hash_table_remove_all(tree->blocked);
}

static void retire(struct tree *tree)
{
	struct batch *batch = g_steal_pointer(&tree->saving);
	GHashTableIter each;
	void *base;

	for (g_hash_table_iter_init(&each, batch->bases);
	     g_hash_table_iter_next(&each, NULL, &base);)
		if (((struct base_row *)base)->content)
			g_array_append_val(tree->saver->bases, ((struct base_row *)base)->content);
	for (guint i = 0; i < batch->nodes->len; i++) {
		struct node *node = batch->nodes->pdata[i];

		/* A rollback may bring the row back, for a node of its own. */
		if (node_is_dead(node) && !node->dirty &&
		    g_hash_table_lookup(tree->by_id, &node->row->id) == node)
			g_hash_table_remove(tree->by_id, &node->row->id);
		node_release(node);
	}
	batch_free(batch);
}

/* Writes the batch that failed before, or else all that is unsaved. */
static int write_next(struct tree *tree)
{
	LOCKED(tree);

	if (!tree->saving) {
		if (batch_is_empty(tree->unsaved))
			return 0;
		tree->saving = tree->unsaved;
		tree->unsaved = batch_new();
		batch_close(tree->saving, tree);
	}
	tree_unlock(tree);
	int rc = batch_write(tree->saving, tree->saver->store);
	tree_lock(tree);

	tree->saver->synced = false;
	if (rc == 0)
		retire(tree);
	return rc;
}

int tree_save(struct tree *tree, bool durable, struct ws_error *err)
{
	struct saver *saver = tree->saver;

	pthread_mutex_lock(&saver->turn);
	int rc = tree->saving ? write_next(tree) : 0;
	if (rc == 0)
		rc = write_next(tree);
	if (rc == 0 && durable && !saver->synced) {
		rc = contents_sync(saver->store, saver->bases) ?: store_sync(saver->store);
		saver->synced = rc == 0;
		if (rc == 0)
			g_array_set_size(saver->bases, 0);
	}
	if (rc < 0)
		store_fail(saver->store, err, rc, "cannot save the layer");
	pthread_mutex_unlock(&saver->turn);
	return rc;
}

int tree_finish(struct tree *tree, struct ws_error *err)
{
	tree_drop_spares(tree);

	int rc = tree_save(tree, false, err);
	if (rc < 0)
		return rc;
	tree_lock(tree);
	nodes_give_up_deleted(tree);
	tree_unlock(tree);
	rc = tree_save(tree, false, err);
	if (rc < 0)
		return rc;

	HOLDING(&tree->saver->turn);
	rc = unsynced_sync_unchecked(tree->saver->store);
	return rc < 0 ? store_fail(tree->saver->store, err, rc, "cannot sync the layer") : 0;
}

static void sleep_unless_stopped(struct tree *tree, int64_t duration)
{
	struct timespec end = time_to_timespec(time_now() + duration);

	while (!tree->saver->stopping &&
	       pthread_cond_timedwait(&tree->saver->wake, &tree->lock, &end) == 0)
		continue;
}

static void *keep_saving(void *context)
{
	struct tree *tree = context;
	struct saver *saver = tree->saver;
	LOCKED(tree);

	for (int rc = 0; !saver->stopping;) {
		if (!saver->wanted && rc == 0) {
			pthread_cond_wait(&saver->wake, &tree->lock);
			continue;
		}
		sleep_unless_stopped(tree, rc < 0 ? RETRY_NS : GATHER_NS);
		if (saver->stopping)
			break;
		saver->wanted = false;

		guint count = g_hash_table_size(tree->all);
		bool shrunk = count < tree->most_nodes / 2;

		if (shrunk)
			tree->most_nodes = count;
		tree_unlock(tree);
		rc = tree_save(tree, false, NULL);
		if (shrunk)
			malloc_trim(0);
		tree_lock(tree);
	}
	return NULL;
}

void save_memory(struct tree *tree)
{
	guint count = g_hash_table_size(tree->all);

	tree->most_nodes = MAX(tree->most_nodes, count);
	if (count < tree->most_nodes / 2)
		unsaved(tree);
}

int saver_start(struct tree *tree, struct ws_error *err)
{
	struct saver *saver = g_new0(struct saver, 1);
	int rc = store_reopen(&saver->store, tree->store, err);

	pthread_cond_init(&saver->wake, NULL);
	pthread_mutex_init(&saver->turn, NULL);
	saver->bases = g_array_new(false, false, sizeof(int64_t));
	tree->unsaved = batch_new();
	tree->saver = saver;
	if (rc < 0)
		return rc;
	rc = pthread_create(&saver->thread, NULL, keep_saving, tree);
	if (rc == 0)
		return 0;
	store_close(g_steal_pointer(&saver->store));
	return ws_fail(err, rc, "cannot start a thread");
}

void saver_stop(struct tree *tree)
{
	struct saver *saver = tree->saver;

	if (saver->store) {
		tree_lock(tree);
		saver->stopping = true;
		pthread_cond_signal(&saver->wake);
		tree_unlock(tree);
		pthread_join(saver->thread, NULL);
		store_close(saver->store);
	}
	g_clear_pointer(&tree->saving, batch_free);
	g_clear_pointer(&tree->unsaved, batch_free);
	g_array_unref(saver->bases);
	g_free(saver);
}
