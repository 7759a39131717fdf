#include "ops/seen.h"

#include "base/path.h"
#include "changes/database.h"
#include "layer/sorted.h"
#include "ops/history.h"
#include "session/edit.h"

#define LOGGED_PATHS_MAX 20

struct dropping {
	const struct changes *seen;
	const GArray *picks;
	GPtrArray *spared;
	struct ws_discard_result *report;

	struct layer_diff *present;
	GHashTable *whole;  /* the struct change that go whole */
	GHashTable *newer;  /* the paths that were written since, and the directories above them */
	GHashTable *needed; /* the same for the changes that stay */
};

static void add_names(GHashTable *paths, const struct change *change)
{
	paths_add_with_parents(paths, change->path);
	if (change->old_path)
		paths_add_with_parents(paths, change->old_path);
}

static bool has_name(GHashTable *paths, const struct change *change)
{
	return g_hash_table_contains(paths, change->path) ||
	       (change->old_path && g_hash_table_contains(paths, change->old_path));
}

static void find_newer(const struct dropping *dropping)
{
	const struct layer_diff *seen = dropping->seen->diff;
	g_autoptr(GPtrArray) paths = restore_candidates(seen, dropping->present);

	for (guint i = 0; i < paths->len; i++) {
		struct version then, now;

		if (layer_diff_view(seen, paths->pdata[i], &then) < 0 ||
		    layer_diff_view(dropping->present, paths->pdata[i], &now) < 0 ||
		    !versions_agree(seen->store, &then, &now))
			paths_add_with_parents(dropping->newer, database_path_for(dropping->present,
										  paths->pdata[i]));
	}
}

static gboolean spare_if_needed(void *change, void *value G_GNUC_UNUSED, void *context)
{
	const struct dropping *dropping = context;

	if (!has_name(dropping->newer, change) && !has_name(dropping->needed, change))
		return false;
	add_names(dropping->needed, change);
	return true;
}

/* Dropping a path drops all below it, and a name can belong to two changes. */
static void find_whole(struct dropping *dropping)
{
	const GPtrArray *list = dropping->seen->list;

	for (guint i = 0; i < dropping->picks->len; i++) {
		const struct pick *pick = &g_array_index(dropping->picks, struct pick, i);

		if (!pick->part)
			g_hash_table_add(dropping->whole, (void *)pick->change);
	}
	for (guint i = 0; i < list->len; i++) {
		const struct change *change = list->pdata[i];

		if (!change->implied && !change_is_quiet(change) &&
		    !g_hash_table_contains(dropping->whole, change))
			add_names(dropping->needed, change);
	}
	while (g_hash_table_foreach_remove(dropping->whole, spare_if_needed, dropping))
		continue;
}

/* A deleted or moved directory whose listed changes all go returns with its unlisted files. */
static void find_directories(const struct dropping *dropping, GHashTable *dirs)
{
	const struct changes *seen = dropping->seen;

	for (guint i = 0; i < seen->list->len; i++) {
		const struct change *change = seen->list->pdata[i];

		if (change->kind == CHANGE_DELETED && change_is_dir(change))
			g_hash_table_add(dirs, g_strdup(change->path));
	}
	for (guint i = 0; i < seen->diff->moves->len; i++) {
		const struct move *move = &g_array_index(seen->diff->moves, struct move, i);

		g_hash_table_add(dirs, g_strdup(move->from));
		g_hash_table_add(dirs, g_strdup(move->to));
	}
}

/* The top-most paths that follow the real files again, sorted. They belong to the scan. */
static GPtrArray *find_paths(const struct dropping *dropping, GHashTable *names, GHashTable *above)
{
	const GPtrArray *entries = dropping->present->entries;
	g_autoptr(GHashTable) dirs = paths_new();
	GPtrArray *paths = g_ptr_array_new();

	find_directories(dropping, dirs);
	for (guint i = 0; i < entries->len; i++) {
		const char *path = ((const struct diff_entry *)entries->pdata[i])->path;
		bool is_emptied = g_hash_table_contains(dirs, path) &&
				  g_hash_table_contains(above, path) &&
				  !g_hash_table_contains(dropping->needed, path) &&
				  !g_hash_table_contains(dropping->newer, path);

		if ((is_emptied ||
		     g_hash_table_contains(names, database_path_for(dropping->present, path))) &&
		    !sorted_last_holds(paths, path))
			g_ptr_array_add(paths, (void *)path);
	}
	return paths;
}

