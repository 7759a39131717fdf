#include "store/rows.h"

#include "store/sql.h"

#define FIRST_COLUMNS "id, flags, mode, size, mtime, content, origin, target"
#define COLUMNS                                                                                    \
	FIRST_COLUMNS ", uid, gid, rdev, atime, ctime, names, unseen, ino, real_ino, real_btime,"  \
		      " xattrs"

struct node_row node_row_of_real(const char *origin, const struct file_info *info)
{
	bool has_data = S_ISREG(info->mode) || S_ISDIR(info->mode);

	return (struct node_row){
		.flags = has_data ? 0 : NODE_OWN_DATA,
		.mode = info->mode,
		.uid = info->uid,
		.gid = info->gid,
		.rdev = info->rdev,
		.size = info->size,
		.atime = info->atime,
		.mtime = info->mtime,
		.ctime = info->ctime,
		.origin = g_strdup(origin),
	};
}

struct node_row node_row_copy(const struct node_row *row)
{
	struct node_row copy = *row;

	copy.origin = g_strdup(row->origin);
	copy.target = g_strdup(row->target);
	copy.xattrs = row->xattrs ? g_bytes_ref(row->xattrs) : NULL;
	return copy;
}

void node_row_clear(struct node_row *row)
{
	g_free(row->origin);
	g_free(row->target);
	g_bytes_unref(row->xattrs);
	*row = (struct node_row){ 0 };
}

/* Its strings are the query's. */
static struct node_row read_first_columns(sqlite3_stmt *query)
{
	return (struct node_row){
		.id = sqlite3_column_int64(query, 0),
		.flags = sqlite3_column_int64(query, 1),
		.mode = sqlite3_column_int64(query, 2),
		.size = sqlite3_column_int64(query, 3),
		.mtime = sqlite3_column_int64(query, 4),
		.content = sqlite3_column_int64(query, 5),
		.origin = (char *)sql_string(query, 6),
		.target = (char *)sql_string(query, 7),
	};
}

static struct node_row read_row(sqlite3_stmt *query)
{
	struct node_row first = read_first_columns(query);
	struct node_row row = node_row_copy(&first);
	const void *xattrs = sqlite3_column_blob(query, 18);

	row.uid = sqlite3_column_int64(query, 8);
	row.gid = sqlite3_column_int64(query, 9);
	row.rdev = sqlite3_column_int64(query, 10);
	row.atime = sqlite3_column_int64(query, 11);
	row.ctime = sqlite3_column_int64(query, 12);
	row.names = sqlite3_column_int64(query, 13);
	row.unseen = sqlite3_column_int64(query, 14);
	row.ino = sqlite3_column_int64(query, 15);
	row.real_ino = sqlite3_column_int64(query, 16);
	row.real_btime = sqlite3_column_int64(query, 17);
	row.xattrs = xattrs ? g_bytes_new(xattrs, sqlite3_column_bytes(query, 18)) : NULL;
	return row;
}

int node_get(struct store *store, int64_t generation, int64_t id, struct node_row *row)
{
	scoped_query query = sql_query(store,
				       "SELECT " COLUMNS " FROM node WHERE id = ?1 AND died > ?2"
				       " AND +born <= ?2 ORDER BY died LIMIT 1",
				       VALUES(INT(id), INT(generation)));
	int rc = sql_step(store, query);

	if (rc > 0)
		*row = read_row(query);
	return rc;
}

/* Ends the row of an earlier generation, which stays for those. */
static int retire(struct store *store, int64_t id)
{
	return sql_run(store,
		       "UPDATE node SET died = ?2 WHERE id = ?1 AND died = " ALIVE
		       " AND +born < ?2",
		       VALUES(INT(id), INT(store->counters.generation)));
}

int node_put(struct store *store, const struct node_row *row)
{
	int rc = retire(store, row->id);

	if (rc < 0)
		return rc;
	return sql_run(store,
		       "REPLACE INTO node (" COLUMNS ", born, died)"
		       " VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?," ALIVE ")",
		       VALUES(INT(row->id), INT(row->flags), INT(row->mode), INT(row->size),
			      INT(row->mtime), INT(row->content), sql_name(row->origin),
			      sql_name(row->target), INT(row->uid), INT(row->gid), INT(row->rdev),
			      INT(row->atime), INT(row->ctime), INT(row->names), INT(row->unseen),
			      INT(row->ino), INT(row->real_ino), INT(row->real_btime),
			      sql_bytes(row->xattrs), INT(store->counters.generation)));
}

int node_remove(struct store *store, int64_t id)
{
	int rc = retire(store, id);

	if (rc < 0 || sqlite3_changes(store->db))
		return rc;
	return sql_run(store, "DELETE FROM node WHERE id = ? AND died = " ALIVE, VALUES(INT(id)));
}

int64_t node_with_ino(struct store *store, uint64_t ino)
{
	return sql_number(store,
			  "SELECT id FROM node WHERE ino = ? AND real_ino != 0 AND died = " ALIVE,
			  VALUES(INT(ino)));
}

/* Appends the nodes with an origin from first up to, but without, end. */
static int read_range(struct store *store, struct sql_value first, struct sql_value end,
		      GArray *rows)
{
	scoped_query query =
		sql_query(store,
			  "SELECT " COLUMNS " FROM node WHERE origin >= ? AND origin < ?"
			  " AND died = " ALIVE " ORDER BY origin",
			  VALUES(first, end));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		struct node_row row = read_row(query);

		g_array_append_val(rows, row);
	}
	return rc;
}

int nodes_from(struct store *store, const char *path, bool below, GArray **out)
{
	g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct node_row));
	g_autofree char *next = g_strconcat(path, "\1", NULL);
	scoped_range range = range_below(path);

	g_array_set_clear_func(rows, (GDestroyNotify)node_row_clear);
	int rc = read_range(store, sql_name(path), sql_name(next), rows);
	if (rc == 0 && below)
		rc = read_range(store, sql_name(range.first), sql_name(range.end), rows);
	if (rc == 0)
		*out = g_steal_pointer(&rows);
	return rc;
}

int64_t nodes_size(struct store *store)
{
	return sql_number(store,
			  "SELECT total(size) FROM node WHERE content != 0 AND NOT flags & ?"
			  " AND died = " ALIVE,
			  VALUES(INT(NODE_LINKED)));
}

int children_each(struct store *store, int64_t generation, int64_t parent, child_visitor *visit,
		  void *context)
{
	scoped_query query =
		sql_query(store,
			  "SELECT " FIRST_COLUMNS ", name FROM entry e LEFT JOIN node n"
			  " ON id = e.node AND n.died > ?2 AND +n.born <= ?2"
			  " WHERE parent = ?1 AND +e.died > ?2 AND +e.born <= ?2 ORDER BY name",
			  VALUES(INT(parent), INT(generation)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		struct node_row row = read_first_columns(query);

		rc = visit(sql_string(query, 8) ?: "", &row, context);
		if (rc < 0)
			break;
	}
	return rc;
}
