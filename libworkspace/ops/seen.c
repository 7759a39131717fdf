/* Discards the changes that were marked in a review, without touching newer work. */

#include "base/path.h"
#include "changes/changes.h"
#include "changes/database.h"
#include "ops/history.h"
#include "session/edit.h"

#define LOGGED_PATHS_MAX 20

struct review_discard {
	const struct changes *seen;
	const GArray *picks;
	GPtrArray *spared;
	int count; /* of the picks that were discarded */

	struct layer_diff *present; /* the layer as it is now */
	GHashTable *whole;          /* the struct change to drop entirely */
	GHashTable *newer;  /* the paths that were written since, and the directories above them */
	GHashTable *needed; /* the paths of the changes that stay, and the directories above them */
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

/* Fills discard->newer by comparing the reviewed view with the present one. */
static void find_newer(const struct review_discard *discard)
{
	const struct layer_diff *seen = discard->seen->diff;
	g_autoptr(GPtrArray) paths = restore_candidates(seen, discard->present);

	for (guint i = 0; i < paths->len; i++) {
		struct version then, now;

		if (layer_diff_view(seen, paths->pdata[i], &then) < 0 ||
		    layer_diff_view(discard->present, paths->pdata[i], &now) < 0 ||
		    !versions_agree(seen->store, &then, &now))
			paths_add_with_parents(discard->newer, database_path_for(discard->present,
										 paths->pdata[i]));
	}
}

/* Returns true, to keep the change, if newer work or a change that stays needs one of its paths. */
static gboolean spare_if_needed(void *change, void *value G_GNUC_UNUSED, void *context)
{
	const struct review_discard *discard = context;

	if (!has_name(discard->newer, change) && !has_name(discard->needed, change))
		return false;
	add_names(discard->needed, change);
	return true;
}

/*
 * Fills discard->whole. Dropping a path drops all below it, and two changes can share a path, so
 * keeping one change may force keeping others.
 */
static void find_whole(struct review_discard *discard)
{
	const GPtrArray *list = discard->seen->list;

	for (guint i = 0; i < discard->picks->len; i++) {
		const struct pick *pick = &g_array_index(discard->picks, struct pick, i);

		if (!pick->part)
			g_hash_table_add(discard->whole, (void *)pick->change);
	}
	for (guint i = 0; i < list->len; i++) {
		const struct change *change = list->pdata[i];

		if (!change->implied && !change_is_disposable(change) &&
		    !g_hash_table_contains(discard->whole, change))
			add_names(discard->needed, change);
	}
	while (g_hash_table_foreach_remove(discard->whole, spare_if_needed, discard))
		continue;
}

/* Lists deleted and moved directories. One returns whole if all its listed changes are dropped. */
static void find_directories(const struct review_discard *discard, GHashTable *dirs)
{
	const struct changes *seen = discard->seen;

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

/* Returns the topmost paths to drop from the layer, sorted. discard->present owns the strings. */
static GPtrArray *find_paths(const struct review_discard *discard, GHashTable *names,
			     GHashTable *above)
{
	const GPtrArray *entries = discard->present->entries;
	g_autoptr(GHashTable) dirs = owning_table(NULL);
	GPtrArray *paths = g_ptr_array_new();

	find_directories(discard, dirs);
	for (guint i = 0; i < entries->len; i++) {
		const char *path = ((const struct diff_entry *)entries->pdata[i])->path;
		bool is_emptied = g_hash_table_contains(dirs, path) &&
				  g_hash_table_contains(above, path) &&
				  !g_hash_table_contains(discard->needed, path) &&
				  !g_hash_table_contains(discard->newer, path);

		if ((is_emptied ||
		     g_hash_table_contains(names, database_path_for(discard->present, path))) &&
		    !sorted_last_contains(paths, path))
			g_ptr_array_add(paths, (void *)path);
	}
	return paths;
}

static int drop_whole(const struct review_discard *discard, const GPtrArray *taken,
		      struct ws_error *err)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) above = owning_table(NULL);

