#include "store/move.h"

#include "base/path.h"
#include "store/rows.h"
#include "store/sql.h"

#include <assert.h>

/* The generations from born until just before died. */
struct lifetime {
	int64_t born, died;
};

/* The sorted generations in which an entry with one of the names of the two paths came or went. */
static int find_boundaries(struct store *store, const char *from, const char *to, GArray *found)
{
	g_autofree char *names = g_strconcat(from, to, "/", NULL);
	scoped_query query =
		sql_query(store,
			  "WITH named AS (SELECT born, died FROM entry"
			  " WHERE instr(?, CAST('/' || name || '/' AS BLOB)))"
			  " SELECT born FROM named UNION SELECT died FROM named ORDER BY 1",
			  VALUES(sql_name(names)));
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		int64_t generation = sqlite3_column_int64(query, 0);

		g_array_append_val(found, generation);
	}
	return rc;
}

static int add_entry(struct store *store, struct lifetime life, int64_t parent, const char *name,
		     int64_t node)
{
	return sql_run(
		store, "INSERT INTO entry VALUES (?, ?, ?, ?, ?)",
		VALUES(INT(parent), sql_name(name), INT(life.died), INT(life.born), INT(node)));
}

/* Adds a merged directory for the real one at path, and returns its node. */
static int64_t add_directory(struct store *store, struct lifetime life, int64_t parent,
			     const char *path)
{
	struct file_info info;
	int rc = real_stat(path, &info);

	if (rc < 0)
		return rc;

	scoped_node_row row = node_row_of_real(path, &info);
	row.id = store_counters(store)->next_node++;
	row.names = 1;
	rc = node_put(store, &row)
		     ?: sql_run(store, "UPDATE node SET born = ?, died = ? WHERE id = ?",
				VALUES(INT(life.born), INT(life.died), INT(row.id)))
			?: add_entry(store, life, parent, path_name(path), row.id);
	return rc < 0 ? rc : row.id;
}

/* Returns the node of the merged directory at path, which is added if there is no entry. */
static int64_t ensure_directory(struct store *store, struct lifetime life, int64_t parent,
				const char *path)
{
	scoped_node_row row = { 0 };
	int64_t node;
	int rc = entry_get(store, life.born, parent, path_name(path), &node);

	if (rc <= 0)
		return rc ?: add_directory(store, life, parent, path);
	rc = node == WHITEOUT ? 0 : node_get(store, life.born, node, &row);
	if (rc < 0)
		return rc;

	/* Where the entry has outlasted its node's row, gc has dropped that generation. */
	bool is_merged = !rc || (node_reads_origin(&row) && strcmp(row.origin, path) == 0);
	return node != WHITEOUT && is_merged ? node : -EEXIST;
}

/* Makes path lead to node. */
static int link_at(struct store *store, struct lifetime life, const char *path, int64_t node)
{
	int64_t parent = ROOT_NODE, other;

	for (const char *end = path; parent > 0 && (end = strchr(end + 1, '/'));) {
		g_autofree char *dir = g_strndup(path, end - path);

		parent = ensure_directory(store, life, parent, dir);
	}
	int rc = parent < 0 ? (int)parent
			    : entry_get(store, life.born, parent, path_name(path), &other);
	if (rc != 0)
		return rc < 0 ? rc : -EEXIST;
	return add_entry(store, life, parent, path_name(path), node);
}

/* Follows the entries to path. Returns 1 with the last one, or 0 if they end before. */
static int find_entry(struct store *store, int64_t generation, const char *path, int64_t *parent,
		      int64_t *node)
{
	g_auto(GStrv) names = g_strsplit(path + 1, "/", 0);
	int rc = 1;

	*node = ROOT_NODE;
	for (char **name = names; rc > 0 && *name; name++) {
		*parent = *node;
		rc = entry_get(store, generation, *parent, *name, node);
	}
	return rc;
}

/* Between two boundaries neither path changes its entries, so each such span moves at once. */
static int move_entries(struct store *store, const char *from, const char *to)
{
	g_autoptr(GArray) boundaries = g_array_new(false, false, sizeof(int64_t));
	g_autoptr(GArray) parents = g_array_new(false, false, sizeof(int64_t));
	int rc = find_boundaries(store, from, to, boundaries);

	for (guint i = 1; rc >= 0 && i < boundaries->len; i++) {
		const struct lifetime life = { g_array_index(boundaries, int64_t, i - 1),
					       g_array_index(boundaries, int64_t, i) };
		int64_t parent = ROOT_NODE, node;

		rc = find_entry(store, life.born, from, &parent, &node);
		if (rc <= 0)
			continue;
		g_array_append_val(parents, parent);
		rc = link_at(store, life, to, node);
	}
	for (guint i = 0; rc >= 0 && i < parents->len; i++)
		rc = sql_run(
			store, "DELETE FROM entry WHERE parent = ? AND name = ?",
			VALUES(INT(g_array_index(parents, int64_t, i)), sql_name(path_name(from))));
	return MIN(rc, 0);
}

#define REBASE(column)                                                                             \
	" SET " column " = CAST(?2 || substr(" column ", length(?1) + 1) AS BLOB)"                 \
	" WHERE " column " = ?1 OR (" column " >= ?3 AND " column " < ?4)"

int rows_move_tree(struct store *store, const char *from, const char *to)
{
	scoped_range below = range_below(from);
	const struct sql_value *paths =
		VALUES(sql_name(from), sql_name(to), sql_name(below.first), sql_name(below.end));
	g_autofree char *old_parent = path_parent(from), *new_parent = path_parent(to);

	assert(!path_within(to, from) && !path_within(from, to));
	int rc = move_entries(store, from, to);
	if (rc == 0)
		rc = sql_run(store, "UPDATE node" REBASE("origin"), paths);
	if (rc == 0)
		rc = sql_run(store, "UPDATE base" REBASE("dir"), paths);
	return rc
		       ?: sql_run(store,
				  "UPDATE base SET dir = ?, name = ? WHERE dir = ? AND name = ?",
				  VALUES(sql_name(new_parent), sql_name(path_name(to)),
					 sql_name(old_parent), sql_name(path_name(from))));
}