static int drop_whole(const struct dropping *dropping, const GPtrArray *taken, struct ws_error *err)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) above = paths_new();

	for (guint i = 0; i < taken->len; i++) {
		const struct pick *pick = taken->pdata[i];

		if (pick->part)
			continue;
		g_hash_table_add(names, (void *)pick->change->path);
		g_hash_table_add(names, (void *)(pick->change->old_path ?: pick->change->path));
		add_names(above, pick->change);
	}

	g_autoptr(GPtrArray) paths = find_paths(dropping, names, above);
	return discard_follow(dropping->seen->ws, dropping->present, paths, err);
}

static int drop_hunks(const struct dropping *dropping, const struct pick *pick)
{
	const struct layer_diff *present = dropping->present;
	const struct diff_entry *entry = layer_diff_find(present, pick->change->path);
	scoped(layer) layer = layer_open(present->store, present->policy);
	struct version rest = { .mode = pick->change->new->mode };
	int rc = layer_import_bytes(layer, &rest, pick->part);

	if (rc < 0)
		return rc;
	/* The other hunks may have been applied meanwhile. */
	if (entry && versions_agree(present->store, &entry->old, &rest))
		return layer_follow(layer, pick->change->path);
	return layer_put(layer, pick->change->path, &rest);
}

static int64_t record(struct store *store, int64_t generation, const GPtrArray *taken)
{
	const char *paths[LOGGED_PATHS_MAX + 1] = { NULL };

	for (guint i = 0; i < MIN(taken->len, LOGGED_PATHS_MAX); i++)
		paths[i] = ((const struct pick *)taken->pdata[i])->change->path;
	return record_edit(store, "discard", generation,
			   json_pack("{so sI sb}", "paths", record_paths(paths), "changes",
				     (json_int_t)taken->len, "purged", false));
}

/* Returns the struct pick that can go. */
static GPtrArray *sort_picks(struct dropping *dropping)
{
	GPtrArray *taken = g_ptr_array_new();

	find_newer(dropping);
	find_whole(dropping);
	for (guint i = 0; i < dropping->picks->len; i++) {
		struct pick *pick = &g_array_index(dropping->picks, struct pick, i);

		if (pick->part ? !g_hash_table_contains(dropping->newer, pick->change->path)
			       : g_hash_table_contains(dropping->whole, pick->change))
			g_ptr_array_add(taken, pick);
		else
			g_ptr_array_add(dropping->spared, (void *)pick->change);
	}
	return taken;
}

static int edit(struct ws_workspace *ws, int64_t generation, void *context, struct ws_error *err)
{
	struct dropping *dropping = context;
	scoped(layer_diff) present = NULL;
	int rc = layer_diff_load(&present, ws->store, dropping->seen->diff->policy, generation - 1,
				 err);

	if (rc < 0)
		return rc;
	dropping->present = present;

	g_autoptr(GPtrArray) taken = sort_picks(dropping);
	*dropping->report =
		(struct ws_discard_result){ .dropped = taken->len, .changes = taken->len };
	if (!taken->len)
		return 0;

	int64_t saved = record(ws->store, generation, taken);
	rc = saved < 0 ? (int)saved : drop_whole(dropping, taken, err);
	for (guint i = 0; rc == 0 && i < taken->len; i++)
		if (((const struct pick *)taken->pdata[i])->part)
			rc = drop_hunks(dropping, taken->pdata[i]);
	return rc;
}

int discard_seen(const struct changes *seen, const GArray *picks, GPtrArray *spared,
		 struct ws_discard_result *report, struct ws_error *err)
{
	g_autoptr(GHashTable) whole = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) newer = paths_new();
	g_autoptr(GHashTable) needed = paths_new();
	struct dropping dropping = { seen, picks, spared, report, NULL, whole, newer, needed };

	return ws_edit(seen->ws, edit, &dropping, err);
}
