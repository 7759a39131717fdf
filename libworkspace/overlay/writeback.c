/* Commits changes to the store in batches, from a thread of its own or when asked to. */

#include "internal.h"

#include "policy/options.h"
#include "store/log.h"

#include <malloc.h>

/* With the time that a commit takes, changes are saved within 200 ms. */
#define GATHER_NS (NS_PER_SECOND / 10)
#define RETRY_NS NS_PER_SECOND

/* The most paths that are logged as blocked, and as read. */
#define BLOCKED_MAX 1000
#define READ_MAX 200000

struct writeback {
	pthread_t thread;
	pthread_cond_t wake;
	bool wanted, stopping; /* under overlay->lock */

	pthread_mutex_t lock; /* held for a commit, and guards the rest; before overlay->lock */
	struct store *store;
	bool synced;   /* no commit has come since the latest durable one */
	GArray *bases; /* the contents (int64_t) of bases committed since then */
};

struct entry_change {
	int64_t parent, node; /* node is NO_ENTRY to remove it */
	char *name;
};

/* The changes for one transaction. */
struct writeback_batch {
	GPtrArray *nodes;  /* the dirty nodes; held */
	GArray *rows;      /* copies of their rows, made by batch_close() */
	GArray *entries;   /* struct entry_change, in order */
	GHashTable *bases; /* by path; mode 0 removes */
	GPtrArray *pins, *blocked, *read;
	GArray *unsynced; /* struct unsynced */
	GArray *synced;   /* frozen contents to take off the unsynced list */
	GArray *garbage;  /* contents to delete afterwards */
	struct counters counters;
	int64_t full_at; /* the size limit to log as reached, or 0 */
	bool durable;
};

static void clear_entry(void *change)
{
	g_free(((struct entry_change *)change)->name);
}

static void free_base(void *base)
{
	base_row_clear(base);
	g_free(base);
}

static struct writeback_batch *batch_new(void)
{
	struct writeback_batch batch = {
		.nodes = g_ptr_array_new(),
		.rows = g_array_new(false, false, sizeof(struct node_row)),
		.entries = g_array_new(false, false, sizeof(struct entry_change)),
		.bases = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_base),
		.pins = g_ptr_array_new_with_free_func(g_free),
		.blocked = g_ptr_array_new_with_free_func(g_free),
		.read = g_ptr_array_new_with_free_func(g_free),
		.unsynced = g_array_new(false, false, sizeof(struct unsynced)),
		.synced = g_array_new(false, false, sizeof(int64_t)),
		.garbage = g_array_new(false, false, sizeof(int64_t)),
	};

	g_array_set_clear_func(batch.rows, (GDestroyNotify)node_row_clear);
	g_array_set_clear_func(batch.entries, clear_entry);
	return g_memdup2(&batch, sizeof(batch));
}

static void batch_free(struct writeback_batch *batch)
{
	g_ptr_array_unref(batch->nodes);
	g_array_unref(batch->rows);
	g_array_unref(batch->entries);
	g_hash_table_unref(batch->bases);
	g_ptr_array_unref(batch->pins);
	g_ptr_array_unref(batch->blocked);
	g_ptr_array_unref(batch->read);
	g_array_unref(batch->unsynced);
	g_array_unref(batch->synced);
	g_array_unref(batch->garbage);
	g_free(batch);
}

static bool has_rows(const struct writeback_batch *batch)
{
	return batch->nodes->len || g_hash_table_size(batch->bases) || batch->pins->len ||
	       batch->blocked->len || batch->read->len || batch->unsynced->len ||
	       batch->synced->len || batch->full_at;
}

/* Copies the dirty rows into the batch, so that writing it needs no lock. Marks the nodes clean. */
static void batch_close(struct writeback_batch *batch, const struct overlay *overlay)
{
	batch->counters = overlay->counters;
	for (guint i = 0; i < batch->nodes->len; i++) {
		struct node *node = batch->nodes->pdata[i];
		bool dead = node_is_dead(node);

		node->dirty = false;
		if (!node->row || node == overlay->root || (dead && !node->saved))
			continue;
		struct node_row row = node_row_copy(node->row);

		g_array_append_val(batch->rows, row);
		node->saved = !dead;
		/* After a power cut, the old row must not come back without its content. */
		batch->durable |= dead && node_is_fsynced(node);

		const struct unsynced *state = dead ? NULL : node_unsynced(node);
		if (state)
			g_array_append_val(batch->unsynced, *state);
	}
}