	for (guint i = 0; i < taken->len; i++) {
		const struct pick *pick = taken->pdata[i];

		if (pick->part)
			continue;
		g_hash_table_add(names, (void *)pick->change->path);
		g_hash_table_add(names, (void *)(pick->change->old_path ?: pick->change->path));
		add_names(above, pick->change);
	}

	g_autoptr(GPtrArray) paths = find_paths(discard, names, above);
	return discard_follow(discard->seen->ws, discard->present, paths, err);
}

/* Replaces the file with pick->part, which lacks the discarded hunks. */
static int drop_hunks(const struct review_discard *discard, const struct pick *pick)
{
	const struct layer_diff *present = discard->present;
	const struct diff_entry *entry = layer_diff_find(present, pick->change->path);
	scoped(layer) layer = layer_open(present->store, present->policy);
	struct version rest = { .mode = pick->change->new->mode };
	int rc = layer_import_bytes(layer, &rest, pick->part);

	if (rc < 0)
		return rc;
	/* The other hunks may have been applied meanwhile. */
	if (entry && versions_agree(present->store, &entry->old, &rest))
		return layer_discard(layer, pick->change->path);
	return layer_put(layer, pick->change->path, &rest);
}

static int64_t log_discard(struct store *store, int64_t generation, const GPtrArray *taken)
{
	const char *paths[LOGGED_PATHS_MAX + 1] = { NULL };

	for (guint i = 0; i < MIN(taken->len, LOGGED_PATHS_MAX); i++)
		paths[i] = ((const struct pick *)taken->pdata[i])->change->path;
	return record_edit(store, "discard", generation,
			   json_pack("{so sI sb}", "paths", record_paths(paths), "changes",
				     (json_int_t)taken->len, "purged", false));
}

/* Returns the struct pick that are safe to discard, and adds the others to discard->spared. */
static GPtrArray *select_picks(struct review_discard *discard)
{
	GPtrArray *taken = g_ptr_array_new();

	find_newer(discard);
	find_whole(discard);
	for (guint i = 0; i < discard->picks->len; i++) {
		struct pick *pick = &g_array_index(discard->picks, struct pick, i);

		if (pick->part ? !g_hash_table_contains(discard->newer, pick->change->path)
			       : g_hash_table_contains(discard->whole, pick->change))
			g_ptr_array_add(taken, pick);
		else
			g_ptr_array_add(discard->spared, (void *)pick->change);
	}
	return taken;
}

static int discard_in_edit(struct ws_workspace *ws, int64_t generation, void *context,
			   struct ws_error *err)
{
	struct review_discard *discard = context;
	scoped(layer_diff) present = NULL;
	int rc = layer_diff_load(&present, ws->store, discard->seen->diff->policy, generation - 1,
				 err);

	if (rc < 0)
		return rc;
	discard->present = present;

	g_autoptr(GPtrArray) taken = select_picks(discard);
	discard->count = taken->len;
	if (!taken->len)
		return 0;

	int64_t saved = log_discard(ws->store, generation, taken);
	rc = saved < 0 ? (int)saved : drop_whole(discard, taken, err);
	for (guint i = 0; rc == 0 && i < taken->len; i++)
		if (((const struct pick *)taken->pdata[i])->part)
			rc = drop_hunks(discard, taken->pdata[i]);
	return rc;
}

int discard_seen(const struct changes *seen, const GArray *picks, GPtrArray *spared,
		 struct ws_error *err)
{
	g_autoptr(GHashTable) whole = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) newer = owning_table(NULL);
	g_autoptr(GHashTable) needed = owning_table(NULL);
	struct review_discard discard = { seen, picks, spared, 0, NULL, whole, newer, needed };

	return ws_edit(seen->ws, discard_in_edit, &discard, err) ?: discard.count;
}
