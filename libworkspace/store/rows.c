#include "store/rows.h"
#include "base/path.h"
#include "store/sql.h"

#include <assert.h>

#define FIRST_COLUMNS "id, flags, mode, size, mtime, content, origin, target"
#define NODE_COLUMNS                                                                               \
	FIRST_COLUMNS ", uid, gid, rdev, atime, ctime, names, unseen, ino, real_ino, real_btime,"  \
		      " xattrs"

struct node_row node_row_of_real(const char *origin, const struct file_info *info)
{
	bool has_data = S_ISREG(info->mode) || S_ISDIR(info->mode);

	return (struct node_row){
		.flags = has_data ? 0 : NODE_UPPER_DATA,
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

/* The row borrows its strings from the query. */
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

static struct node_row read_node(sqlite3_stmt *query)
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
	scoped_query query =
		sql_query(store,
			  "SELECT " NODE_COLUMNS " FROM node WHERE id = ?1 AND died > ?2"
			  " AND +born <= ?2 ORDER BY died LIMIT 1",
			  VALUES(INT(id), INT(generation)));
	int rc = sql_step(store, query);

	if (rc > 0)
		*row = read_node(query);
	return rc;
}

/*
 * A row that an earlier generation wrote is never changed, since checkpoints read it. It is marked
 * as ended in this generation instead. end_entry() and end_base() do the same.
 */
static int end_node(struct store *store, int64_t id)
{
	assert(store->writing);
	return sql_run(store,
		       "UPDATE node SET died = ?2 WHERE id = ?1 AND died = " ALIVE
		       " AND +born < ?2",
		       VALUES(INT(id), INT(store->counters.generation)));
}

int node_put(struct store *store, const struct node_row *row)
{
	int rc = end_node(store, row->id);

	if (rc < 0)
		return rc;
	return sql_run(store,
		       "REPLACE INTO node (" NODE_COLUMNS ", born, died)"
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
	int rc = end_node(store, id);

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

/* Appends the nodes whose origin sorts at or after first, and before end. */
static int read_nodes_by_origin(struct store *store, struct sql_value first, struct sql_value end,
				GArray *rows)
{
	scoped_query query =
		sql_query(store,
			  "SELECT " NODE_COLUMNS " FROM node WHERE origin >= ? AND origin < ?"
			  " AND died = " ALIVE " ORDER BY origin",
			  VALUES(first, end));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		struct node_row row = read_node(query);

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
	int rc = read_nodes_by_origin(store, sql_name(path), sql_name(next), rows);
	if (rc == 0 && below)
		rc = read_nodes_by_origin(store, sql_name(range.first), sql_name(range.end), rows);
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

#define CHILDREN                                                                                   \
	"SELECT " FIRST_COLUMNS ", name FROM entry e LEFT JOIN node n"                             \
	" ON id = e.node AND n.died > ?2 AND +n.born <= ?2"                                        \
	" WHERE parent = ?1 AND +e.died > ?2 AND +e.born <= ?2"

static int visit_children(struct store *store, const char *sql, const struct sql_value *values,
			  child_visitor *visit, void *context)
{
	scoped_query query = sql_query(store, sql, values);
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		struct node_row row = read_first_columns(query);

		rc = visit(sql_string(query, 8) ?: "", &row, context);
		if (rc < 0)
			break;
	}
	return rc;
}

int children_each(struct store *store, int64_t generation, int64_t parent, child_visitor *visit,
		  void *context)
{
	return visit_children(store, CHILDREN " ORDER BY name",
			      VALUES(INT(parent), INT(generation)), visit, context);
}

int child_visit(struct store *store, int64_t generation, int64_t parent, const char *name,
		child_visitor *visit, void *context)
{
	return visit_children(store, CHILDREN " AND name = ?3",
			      VALUES(INT(parent), INT(generation), sql_name(name)), visit, context);
}

int node_at(struct store *store, int64_t generation, const char *path, struct node_row *row)
{
	g_auto(GStrv) names = g_strsplit(path + (*path == '/'), "/", 0);
	int64_t node = ROOT_NODE;
	int rc = 1;

	for (char **name = names; rc > 0 && *name; name++)
		rc = entry_get(store, generation, node, *name, &node);
	return rc <= 0 ? rc : node_get(store, generation, node, row);
}

int entry_get(struct store *store, int64_t generation, int64_t parent, const char *name,
	      int64_t *node)
{
	scoped_query query = sql_query(store,
				       "SELECT node FROM entry WHERE parent = ?1 AND name = ?2"
				       " AND died > ?3 AND +born <= ?3 ORDER BY died LIMIT 1",
				       VALUES(INT(parent), sql_name(name), INT(generation)));
	int rc = sql_step(store, query);

	*node = rc > 0 ? sqlite3_column_int64(query, 0) : WHITEOUT;
	return rc;
}

int entry_of_node(struct store *store, int64_t node, int64_t *parent, char **name)
{
	scoped_query query = sql_query(store,
				       "SELECT parent, name FROM entry INDEXED BY entry_node"
				       " WHERE node = ? AND node != 0 AND died = " ALIVE,
				       VALUES(INT(node)));
	int rc = sql_step(store, query);

	if (rc > 0) {
		*parent = sqlite3_column_int64(query, 0);
		*name = g_strdup(sql_string(query, 1) ?: "");
	}
	return rc;
}

static int end_entry(struct store *store, int64_t parent, const char *name)
{
	assert(store->writing);
	return sql_run(store,
		       "UPDATE entry SET died = ?3 WHERE parent = ?1 AND name = ?2"
		       " AND died = " ALIVE " AND +born < ?3",
		       VALUES(INT(parent), sql_name(name), INT(store->counters.generation)));
}

int entry_put(struct store *store, int64_t parent, const char *name, int64_t node)
{
	int rc = end_entry(store, parent, name);

	if (rc < 0)
		return rc;
	return sql_run(
		store, "REPLACE INTO entry VALUES (?, ?, " ALIVE ", ?, ?)",
		VALUES(INT(parent), sql_name(name), INT(store->counters.generation), INT(node)));
}

int entry_remove(struct store *store, int64_t parent, const char *name)
{
	int rc = end_entry(store, parent, name);

	if (rc < 0 || sqlite3_changes(store->db))
		return rc;
	return sql_run(store, "DELETE FROM entry WHERE parent = ? AND name = ? AND died = " ALIVE,
		       VALUES(INT(parent), sql_name(name)));
}

int entries_each(struct store *store, int64_t generation, int64_t parent, entry_visitor *visit,
		 void *context)
{
	scoped_query query = sql_query(
		store,
		"SELECT name, node FROM entry WHERE parent = ?1 AND +died > ?2 AND +born <= ?2",
		VALUES(INT(parent), INT(generation)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		rc = visit(sql_string(query, 0) ?: "", sqlite3_column_int64(query, 1), context);
		if (rc < 0)
			break;
	}
	return rc;
}

int subdirs_each(struct store *store, int64_t parent, subdir_visitor *visit, void *context)
{
	scoped_query query = sql_query(store,
				       "SELECT " FIRST_COLUMNS
				       ", name FROM entry CROSS JOIN node ON id = entry.node"
				       " WHERE parent = ?1 AND +entry.died = " ALIVE
				       " AND node.died = " ALIVE " AND mode & ?2 = ?3",
				       VALUES(INT(parent), INT(S_IFMT), INT(S_IFDIR)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		struct node_row row = read_first_columns(query);

		visit(sql_string(query, 8) ?: "", &row, context);
	}
	return rc;
}

static int read_changed_nodes(struct store *store, int64_t generation, struct row_changes *changes)
{
	scoped_query query = sql_query(
		store,
		"SELECT id FROM node INDEXED BY node_born WHERE born > ?1 UNION"
		" SELECT id FROM node INDEXED BY node_died WHERE died > ?1 AND died < " ALIVE,
		VALUES(INT(generation)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		int64_t id = sqlite3_column_int64(query, 0);

		g_array_append_val(changes->nodes, id);
	}
	return rc;
}

int rows_changed(struct store *store, int64_t generation, struct row_changes *changes)
{
	*changes = (struct row_changes){
		.nodes = g_array_new(false, false, sizeof(int64_t)),
		.parents = g_array_new(false, false, sizeof(int64_t)),
		.names = g_ptr_array_new_with_free_func(g_free),
	};
	scoped_query query = sql_query(
		store,
		"SELECT parent, name FROM entry INDEXED BY entry_born WHERE born > ?1 UNION"
		" SELECT parent, name FROM entry INDEXED BY entry_died"
		" WHERE died > ?1 AND died < " ALIVE " UNION"
		" SELECT id, name FROM (SELECT dir, name FROM base INDEXED BY base_born"
		" WHERE born > ?1 UNION SELECT dir, name FROM base INDEXED BY base_died"
		" WHERE died > ?1 AND died < " ALIVE ") CROSS JOIN node INDEXED BY node_origin"
		" WHERE origin = dir AND origin NOT NULL AND node.died = " ALIVE,
		VALUES(INT(generation)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		int64_t parent = sqlite3_column_int64(query, 0);

		g_array_append_val(changes->parents, parent);
		g_ptr_array_add(changes->names, g_strdup(sql_string(query, 1) ?: ""));
	}
	return rc < 0 ? rc : read_changed_nodes(store, generation, changes);
}

void row_changes_clear(struct row_changes *changes)
{
	g_array_unref(changes->nodes);
	g_array_unref(changes->parents);
	g_ptr_array_unref(changes->names);
}

#define BASE_COLUMNS "dir, name, mode, content, target, ino, size, mtime, ctime, nlink"

void base_row_clear(struct base_row *row)
{
	g_free(row->path);
	g_free(row->target);
	*row = (struct base_row){ 0 };
}

static struct base_row read_base(sqlite3_stmt *query)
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
			  "SELECT " BASE_COLUMNS " FROM base WHERE dir = ?1 AND name = ?2"
			  " AND died > ?3 AND +born <= ?3 ORDER BY died LIMIT 1",
			  VALUES(sql_name(dir), sql_name(path_name(path)), INT(generation)));
	int rc = sql_step(store, query);

	if (rc > 0)
		*row = read_base(query);
	return rc;
}

static int end_base(struct store *store, const char *dir, const char *name)
{
	assert(store->writing);
	return sql_run(store,
		       "UPDATE base SET died = ?3 WHERE dir = ?1 AND name = ?2"
		       " AND died = " ALIVE " AND +born < ?3",
		       VALUES(sql_name(dir), sql_name(name), INT(store->counters.generation)));
}

int base_put(struct store *store, const struct base_row *row)
{
	g_autofree char *dir = path_parent(row->path);
	const char *name = path_name(row->path);
	int rc = end_base(store, dir, name);

	if (rc < 0)
		return rc;
	return sql_run(store,
		       "REPLACE INTO base (" BASE_COLUMNS ", born, died)"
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
	int rc = end_base(store, dir, name);

	if (rc < 0 || sqlite3_changes(store->db))
		return rc;
	return sql_run(store, "DELETE FROM base WHERE dir = ? AND name = ? AND died = " ALIVE,
		       VALUES(sql_name(dir), sql_name(name)));
}

static int visit_bases(struct store *store, int64_t generation, const char *first, const char *end,
		       base_visitor *visit, void *context)
{
	scoped_query query =
		sql_query(store,
			  "SELECT " BASE_COLUMNS " FROM base WHERE dir >= ?1 AND dir < ?2"
			  " AND +died > ?3 AND +born <= ?3",
			  VALUES(sql_name(first), sql_name(end), INT(generation)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		scoped_base_row row = read_base(query);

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
	int rc = visit_bases(store, generation, dir, next, visit, context);

	if (rc < 0 || !below)
		return rc;
	scoped_range range = range_below(dir);
	return visit_bases(store, generation, range.first, range.end, visit, context);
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
