#include "diff.h"

#include "base/path.h"
#include "diff_walk.h"
#include "path_walk.h"
#include "sorted.h"

int scan_layer(struct scan **out, struct store *store, const struct policy *policy,
	       int64_t generation, struct ws_error *err)
{
	scoped(scan) scan = g_new(struct scan, 1);

	*scan = (struct scan){
		.store = store,
		.policy = policy,
		.generation = generation,
		.touches = g_ptr_array_new(),
		.moves = g_array_new(false, false, sizeof(struct move)),
		.strings = g_string_chunk_new(65536),
	};
	scan->trail = trail_new(store, policy, generation, scan->strings);

	int rc = walk_layer(scan, err);
	if (rc == 0)
		*out = g_steal_pointer(&scan);
	return rc;
}

void scan_free(struct scan *scan)
{
	g_clear_pointer(&scan->earlier, scan_free);
	trail_free(scan->trail);
	g_ptr_array_unref(scan->touches);
	g_array_unref(scan->moves);
	g_string_chunk_free(scan->strings);
	arena_clear(&scan->arena);
	g_free(scan);
}

size_t scan_position(const struct scan *scan, const char *path)
{
	return sorted_position(scan->touches, offsetof(struct touch, path), path);
}

struct touch *scan_touch(const struct scan *scan, size_t index)
{
	return index < scan->touches->len ? scan->touches->pdata[index] : NULL;
}

const struct touch *scan_find(const struct scan *scan, const char *path)
{
	const struct touch *touch = scan_touch(scan, scan_position(scan, path));

	return touch && strcmp(touch->path, path) == 0 ? touch : NULL;
}

int scan_view(const struct scan *scan, const char *path, struct version *out)
{
	const struct touch *touch = scan_find(scan, path);

	if (!touch)
		return trail_view(scan->trail, path, out);
	*out = touch->new;
	return 0;
}

/* Gives a touch the earlier view as its old side. before is the earlier touch at its path. */
static int look_back(const struct scan *earlier, const struct touch *before, struct touch *touch)
{
	if (before) {
		touch->old = before->new;
		return 0;
	}
	/* What was untouched then was as its base, whatever the user has done to it since. */
	if (touch->old.mode || !S_ISDIR(touch->new.mode))
		return 0;

	int rc = trail_view(earlier->trail, touch->path, &touch->old);
	if (!S_ISDIR(touch->old.mode))
		touch->old = (struct version){ 0 };
	return rc;
}

/* places has the earlier path of each node. */
static void trace_back(GHashTable *places, const struct touch *before, struct touch *touch)
{
	if (before && g_strcmp0(before->came_from, touch->came_from) == 0)
		touch->came_from = NULL;
	if (!(before && before->new.node == touch->new.node))
		touch->came_from =
			g_hash_table_lookup(places, &touch->new.node) ?: touch->came_from;
}

static GHashTable *places_of_nodes(const struct scan *scan)
{
	GHashTable *places = g_hash_table_new(g_int64_hash, g_int64_equal);

	for (guint i = 0; i < scan->touches->len; i++) {
		struct touch *touch = scan->touches->pdata[i];

		if (touch->new.node)
			g_hash_table_insert(places, &touch->new.node, (void *)touch->path);
	}
	return places;
}

static int join_earlier(struct scan *scan)
{
	const struct scan *earlier = scan->earlier;
	g_autoptr(GHashTable) places = places_of_nodes(earlier);
	GPtrArray *joined = g_ptr_array_new();
	int rc = 0;

	for (size_t i = 0, j = 0; rc == 0 && (scan_touch(scan, i) || scan_touch(earlier, j));) {
		struct touch *touch = scan_touch(scan, i);
		const struct touch *before = scan_touch(earlier, j);
		int order = touch && before ? path_compare(touch->path, before->path)
					    : !touch - !before;

		i += order <= 0;
		j += order >= 0;
		if (order < 0) {
			before = NULL;
		} else if (order > 0) {
			touch = arena_alloc(&scan->arena, sizeof(*touch));
			touch->path = before->path;
			rc = trail_view(scan->trail, touch->path, &touch->new);
		}
		g_ptr_array_add(joined, touch);
		trace_back(places, before, touch);
		rc = rc ?: look_back(earlier, before, touch);
	}
	g_ptr_array_unref(scan->touches);
	scan->touches = joined;
	g_array_set_size(scan->moves, 0);
	return rc;
}

int scan_between(struct scan **out, struct store *store, const struct policy *policy, int64_t since,
		 int64_t generation, struct ws_error *err)
{
	scoped(scan) scan = NULL;
	int rc = scan_layer(&scan, store, policy, generation, err);

	if (rc == 0)
		rc = scan_layer(&scan->earlier, store, policy, since, err);
	if (rc != 0)
		return rc;
	rc = join_earlier(scan);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the layer");
	*out = g_steal_pointer(&scan);
	return 0;
}
