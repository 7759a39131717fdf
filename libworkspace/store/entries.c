#include "store/rows.h"

#include "store/sql.h"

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

/* Ends the row of an earlier generation, which stays for those. */
static int retire(struct store *store, int64_t parent, const char *name)
{
	return sql_run(store,
		       "UPDATE entry SET died = ?3 WHERE parent = ?1 AND name = ?2"
		       " AND died = " ALIVE " AND +born < ?3",
		       VALUES(INT(parent), sql_name(name), INT(store->counters.generation)));
}

int entry_put(struct store *store, int64_t parent, const char *name, int64_t node)
{
	int rc = retire(store, parent, name);

	if (rc < 0)
		return rc;
	return sql_run(
		store, "REPLACE INTO entry VALUES (?, ?, " ALIVE ", ?, ?)",
		VALUES(INT(parent), sql_name(name), INT(store->counters.generation), INT(node)));
}

int entry_remove(struct store *store, int64_t parent, const char *name)
{
	int rc = retire(store, parent, name);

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
