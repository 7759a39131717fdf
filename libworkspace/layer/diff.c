#include "diff.h"

#include "base/path.h"
#include "diff_walk.h"
#include "path_walk.h"
#include "sorted.h"

int layer_diff_load(struct layer_diff **out, struct store *store, const struct policy *policy,
		    int64_t generation, struct ws_error *err)
{
	scoped(layer_diff) diff = g_new(struct layer_diff, 1);

	*diff = (struct layer_diff){
		.store = store,
		.policy = policy,
		.generation = generation,
		.entries = g_ptr_array_new(),
		.moves = g_array_new(false, false, sizeof(struct move)),
		.strings = g_string_chunk_new(65536),
	};
	diff->walk = path_walk_new(store, policy, generation, diff->strings);

	int rc = walk_layer(diff, err);
	if (rc == 0)
		*out = g_steal_pointer(&diff);
	return rc;
}

void layer_diff_free(struct layer_diff *diff)
{
	g_clear_pointer(&diff->earlier, layer_diff_free);
	path_walk_free(diff->walk);
	g_ptr_array_unref(diff->entries);
	g_array_unref(diff->moves);
	g_string_chunk_free(diff->strings);
	arena_clear(&diff->arena);
	g_free(diff);
}

size_t layer_diff_position(const struct layer_diff *diff, const char *path)
{
	return sorted_position(diff->entries, offsetof(struct diff_entry, path), path);
}

struct diff_entry *layer_diff_entry(const struct layer_diff *diff, size_t index)
{
	return index < diff->entries->len ? diff->entries->pdata[index] : NULL;
}

const struct diff_entry *layer_diff_find(const struct layer_diff *diff, const char *path)
{
	const struct diff_entry *entry = layer_diff_entry(diff, layer_diff_position(diff, path));

	return entry && strcmp(entry->path, path) == 0 ? entry : NULL;
}

int layer_diff_view(const struct layer_diff *diff, const char *path, struct version *out)
{
	const struct diff_entry *entry = layer_diff_find(diff, path);

	if (!entry)
		return path_walk_view(diff->walk, path, out);
	*out = entry->new;
	return 0;
}

/* Gives a touch the earlier view as its old side. before is the earlier touch at its path. */
static int look_back(const struct layer_diff *earlier, const struct diff_entry *before,
		     struct diff_entry *entry)
{
	if (before) {
		entry->old = before->new;
		return 0;
	}
	/* What was untouched then was as its base, whatever the user has done to it since. */
	if (entry->old.mode || !S_ISDIR(entry->new.mode))
		return 0;

	int rc = path_walk_view(earlier->walk, entry->path, &entry->old);
	if (!S_ISDIR(entry->old.mode))
		entry->old = (struct version){ 0 };
	return rc;
}

/* places has the earlier path of each node. */
static void trace_back(GHashTable *places, const struct diff_entry *before,
		       struct diff_entry *entry)
{
	if (before && g_strcmp0(before->came_from, entry->came_from) == 0)
		entry->came_from = NULL;
	if (!(before && before->new.node == entry->new.node))
		entry->came_from =
			g_hash_table_lookup(places, &entry->new.node) ?: entry->came_from;
}

static GHashTable *places_of_nodes(const struct layer_diff *diff)
{
	GHashTable *places = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (guint i = 0; i < diff->entries->len; i++) {
		struct diff_entry *entry = diff->entries->pdata[i];

		if (entry->new.node)
			g_hash_table_insert(places, &entry->new.node, (void *)entry->path);
	}
	return places;
}

static int join_earlier(struct layer_diff *diff)
{
	const struct layer_diff *earlier = diff->earlier;
	g_autoptr(GHashTable) places = places_of_nodes(earlier);
	GPtrArray *joined = g_ptr_array_new();
	int rc = 0;

	for (size_t i = 0, j = 0;
	     rc == 0 && (layer_diff_entry(diff, i) || layer_diff_entry(earlier, j));) {
		struct diff_entry *entry = layer_diff_entry(diff, i);
		const struct diff_entry *before = layer_diff_entry(earlier, j);
		int order = entry && before ? path_compare(entry->path, before->path)
					    : !entry - !before;

		i += order <= 0;
		j += order >= 0;
		if (order < 0) {
			before = NULL;
		} else if (order > 0) {
			entry = arena_alloc(&diff->arena, sizeof(*entry));
			entry->path = before->path;
			rc = path_walk_view(diff->walk, entry->path, &entry->new);
		}
		g_ptr_array_add(joined, entry);
		trace_back(places, before, entry);
		rc = rc ?: look_back(earlier, before, entry);
	}
	g_ptr_array_unref(diff->entries);
	diff->entries = joined;
	g_array_set_size(diff->moves, 0);
	return rc;
}

int layer_diff_between(struct layer_diff **out, struct store *store, const struct policy *policy,
		       int64_t since, int64_t generation, struct ws_error *err)
{
	scoped(layer_diff) diff = NULL;
	int rc = layer_diff_load(&diff, store, policy, generation, err);

	if (rc == 0)
		rc = layer_diff_load(&diff->earlier, store, policy, since, err);
	if (rc != 0)
		return rc;
	rc = join_earlier(diff);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the layer");
	*out = g_steal_pointer(&diff);
	return 0;
}