/* Writes the batch's nodes, entries, bases and pins. */
static int write_namespace(const struct writeback_batch *batch, struct store *store)
{
	GHashTableIter each;
	void *base;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < batch->rows->len; i++) {
		const struct node_row *row = &g_array_index(batch->rows, struct node_row, i);

		rc = row->names || row->unseen ? node_put(store, row) : node_remove(store, row->id);
	}
	for (guint i = 0; rc == 0 && i < batch->entries->len; i++) {
		const struct entry_change *entry =
			&g_array_index(batch->entries, struct entry_change, i);

		rc = entry->node == NO_ENTRY
			     ? entry_remove(store, entry->parent, entry->name)
			     : entry_put(store, entry->parent, entry->name, entry->node);
	}
	g_hash_table_iter_init(&each, batch->bases);
	while (rc == 0 && g_hash_table_iter_next(&each, NULL, &base)) {
		const struct base_row *row = base;

		rc = row->mode ? base_put(store, row) : base_remove(store, row->path);
	}
	for (guint i = 0; rc == 0 && i < batch->pins->len; i++) {
		g_autofree char *key = g_strconcat("pin:", batch->pins->pdata[i], NULL);
		g_autofree char *value =
			g_strdup_printf("%" G_GINT64_FORMAT, batch->counters.generation);

		rc = store_set_setting(store, key, value);
	}
	return rc;
}

static int write_log(const struct writeback_batch *batch, struct store *store)
{
	int64_t id = 0;

	for (guint i = 0; id >= 0 && i < batch->blocked->len; i++)
		id = log_add(store, "blocked", 0,
			     json_pack("{so}", "path", text_to_json(batch->blocked->pdata[i])));
	if (id >= 0 && batch->read->len) {
		json_t *paths = json_array();

		for (guint i = 0; i < batch->read->len; i++)
			json_array_append_new(paths, text_to_json(batch->read->pdata[i]));
		id = log_add(store, "read", 0, json_pack("{so}", "paths", paths));
	}
	if (id >= 0 && batch->full_at)
		id = log_add(store, "full", 0,
			     json_pack("{sI}", "max_size", (json_int_t)batch->full_at));
	return (int)MIN(id, 0);
}

static int batch_commit(const struct writeback_batch *batch, struct store *store)
{
	int rc = store_begin(store);

	if (rc < 0)
		return rc;
	*store_counters(store) = batch->counters;
	rc = write_namespace(batch, store);
	if (rc == 0)
		rc = unsynced_put(store, batch->unsynced);
	if (rc == 0)
		rc = unsynced_remove(store, batch->synced)
			     ?: unsynced_remove(store, batch->garbage);
	if (rc == 0)
		rc = write_log(batch, store);
	if (rc == 0)
		return store_commit(store, batch->durable);
	store_abort(store);
	return rc;
}

/* Commits a closed batch and deletes its garbage. Call it without the lock. */
static int batch_write(const struct writeback_batch *batch, struct store *store)
{
	int rc = has_rows(batch) ? batch_commit(batch, store) : 0;

	/* Even after a failure, which may be a full disk: programs have deleted or replaced these.
	 */
	for (guint i = 0; i < batch->garbage->len; i++)
		content_remove(store, g_array_index(batch->garbage, int64_t, i));
	return rc;
}

/* Returns the batch that collects changes, and wakes the writeback thread. */
static struct writeback_batch *open_batch(struct overlay *overlay)
{
	assert_locked(overlay);
	if (!overlay->writeback->wanted)
		pthread_cond_signal(&overlay->writeback->wake);
	overlay->writeback->wanted = true;
	return overlay->unsaved;
}

void node_mark_dirty(struct node *node)
{
	assert(node->row);
	if (!node->dirty)
		g_ptr_array_add(open_batch(node->overlay)->nodes, node_hold(node));
	node->dirty = true;
}

void queue_entry(struct node *dir, const char *name, int64_t node)
{
	struct entry_change change = { dir->row->id, node, g_strdup(name) };

	/* A dirty dir stays in memory for as long as the store's entries are out of date. */
	node_mark_dirty(dir);
	g_array_append_val(open_batch(dir->overlay)->entries, change);
}

static struct base_row copy_base(const struct base_row *base)
{
	struct base_row copy = *base;

	copy.path = g_strdup(base->path);
	copy.target = g_strdup(base->target);
	return copy;
}

void queue_base(struct overlay *overlay, const struct base_row *base)
{
	struct base_row copy = copy_base(base);

	g_hash_table_replace(open_batch(overlay)->bases, copy.path, g_memdup2(&copy, sizeof(copy)));
}

