#include "batch.h"

#include "store/content.h"
#include "store/log.h"

static void clear_entry(void *change)
{
	g_free(((struct entry_change *)change)->name);
}

static void free_base(void *base)
{
	base_row_clear(base);
	g_free(base);
}

struct batch *batch_new(void)
{
	struct batch batch = {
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

void batch_free(struct batch *batch)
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

static bool has_rows(const struct batch *batch)
{
	return batch->nodes->len || g_hash_table_size(batch->bases) || batch->pins->len ||
	       batch->blocked->len || batch->read->len || batch->unsynced->len ||
	       batch->synced->len;
}

bool batch_is_empty(const struct batch *batch)
{
	return !has_rows(batch) && !batch->garbage->len;
}

void batch_close(struct batch *batch, const struct overlay *overlay)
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

static int write_namespace(const struct batch *batch, struct store *store)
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

static json_t *path_to_json(const char *path)
{
	g_autofree char *text = g_utf8_make_valid(path, -1);

	return json_string(text);
}

static int write_log(const struct batch *batch, struct store *store)
{
	int64_t id = 0;

	for (guint i = 0; id >= 0 && i < batch->blocked->len; i++)
		id = log_add(store, "blocked", 0,
			     json_pack("{so}", "path", path_to_json(batch->blocked->pdata[i])));
	if (id >= 0 && batch->read->len) {
		json_t *paths = json_array();

		for (guint i = 0; i < batch->read->len; i++)
			json_array_append_new(paths, path_to_json(batch->read->pdata[i]));
		id = log_add(store, "read", 0, json_pack("{so}", "paths", paths));
	}
	return (int)MIN(id, 0);
}

static int commit(const struct batch *batch, struct store *store)
{
	int rc = store_begin(store);

	if (rc < 0)
		return rc;
	*store_counters(store) = batch->counters;
	rc = write_namespace(batch, store);
	if (rc == 0)
		rc = unsynced_put(store, batch->unsynced) ?: unsynced_remove(store, batch->synced) ?: unsynced_remove(store, batch->garbage);
	if (rc == 0)
		rc = write_log(batch, store);
	if (rc == 0)
		return store_commit(store, batch->durable);
	store_abort(store);
	return rc;
}

int batch_write(const struct batch *batch, struct store *store)
{
	int rc = has_rows(batch) ? commit(batch, store) : 0;

	/*
	 * Even if that failed: garbage is what earlier commits dropped, and the disk may be full.
	 */
	for (guint i = 0; i < batch->garbage->len; i++)
		content_remove(store, g_array_index(batch->garbage, int64_t, i));
	return rc;
}
