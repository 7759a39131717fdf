/* Lines up the changes of several workspaces by path, and finds where they agree. */

#include "base/path.h"
#include "changes/changes.h"

struct path_table {
	GPtrArray *rows;
	GHashTable *files, *dirs; /* the rows by path: one name can be both */
	guint columns;
};

static void add_outcome(struct path_table *table, guint column, const char *path,
			const struct change *change, enum change_kind kind)
{
	GHashTable *by_path = change_is_dir(change) ? table->dirs : table->files;
	struct ws_compared_path *row = g_hash_table_lookup(by_path, path);

	if (!row) {
		row = g_malloc0(sizeof(*row) + table->columns * sizeof(*row->outcomes));
		row->path = path;
		row->is_dir = change_is_dir(change);
		g_hash_table_insert(by_path, (char *)path, row);
		g_ptr_array_add(table->rows, row);
	}
	/* A new file may have taken the old name of a renamed one. */
	if (kind != CHANGE_DELETED || !row->outcomes[column].change)
		row->outcomes[column] = (struct ws_outcome){ .change = change, .kind = kind };
	row->flags |= change->flags;
}

/* All workspaces keep their contents in one place, so any store can read both sides. */
static bool have_same_result(struct store *store, const struct ws_outcome *a,
			     const struct ws_outcome *b)
{
	if (!a->change || !b->change)
		return a->change == b->change;
	if (a->kind == CHANGE_DELETED || b->kind == CHANGE_DELETED)
		return a->kind == b->kind;
	/* Databases with equal bytes may still differ in their logs. */
	return !a->change->is_database && versions_agree(store, a->change->new, b->change->new);
}

static void find_agreement(struct store *store, struct ws_compared_path *row, guint columns)
{
	row->is_agreed = true;
	for (guint i = 0; i < columns; i++) {
		struct ws_outcome *outcome = &row->outcomes[i];

		while (outcome->same_as < i &&
		       !have_same_result(store, &row->outcomes[outcome->same_as], outcome))
			outcome->same_as++;
		row->is_agreed &= outcome->same_as == 0;
	}
}

static int compare_rows(const void *a, const void *b)
{
	return path_compare((*(struct ws_compared_path *const *)a)->path,
			    (*(struct ws_compared_path *const *)b)->path);
}

GPtrArray *ws_compare(const GPtrArray *listings)
{
	g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) dirs = g_hash_table_new(g_str_hash, g_str_equal);
	GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
	struct path_table table = { rows, files, dirs, listings->len };
	struct store *store = NULL;

	for (guint column = 0; column < listings->len; column++) {
		const struct ws_listing *listing = listings->pdata[column];

		store = listing->ws->store;
		for (guint i = 0; i < listing->shown->len; i++) {
			const struct change *change = listing->shown->pdata[i];

			add_outcome(&table, column, change->path, change, change->kind);
			if (change->old_path)
				add_outcome(&table, column, change->old_path, change,
					    CHANGE_DELETED);
		}
	}
	for (guint i = 0; i < rows->len; i++)
		find_agreement(store, rows->pdata[i], listings->len);
	g_ptr_array_sort(rows, compare_rows);
	return rows;
}
