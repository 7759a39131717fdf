#include "changes/listing.h"

#include "changes/pathspec.h"
#include "changes/units.h"

static void count(struct quiet_total *tally, const struct change *change)
{
	GArray *trees = tally->trees;

	if (!trees->len ||
	    g_array_index(trees, struct quiet_tree, trees->len - 1).root != change->quiet_root) {
		const struct quiet_tree heap = { change->quiet_root, 0,
						 strcmp(change->quiet_root, change->path) != 0 };

		g_array_append_val(trees, heap);
	}
	g_array_index(trees, struct quiet_tree, trees->len - 1).files++;
	tally->files++;
	tally->deleted += change->kind == CHANGE_DELETED;
	tally->size += MIN(change->new->size, INT64_MAX - tally->size);
}

static int compare_heaps(const void *a, const void *b)
{
	guint left = ((const struct quiet_tree *)a)->files,
	      right = ((const struct quiet_tree *)b)->files;

	return (left < right) - (left > right);
}

static void place(struct ws_listing *listing, struct change *change, bool with_quiet)
{
	const GPtrArray *specs = listing->specs;
	bool is_wanted = !specs->len;
	bool is_shown = with_quiet || !change_is_quiet(change);

	for (guint i = 0; i < specs->len; i++) {
		is_wanted = is_wanted || pathspec_matches(specs->pdata[i], change);
		is_shown = is_shown || pathspec_asks_for(specs->pdata[i], change);
	}
	if (!is_wanted || change->implied)
		return;
	if (is_shown) {
		g_ptr_array_add(listing->shown, change);
	} else if (change_is_dir(change)) {
		return;
	} else if (change->flags & FLAG_SCRATCH) {
		count(&listing->scratch, change);
	} else {
		count(&listing->ignored, change);
		count(change->newly_ignored ? &listing->newly_ignored : &listing->already_ignored,
		      change);
	}
}

int listing_load(struct ws_listing **out, struct ws_workspace *ws,
		 const struct listing_query *query, struct ws_error *err)
{
	scoped(ws_listing) listing = g_new0(struct ws_listing, 1);
	struct changes_query quickly = query->changes;
	struct quiet_total *const tallies[] = { &listing->ignored, &listing->scratch,
						&listing->newly_ignored,
						&listing->already_ignored };

	listing->ws = ws;
	listing->shown = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
		tallies[i]->trees = g_array_new(false, false, sizeof(struct quiet_tree));
	quickly.quick = true;
	int rc = changes_load(&listing->changes, ws, &quickly, err);
	if (rc < 0)
		return rc;

	struct changes *changes = listing->changes;
	listing->specs =
		query->paths ? pathspecs_resolve(changes->diff, query->paths) : g_ptr_array_new();
	for (guint i = 0; i < changes->list->len; i++)
		place(listing, changes->list->pdata[i], query->with_quiet);
	for (size_t i = 0; i < G_N_ELEMENTS(tallies); i++)
		g_array_sort(tallies[i]->trees, compare_heaps);

	rc = query->changes.quick ? 0 : changes_judge(changes, listing->shown, err);
	if (rc < 0)
		return rc;
	*out = g_steal_pointer(&listing);
	return 0;
}

GPtrArray *listing_for_people(const struct ws_listing *listing)
{
	g_autoptr(GHashTable) moves = g_hash_table_new(NULL, NULL);
	GPtrArray *list = g_ptr_array_sized_new(listing->shown->len);

	for (guint i = 0; i < listing->shown->len; i++) {
		struct change *change =
			change_as_rename(listing->changes, listing->shown->pdata[i]);

		if (!change->moved_to || g_hash_table_add(moves, change->moved_to))
			g_ptr_array_add(list, change);
	}
	return list;
}

void ws_listing_free(struct ws_listing *listing)
{
	g_ptr_array_unref(listing->shown);
	g_array_unref(listing->ignored.trees);
	g_array_unref(listing->scratch.trees);
	g_array_unref(listing->newly_ignored.trees);
	g_array_unref(listing->already_ignored.trees);
	g_clear_pointer(&listing->specs, g_ptr_array_unref);
	g_clear_pointer(&listing->changes, changes_free);
	g_free(listing);
}
