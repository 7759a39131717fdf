#include "changes/listing.h"

#include "changes/pathspec.h"

static void place(struct listing *listing, struct change *change, bool with_quiet)
{
	const GPtrArray *specs = listing->specs;
	bool is_wanted = !specs->len;
	bool is_shown =
		with_quiet || !(change->flags & FLAGS_QUIET) || (change->flags & FLAGS_GUARDED);

	for (guint i = 0; i < specs->len; i++) {
		is_wanted = is_wanted || pathspec_matches(specs->pdata[i], change);
		is_shown = is_shown || pathspec_asks_for(specs->pdata[i], change);
	}
	if (is_wanted && !change->implied)
		g_ptr_array_add(is_shown ? listing->shown : listing->counted, change);
}

int listing_load(struct listing **out, struct ws_workspace *ws, const struct listing_query *query,
		 struct ws_error *err)
{
	scoped(listing) listing = g_new0(struct listing, 1);
	struct changes_query quickly = query->changes;

	listing->shown = g_ptr_array_new();
	listing->counted = g_ptr_array_new();
	quickly.quick = true;
	int rc = changes_load(&listing->changes, ws, &quickly, err);
	if (rc < 0)
		return rc;

	struct changes *changes = listing->changes;
	listing->specs =
		query->paths ? pathspecs_resolve(changes->scan, query->paths) : g_ptr_array_new();
	for (guint i = 0; i < changes->list->len; i++)
		place(listing, changes->list->pdata[i], query->with_quiet);

	rc = query->changes.quick ? 0 : changes_judge(changes, listing->shown, err);
	if (rc < 0)
		return rc;
	*out = g_steal_pointer(&listing);
	return 0;
}

void listing_free(struct listing *listing)
{
	g_ptr_array_unref(listing->shown);
	g_ptr_array_unref(listing->counted);
	g_clear_pointer(&listing->specs, g_ptr_array_unref);
	g_clear_pointer(&listing->changes, changes_free);
	g_free(listing);
}
