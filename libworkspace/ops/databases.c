/* Drops the SQLite databases that were copied up but whose rows did not change. */

#include "ops/run.h"

#include "changes/database.h"
#include "ops/history.h"
#include "session/edit.h"
#include "store/rewind.h"

/* The setting that holds the latest generation in which there was nothing to drop. */
#define CHECKED "databases checked"

struct database_search {
	struct store *store;
	const struct policy *policy;
	GStringChunk *strings;
	bool found;
};

/* Sets found if the base is a database. Reading only the bases spares most runs a layer diff. */
static int check_base(const struct base_row *row, void *context)
{
	struct database_search *search = context;
	struct version base = version_of_base(row, search->strings);

	/* If the store has no copy of the base, read the real file even if it has changed. */
	base.fingerprint.ctime = 0;
	search->found = search->found || (version_is_database(search->store, &base) &&
					  !policy_is_scratch(search->policy, row->path, S_IFREG));
	return 0;
}

struct database_drop {
	const struct layer_diff *diff;
	const GPtrArray *paths;
};

static int drop_in_edit(struct ws_workspace *ws, int64_t generation, void *context,
			struct ws_error *err G_GNUC_UNUSED)
{
	const struct database_drop *drop = context;
	scoped(layer) layer = layer_open(ws->store, drop->diff->policy);
	int rc = 0;

	/* A run may have started during the comparison. */
	if (ws->pause >= 0 || rows_same(ws->store, drop->diff->generation, generation) != 1)
		return 0;
	for (guint i = 0; rc == 0 && i < drop->paths->len; i++)
		rc = database_discard(layer, drop->paths->pdata[i]);
	return rc;
}

int databases_drop_unchanged(struct ws_workspace *ws, const struct policy *policy,
			     struct ws_error *err)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(4096);
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	struct database_search search = { .store = ws->store,
					  .policy = policy,
					  .strings = strings };
	scoped(layer_diff) diff = NULL;
	int64_t checked = store_number(ws->store, CHECKED);

	if (checked > 0 && rows_same(ws->store, checked, GENERATION_NOW) == 1)
		return 0;

	int64_t generation = ws_freeze(ws, err);
	if (generation < 0)
		return (int)generation;

	int rc = bases_each(ws->store, generation, "/", true, check_base, &search);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the layer");
	if (search.found) {
		if (is_mounted(ws))
			return 0;
		rc = layer_diff_load_scope(&diff, ws->store, policy, generation, diff_scope_new(),
					   err);
		if (rc < 0)
			return rc;
	}
	for (guint i = 0; diff && i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];

		if (diff_entry_is_database(diff, entry) && database_is_unchanged(diff, entry))
			g_ptr_array_add(paths, (void *)entry->path);
	}
	if (paths->len)
		return layer_diff_check(diff, err)
			       ?: ws_edit(ws, drop_in_edit, &(struct database_drop){ diff, paths },
					  err);
	rc = store_set_number(ws->store, CHECKED, generation);
	return rc < 0 ? store_fail(ws->store, err, rc, "cannot change the layer") : 0;
}
