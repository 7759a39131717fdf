#include "store/repair.h"

#include "store/content.h"
#include "store/rows.h"
#include "store/sql.h"

/* Only contents that are not frozen can have changed without their row. */
static int find_thawed(struct store *store, GArray *ids)
{
	scoped_query query = sql_query(
		store, "SELECT id FROM node WHERE born = ? AND died = " ALIVE " AND content >= ?",
		VALUES(INT(store->counters.generation), INT(store->counters.thaw)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		int64_t id = sqlite3_column_int64(query, 0);

		g_array_append_val(ids, id);
	}
	return rc;
}

static int repair(struct store *store, int64_t id)
{
	scoped_node_row row = { 0 };
	struct file_info info;
	int rc = node_get(store, GENERATION_NOW, id, &row);

	if (rc <= 0)
		return rc;
	g_autofree char *path = content_path(store, row.content);
	if (real_stat_at(AT_FDCWD, path, &info) < 0 || info.size == row.size)
		return 0;
	row.size = info.size;
	row.mtime = row.ctime = info.mtime;
	return node_put(store, &row);
}

int store_repair_sizes(struct store *store)
{
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(int64_t));
	int rc = find_thawed(store, ids);

	for (guint i = 0; rc == 0 && i < ids->len; i++)
		rc = repair(store, g_array_index(ids, int64_t, i));
	return rc;
}