int base_find(struct overlay *overlay, const char *path, struct base_row *base)
{
	const struct base_row *found = g_hash_table_lookup(overlay->unsaved->bases, path);

	if (!found && overlay->saving)
		found = g_hash_table_lookup(overlay->saving->bases, path);
	if (!found)
		return base_get(overlay->store, GENERATION_NOW, path, base);
	*base = copy_base(found);
	return found->mode != 0;
}

void queue_unsynced(struct overlay *overlay, const struct unsynced *content)
{
	g_array_append_vals(open_batch(overlay)->unsynced, content, 1);
}

void queue_synced(struct overlay *overlay, int64_t content)
{
	g_array_append_val(open_batch(overlay)->synced, content);
}

void queue_pin(struct overlay *overlay, const char *git_dir)
{
	g_ptr_array_add(open_batch(overlay)->pins, g_strdup(git_dir));
}

void queue_durable(struct overlay *overlay)
{
	overlay->unsaved->durable = true;
}

void queue_garbage(struct overlay *overlay, int64_t content)
{
	if (content)
		g_array_append_val(open_batch(overlay)->garbage, content);
}

/* Adds path to the set logged. Returns false if it was there already, or if the set is full. */
static bool add_if_new(GHashTable *logged, const char *path, guint limit)
{
	return g_hash_table_size(logged) < limit && g_hash_table_add(logged, g_strdup(path));
}

void log_blocked(struct overlay *overlay, const char *path)
{
	if (add_if_new(overlay->blocked, path, BLOCKED_MAX))
		g_ptr_array_add(open_batch(overlay)->blocked, g_strdup(path));
}

void note_link(struct overlay *overlay, const char *path, const char *target)
{
	g_autofree char *dir = path_parent(path);
	g_autofree char *absolute = g_canonicalize_filename(target, dir);
	g_auto(GStrv) roots = policy_roots(overlay->rules.policy);

	for (char **root = roots; *root; root++)
		if (path_within(absolute, *root))
			return;
	add_if_new(overlay->outward_links, path, BLOCKED_MAX);
}

void overlay_outward_links(struct overlay *overlay, GStrvBuilder *paths)
{
	LOCKED(overlay);
	g_autofree void *all = g_hash_table_get_keys_as_array(overlay->outward_links, NULL);

	g_strv_builder_addv(paths, all);
}

void log_full(struct overlay *overlay)
{
	if (!overlay->space.is_logged)
		open_batch(overlay)->full_at = overlay->rules.max_size;
	overlay->space.is_logged = true;
}

void log_reading(struct overlay *overlay, const char *path)
{
	if (add_if_new(overlay->read, path, READ_MAX))
		g_ptr_array_add(open_batch(overlay)->read, g_strdup(path));
}

void overlay_restart_log(struct overlay *overlay)
{
	LOCKED(overlay);

	g_hash_table_remove_all(overlay->blocked);
	g_hash_table_remove_all(overlay->outward_links);
	overlay->space.is_logged = false;
}

/* Frees the batch that has just been committed, and releases its nodes. */
static void finish_batch(struct overlay *overlay)
{
	struct writeback_batch *batch = g_steal_pointer(&overlay->saving);
	GHashTableIter each;
	struct base_row *base;

	g_hash_table_iter_init(&each, batch->bases);
	while (g_hash_table_iter_next(&each, NULL, (void **)&base))
		if (base->content)
			g_array_append_val(overlay->writeback->bases, base->content);
	for (guint i = 0; i < batch->nodes->len; i++) {
		struct node *node = batch->nodes->pdata[i];

		/* Unhash a deleted node, so that a row that a rollback restores gets a new one. */
		if (node_is_dead(node) && !node->dirty &&
		    g_hash_table_lookup(overlay->by_id, &node->row->id) == node)
			g_hash_table_remove(overlay->by_id, &node->row->id);
		node_release(node);
	}
	batch_free(batch);
}

/* Takes the lock. Writes the batch that failed before, or else all that is unsaved. */
static int write_next_batch(struct overlay *overlay)
{
	LOCKED(overlay);

	assert(mutex_is_held(&overlay->writeback->lock));
	if (!overlay->saving) {
		if (!has_rows(overlay->unsaved) && !overlay->unsaved->garbage->len)
			return 0;
		overlay->saving = overlay->unsaved;
		overlay->unsaved = batch_new();
		batch_close(overlay->saving, overlay);
	}
	int rc = UNLOCKED(overlay, batch_write(overlay->saving, overlay->writeback->store));

	overlay->writeback->synced = false;
	if (rc == 0)
		finish_batch(overlay);
	return rc;
}

