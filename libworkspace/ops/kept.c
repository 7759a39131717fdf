/* Shields kept files, such as login tokens, from undo, rollback and fork. */

#include "keep/keep.h"
#include "ops/history.h"

struct kept {
	GHashTable *views; /* maps a path to its struct version in the view */
	GHashTable *bases; /* maps it to its base; views owns the keys */
	GStringChunk *strings;
};

static int save_base(struct kept *kept, struct store *store, char *path)
{
	scoped_base_row row = { 0 };
	int rc = base_get(store, GENERATION_NOW, path, &row);
	struct version base = version_of_base(&row, kept->strings);

	g_hash_table_insert(kept->bases, path, g_memdup2(&base, sizeof(base)));
	return MIN(rc, 0);
}

int kept_save(struct kept **out, struct store *store, const struct policy *policy)
{
	scoped(kept) kept = g_new0(struct kept, 1);
	GHashTableIter each;
	void *path;

	kept->bases = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	kept->strings = g_string_chunk_new(256);
	int rc = keep_find(store, policy, &kept->views);
	if (rc < 0)
		return rc;

	g_hash_table_iter_init(&each, kept->views);
	while (rc == 0 && g_hash_table_iter_next(&each, &path, NULL))
		rc = save_base(kept, store, path);
	if (rc == 0)
		*out = g_steal_pointer(&kept);
	return rc;
}

void kept_free(struct kept *kept)
{
	g_hash_table_unref(kept->bases);
	g_clear_pointer(&kept->views, g_hash_table_unref);
	g_string_chunk_free(kept->strings);
	g_free(kept);
}

static int restore_file(struct layer *layer, const char *path, const struct version *view,
			const struct version *base)
{
	struct version present;
	int rc = layer_view(layer, path, &present);

	if (rc == 0 && !version_identical(&present, view))
		rc = layer_put(layer, path, view);
	return rc < 0 ? rc : layer_set_base(layer, path, base);
}

int kept_restore(const struct kept *kept, struct store *store, const struct policy *policy)
{
	scoped(layer) layer = layer_open(store, policy);
	g_autoptr(GHashTable) found = NULL;
	GHashTableIter each;
	void *path, *view;
	int rc = keep_find(store, policy, &found);

	if (rc < 0)
		return rc;
	g_hash_table_iter_init(&each, found);
	while (rc == 0 && g_hash_table_iter_next(&each, &path, NULL))
		if (!kept || !g_hash_table_contains(kept->views, path))
			rc = layer_discard(layer, path);
	if (!kept)
		return rc;

	g_hash_table_iter_init(&each, kept->views);
	while (rc == 0 && g_hash_table_iter_next(&each, &path, &view))
		rc = restore_file(layer, path, view, g_hash_table_lookup(kept->bases, path));
	return rc;
}
