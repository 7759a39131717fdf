#include "diff.h"

#include "base/path.h"
#include "path_walk.h"

/*
 * Compares two generations, or two layers, by joining the diffs of each against its bases. The view
 * on the old side is called the earlier one.
 */

static bool is_one_layer(const struct layer_diff *diff)
{
	return diff->store == diff->earlier->store;
}

/* Makes the earlier view an entry's old side. before is the earlier entry at its path, or NULL. */
static int set_earlier_view(const struct layer_diff *diff, const struct diff_entry *before,
			    struct diff_entry *entry)
{
	const struct layer_diff *earlier = diff->earlier;

	if (before) {
		entry->old = before->new;
		return 0;
	}
	/* Another layer does not have this one's bases: it shows the real file as it is now. */
	if (!is_one_layer(diff))
		return path_walk_view(earlier->walk, entry->path, &entry->old);

	/* A path without an earlier entry equalled its base, whatever the user has done since. */
	if (entry->old.mode || !S_ISDIR(entry->new.mode))
		return 0;

	int rc = path_walk_view(earlier->walk, entry->path, &entry->old);
	if (!S_ISDIR(entry->old.mode))
		entry->old = (struct version){ 0 };
	return rc;
}

/* Makes came_from relative to the earlier view. paths maps each node to its earlier path. */
static void set_earlier_path(GHashTable *paths, const struct diff_entry *before,
			     struct diff_entry *entry)
{
	if (before && g_strcmp0(before->came_from, entry->came_from) == 0)
		entry->came_from = NULL;
	if (!(before && before->new.node == entry->new.node))
		entry->came_from = g_hash_table_lookup(paths, &entry->new.node) ?: entry->came_from;
}

/*
 * Maps nodes to the paths that they have left. A hard link that stayed is not among them. The
 * numbers of two layers' nodes have nothing to do with each other.
 */
static GHashTable *paths_by_node(const struct layer_diff *diff)
{
	GHashTable *paths = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (guint i = 0; is_one_layer(diff) && i < diff->earlier->entries->len; i++) {
		struct diff_entry *entry = diff->earlier->entries->pdata[i];
		const struct diff_entry *now = layer_diff_find(diff, entry->path);

		if (entry->new.node && !(now && now->new.node == entry->new.node))
			g_hash_table_insert(paths, &entry->new.node, (void *)entry->path);
	}
	return paths;
}

/* Turns a diff against the bases into one against diff->earlier. */
static int join_earlier(struct layer_diff *diff)
{
	const struct layer_diff *earlier = diff->earlier;
	g_autoptr(GHashTable) paths = paths_by_node(diff);
	GPtrArray *joined = g_ptr_array_new();
	int rc = 0;

	for (size_t i = 0, j = 0; rc == 0;) {
		struct diff_entry *entry = layer_diff_entry(diff, i);
		const struct diff_entry *before = layer_diff_entry(earlier, j);

		if (!entry && !before)
			break;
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
		set_earlier_path(paths, before, entry);
		rc = rc ?: set_earlier_view(diff, before, entry);
	}
	g_ptr_array_unref(diff->entries);
	diff->entries = joined;
	g_array_set_size(diff->moves, 0);
	return rc;
}

int layer_diff_between(struct layer_diff **out, struct store *store, const struct policy *policy,
		       int64_t since, int64_t generation, struct diff_scope *scope,
		       struct ws_error *err)
{
	scoped(layer_diff) diff = NULL;

	/* Both diffs must have the same paths. */
	if (scope) {
		diff_scope_add_git(scope, store, since);
		diff_scope_add_git(scope, store, generation);
	}
	int rc = layer_diff_load_side(&diff, store, policy, generation, scope, err);
	if (rc == 0)
		rc = layer_diff_load_side(&diff->earlier, store, policy, since,
					  scope ? diff_scope_ref(scope) : NULL, err);
	if (rc != 0)
		return rc;
	rc = join_earlier(diff);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the layer");
	*out = g_steal_pointer(&diff);
	return 0;
}

int layer_diff_against(struct layer_diff **out, struct store *store, const struct policy *policy,
		       int64_t generation, struct store *other, const struct policy *other_policy,
		       struct ws_error *err)
{
	scoped(layer_diff) diff = NULL;
	int rc = layer_diff_load_side(&diff, store, policy, generation, NULL, err);

	if (rc == 0)
		rc = layer_diff_load_side(&diff->earlier, other, other_policy, GENERATION_NOW, NULL,
					  err);
	if (rc != 0)
		return rc;
	rc = join_earlier(diff);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the layers");
	*out = g_steal_pointer(&diff);
	return 0;
}