int overlay_save(struct overlay *overlay, bool durable, struct ws_error *err)
{
	struct writeback *writeback = overlay->writeback;

	assert_unlocked(overlay);
	HOLDING(&writeback->lock);
	int rc = overlay->saving ? write_next_batch(overlay) : 0;
	if (rc == 0)
		rc = write_next_batch(overlay);
	if (rc == 0 && durable && !writeback->synced) {
		rc = contents_sync(writeback->store, writeback->bases)
			     ?: store_sync(writeback->store);
		writeback->synced = rc == 0;
		if (rc == 0)
			g_array_set_size(writeback->bases, 0);
	}
	if (rc < 0)
		store_fail(writeback->store, err, rc, "cannot save the layer");
	return rc;
}

int overlay_finish(struct overlay *overlay, struct ws_error *err)
{
	overlay_drop_prealloc(overlay);

	int rc = overlay_save(overlay, false, err);
	if (rc < 0)
		return rc;
	overlay_lock(overlay);
	nodes_drop_deleted(overlay);
	overlay_unlock(overlay);
	rc = overlay_save(overlay, false, err);
	if (rc < 0)
		return rc;

	HOLDING(&overlay->writeback->lock);
	rc = unsynced_sync_unchecked(overlay->writeback->store);
	return rc < 0 ? store_fail(overlay->writeback->store, err, rc, "cannot sync the layer") : 0;
}

static void sleep_unless_stopped(struct overlay *overlay, int64_t duration)
{
	struct timespec end = time_to_timespec(time_now() + duration);

	while (!overlay->writeback->stopping &&
	       pthread_cond_timedwait(&overlay->writeback->wake, &overlay->lock, &end) == 0)
		continue;
}

/* The writeback thread. It also returns memory to the system when the nodes have halved. */
static void *writeback_thread(void *context)
{
	struct overlay *overlay = context;
	struct writeback *writeback = overlay->writeback;
	LOCKED(overlay);

	for (int rc = 0; !writeback->stopping;) {
		if (!writeback->wanted && rc == 0) {
			pthread_cond_wait(&writeback->wake, &overlay->lock);
			continue;
		}
		sleep_unless_stopped(overlay, rc < 0 ? RETRY_NS : GATHER_NS);
		if (writeback->stopping)
			break;
		writeback->wanted = false;

		guint count = g_hash_table_size(overlay->all);
		bool shrunk = count < overlay->most_nodes / 2;

		if (shrunk)
			overlay->most_nodes = count;
		overlay_unlock(overlay);
		rc = overlay_save(overlay, false, NULL);
		if (shrunk)
			malloc_trim(0);
		overlay_lock(overlay);
	}
	return NULL;
}

void queue_trim(struct overlay *overlay)
{
	guint count = g_hash_table_size(overlay->all);

	overlay->most_nodes = MAX(overlay->most_nodes, count);
	if (count < overlay->most_nodes / 2)
		open_batch(overlay);
}

int writeback_start(struct overlay *overlay, struct ws_error *err)
{
	struct writeback *writeback = g_new0(struct writeback, 1);
	int rc = store_reopen(&writeback->store, overlay->store, err);

	pthread_cond_init(&writeback->wake, NULL);
	pthread_mutex_init(&writeback->lock, NULL);
	writeback->bases = g_array_new(false, false, sizeof(int64_t));
	overlay->unsaved = batch_new();
	overlay->writeback = writeback;
	if (rc < 0)
		return rc;
	rc = pthread_create(&writeback->thread, NULL, writeback_thread, overlay);
	if (rc == 0)
		return 0;
	store_close(g_steal_pointer(&writeback->store));
	return ws_fail(err, rc, "cannot start a thread");
}

void writeback_stop(struct overlay *overlay)
{
	struct writeback *writeback = overlay->writeback;

	if (writeback->store) {
		overlay_lock(overlay);
		writeback->stopping = true;
		pthread_cond_signal(&writeback->wake);
		overlay_unlock(overlay);
		pthread_join(writeback->thread, NULL);
		store_close(writeback->store);
	}
	g_clear_pointer(&overlay->saving, batch_free);
	g_clear_pointer(&overlay->unsaved, batch_free);
	g_array_unref(writeback->bases);
	g_free(writeback);
}
