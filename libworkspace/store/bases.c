#include "store/rows.h"

#include "base/path.h"
#include "store/sql.h"

#define COLUMNS "dir, name, mode, content, target, ino, size, mtime, ctime, nlink"

void base_row_clear(struct base_row *row)
{
	g_free(row->path);
	g_free(row->target);
	*row = (struct base_row){ 0 };
}

static struct base_row read_row(sqlite3_stmt *query)
{
	return (struct base_row){
		.path = path_join(sql_string(query, 0) ?: "/", sql_string(query, 1) ?: ""),
		.mode = sqlite3_column_int64(query, 2),
		.content = sqlite3_column_int64(query, 3),
		.target = g_strdup(sql_string(query, 4)),
		.fingerprint.ino = sqlite3_column_int64(query, 5),
		.fingerprint.size = sqlite3_column_int64(query, 6),
		.fingerprint.mtime = sqlite3_column_int64(query, 7),
		.fingerprint.ctime = sqlite3_column_int64(query, 8),
		.fingerprint.nlink = sqlite3_column_int64(query, 9),
	};
}

int base_get(struct store *store, int64_t generation, const char *path, struct base_row *row)
{
	g_autofree char *dir = path_parent(path);
	scoped_query query =
		sql_query(store,
			  "SELECT " COLUMNS " FROM base WHERE dir = ?1 AND name = ?2"
			  " AND died > ?3 AND +born <= ?3 ORDER BY died LIMIT 1",
			  VALUES(sql_name(dir), sql_name(path_name(path)), INT(generation)));
	int rc = sql_step(store, query);

	if (rc > 0)
		*row = read_row(query);
	return rc;
}

/* Ends the row of an earlier generation, which stays for those. */
static int retire(struct store *store, const char *dir, const char *name)
{
	return sql_run(store,
		       "UPDATE base SET died = ?3 WHERE dir = ?1 AND name = ?2"
		       " AND died = " ALIVE " AND +born < ?3",
		       VALUES(sql_name(dir), sql_name(name), INT(store->counters.generation)));
}

int base_put(struct store *store, const struct base_row *row)
{
	g_autofree char *dir = path_parent(row->path);
	const char *name = path_name(row->path);
	int rc = retire(store, dir, name);

	if (rc < 0)
		return rc;
	return sql_run(store,
		       "REPLACE INTO base (" COLUMNS ", born, died)"
		       " VALUES (?,?,?,?,?,?,?,?,?,?,?," ALIVE ")",
		       VALUES(sql_name(dir), sql_name(name), INT(row->mode), INT(row->content),
			      sql_name(row->target), INT(row->fingerprint.ino),
			      INT(row->fingerprint.size), INT(row->fingerprint.mtime),
			      INT(row->fingerprint.ctime), INT(row->fingerprint.nlink),
			      INT(store->counters.generation)));
}

int base_remove(struct store *store, const char *path)
{
	g_autofree char *dir = path_parent(path);
	const char *name = path_name(path);
	int rc = retire(store, dir, name);

	if (rc < 0 || sqlite3_changes(store->db))
		return rc;
	return sql_run(store, "DELETE FROM base WHERE dir = ? AND name = ? AND died = " ALIVE,
		       VALUES(sql_name(dir), sql_name(name)));
}

static int visit_range(struct store *store, int64_t generation, const char *first, const char *end,
		       base_visitor *visit, void *context)
{
	scoped_query query = sql_query(store,
				       "SELECT " COLUMNS " FROM base WHERE dir >= ?1 AND dir < ?2"
				       " AND +died > ?3 AND +born <= ?3",
				       VALUES(sql_name(first), sql_name(end), INT(generation)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		scoped_base_row row = read_row(query);

		rc = visit(&row, context);
		if (rc < 0)
			break;
	}
	return rc;
}

int bases_each(struct store *store, int64_t generation, const char *dir, bool below,
	       base_visitor *visit, void *context)
{
	g_autofree char *next = g_strconcat(dir, "\1", NULL);
	int rc = visit_range(store, generation, dir, next, visit, context);

	if (rc < 0 || !below)
		return rc;
	scoped_range range = range_below(dir);
	return visit_range(store, generation, range.first, range.end, visit, context);
}

int base_get_changed(struct store *store, int64_t generation, const char *path,
		     struct base_row *row)
{
	scoped_base_row before = { 0 };
	int rc = base_get(store, generation - 1, path, &before);

	if (rc >= 0)
		rc = base_get(store, generation, path, row);
	if (rc < 0)
		return rc;
	return before.mode != row->mode || before.content != row->content ||
	       before.fingerprint.ctime != row->fingerprint.ctime;
}
