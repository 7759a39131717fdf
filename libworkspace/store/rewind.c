#include "store/rewind.h"

#include "base/path.h"
#include "store/rows.h"
#include "store/sql.h"

#include <limits.h>

#define MANY_ROWS 5000
#define MANY_PAGES 64
#define ENDING "ending"
#define LONG_PATHS_SIZE_MAX ((size_t)16 * 1024 * 1024)

#define NODE_VALUES                                                                                \
	"id, flags, mode, size, mtime, content, origin, target, uid, gid, rdev, atime, ctime,"     \
	" names, unseen, ino, real_ino, real_btime, xattrs"
#define ENTRY_VALUES "parent, name, node"
#define BASE_VALUES "dir, name, mode, size, mtime, content, target, ino, ctime, nlink"

/* The rows that are valid in generation ?1 and not in ?2, and the other way round. */
#define ENDED(table)                                                                               \
	" FROM " table " INDEXED BY " table "_died"                                                \
	" WHERE died > ?1 AND died <= ?2 AND died < " ALIVE " AND +born <= ?1"
#define ADDED(table)                                                                               \
	" FROM " table " INDEXED BY " table "_born WHERE born > ?1 AND born <= ?2 AND +died > ?2"

/* The same statements for each table. */
struct table_statements {
	const char *end_later, *revive, *differ, *end_all, *drop;
};

/* A unary + keeps SQLite from using that column's index. */
#define TABLE(table, values)                                                                       \
	{                                                                                          \
		.end_later = "UPDATE " table " INDEXED BY " table "_born SET died = ?2"            \
			     " WHERE born > ?1 AND +died = " ALIVE,                                \
		.revive = "INSERT INTO " table " (" values ", born, died)"                         \
			  " SELECT " values ", ?2, " ALIVE                                         \
			  ENDED(table),                                                            \
		.differ = "SELECT EXISTS (SELECT " values ENDED(table) " EXCEPT SELECT " values    \
		ADDED(table) ") OR EXISTS (SELECT " values                                         \
		ADDED(table) " EXCEPT SELECT " values                                              \
		ENDED(table) ")",                                                                  \
		.end_all = "UPDATE " table " SET died = ?1 WHERE +died = " ALIVE,                  \
		.drop = "DELETE FROM " table " INDEXED BY " table "_died"                          \
			" WHERE died <= ?1 AND died < " ALIVE " AND NOT EXISTS"                    \
			" (SELECT 1 FROM held WHERE generation >= born AND generation < died)",    \
	}

static const struct table_statements tables[] = {
	TABLE("node", NODE_VALUES),
	TABLE("entry", ENTRY_VALUES),
	TABLE("base", BASE_VALUES),
};

int rows_rewind(struct store *store, int64_t generation)
{
	const struct sql_value *span = VALUES(INT(generation), INT(store->counters.generation));
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(tables); i++) {
		rc = sql_run(store, tables[i].end_later, span);
		if (rc == 0)
			rc = sql_run(store, tables[i].revive, span);
	}
	return rc;
}

int rows_same(struct store *store, int64_t from, int64_t to)
{
	int64_t differs = 0;

	for (size_t i = 0; differs == 0 && i < G_N_ELEMENTS(tables); i++)
		differs = sql_number(store, tables[i].differ, VALUES(INT(from), INT(to)));
	return differs < 0 ? (int)differs : !differs;
}

/* It stores only its name: whole paths would take memory quadratic in a tree's depth. */
struct located_dir {
	const struct located_dir *parent;
	size_t length; /* of its path; 0 for "/" */
	char name[];
};

/* Finds the paths of one generation's directories from their node ids, with a cache. */
struct locator {
	struct store *store;
	int64_t generation;
	GHashTable *known; /* node to struct located_dir */
};

struct ancestor {
	int64_t node;
	char *name;
};

static void ancestor_clear(void *ancestor)
{
	g_free(((struct ancestor *)ancestor)->name);
}

/* Appends the entry of a directory to ancestors, and steps to its parent. Returns 0 if it has none.
 */
static int climb(const struct locator *locator, int64_t *node, GArray *ancestors)
{
	scoped_query query =
		sql_query(locator->store,
			  "SELECT parent, name FROM entry INDEXED BY entry_node"
			  " WHERE node = ?1 AND node != 0 AND died > ?2 AND born <= ?2",
			  VALUES(INT(*node), INT(locator->generation)));
	int rc = sql_step(locator->store, query);

	if (rc > 0) {
		struct ancestor ancestor = { *node, g_strdup(sql_string(query, 1) ?: "") };

		g_array_append_val(ancestors, ancestor);
		*node = sqlite3_column_int64(query, 0);
	}
	return rc;
}

static struct located_dir *located_dir_new(const struct located_dir *parent, const char *name)
{
	size_t size = strlen(name) + 1;
	struct located_dir *dir = g_malloc(sizeof(*dir) + size);

	dir->parent = parent;
	dir->length = parent->length + size;
	memcpy(dir->name, name, size);
	return dir;
}

static char *path_of(const struct located_dir *dir)
{
	char *path = g_strnfill(MAX(dir->length, 1), '/');

	for (; dir->parent; dir = dir->parent)
		memcpy(path + dir->parent->length + 1, dir->name,
		       dir->length - dir->parent->length - 1);
	return path;
}

/* Returns 1 and a directory that the locator owns, or 0 if nothing leads to the node. */
static int locate(const struct locator *locator, int64_t node, const struct located_dir **dir)
{
	static const struct located_dir top;
	g_autoptr(GArray) ancestors = g_array_new(false, false, sizeof(struct ancestor));

	g_array_set_clear_func(ancestors, ancestor_clear);
	while (!(*dir = node == ROOT_NODE ? &top : g_hash_table_lookup(locator->known, &node))) {
		int rc = climb(locator, &node, ancestors);

		if (rc <= 0)
			return rc;
		/* Only a damaged layer has a directory that lies within itself. */
		if (ancestors->len > locator->store->counters.next_node)
			return -EUCLEAN;
	}
	for (guint i = ancestors->len; i-- > 0;) {
		const struct ancestor *ancestor = &g_array_index(ancestors, struct ancestor, i);

		*dir = located_dir_new(*dir, ancestor->name);
		g_hash_table_insert(locator->known,
				    g_memdup2(&ancestor->node, sizeof(ancestor->node)),
				    (void *)*dir);
	}
	return 1;
}

static GHashTable *dirs_by_node(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
}

int node_path(struct store *store, int64_t node, char **out)
{
	g_autoptr(GHashTable) known = dirs_by_node();
	const struct located_dir *dir;
	int rc = locate(&(struct locator){ store, GENERATION_NOW, known }, node, &dir);

	*out = rc > 0 ? path_of(dir) : NULL;
	return rc;
}

/* Adds the path in generation of each parent and name that the query gives. */
static int add_paths(struct store *store, const char *sql, const struct sql_value *span,
		     int64_t generation, GHashTable *paths)
{
	g_autoptr(GHashTable) known = dirs_by_node();
	const struct locator locator = { store, generation, known };
	scoped_query query = sql_query(store, sql, span);
	size_t long_paths_size = 0;
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		const struct located_dir *dir;

		rc = locate(&locator, sqlite3_column_int64(query, 0), &dir);
		if (rc < 0)
			break;
		if (rc == 0 || (dir->length > PATH_MAX &&
				(long_paths_size += dir->length) > LONG_PATHS_SIZE_MAX))
			continue;
		g_autofree char *parent = path_of(dir);

		g_hash_table_add(paths, path_join(parent, sql_string(query, 1) ?: ""));
	}
	return rc;
}

#define NAMES(which, generation)                                                                   \
	"SELECT parent, name" which(                                                               \
		"entry") " UNION SELECT parent, name FROM entry"                                   \
			 " INDEXED BY entry_node WHERE node != 0 AND died > " generation           \
			 " AND born <= " generation " AND node IN (SELECT id" which("node") ")"

int rows_changed_paths(struct store *store, int64_t from, int64_t to, GPtrArray **out)
{
	g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const struct sql_value *span = VALUES(INT(from), INT(to));
	int rc = add_paths(store, NAMES(ENDED, "?1"), span, from, paths);
	GHashTableIter each;
	void *path;

	if (rc == 0)
		rc = add_paths(store, NAMES(ADDED, "?2"), span, to, paths);
	if (rc < 0)
		return rc;
	*out = g_ptr_array_new_with_free_func(g_free);
	for (g_hash_table_iter_init(&each, paths); g_hash_table_iter_next(&each, &path, NULL);) {
		g_hash_table_iter_steal(&each);
		g_ptr_array_add(*out, path);
	}
	g_ptr_array_sort(*out, path_compare_elements);
	return 0;
}

/* The entries in generation ?2 of the nodes that a query selects, with their origins. */
#define ENTRIES_OF(nodes)                                                                          \
	"SELECT parent, name, origin FROM (SELECT id, origin" nodes ") CROSS JOIN entry"           \
	" INDEXED BY entry_node WHERE node = id AND node != 0 AND died > ?2 AND born <= ?2"

static const char *query_of_kind(enum row_kind kind, bool other_is_later)
{
	switch (kind) {
	case ROWS_OTHER_ENTRY:
		if (other_is_later)
			return "SELECT parent, name, NULL FROM entry INDEXED BY entry_died"
			       " WHERE died > ?2 AND died <= ?1 AND died < " ALIVE
			       " AND +born <= ?2";
		return "SELECT parent, name, NULL" ADDED("entry");
	case ROWS_OTHER_NODE:
		return ENTRIES_OF(ADDED("node"));
	case ROWS_COPIED_UP:
		return ENTRIES_OF(" FROM node INDEXED BY node_origin"
				  " WHERE origin NOT NULL AND died = " ALIVE " AND +born <= ?2"
				  " UNION ALL SELECT id, origin FROM node INDEXED BY node_died"
				  " WHERE died > ?2 AND died < " ALIVE " AND +born <= ?2"
				  " AND +origin NOT NULL");
	case ROWS_SYMLINK:
		return ENTRIES_OF(" FROM node WHERE target NOT NULL AND died > ?2 AND +born <= ?2");
	default:
		return "SELECT parent, name, NULL FROM entry"
		       " WHERE " IS_GIT_NAME " AND died > ?2 AND +born <= ?2";
	}
}

int rows_each_path(struct store *store, enum row_kind kind, int64_t other, int64_t generation,
		   path_visitor *visit, void *context)
{
	g_autoptr(GHashTable) known = dirs_by_node();
	const struct locator locator = { store, generation, known };
	scoped_query query = sql_query(store, query_of_kind(kind, other > generation),
				       VALUES(INT(other), INT(generation)));
	/* locate() needs next_node. */
	int rc = store->writing ? 0 : store_load_counters(store);

	while (rc >= 0 && (rc = sql_step(store, query)) > 0) {
		const struct located_dir *dir;

		rc = locate(&locator, sqlite3_column_int64(query, 0), &dir);
		if (rc <= 0)
			continue;
		g_autofree char *parent = path_of(dir);
		g_autofree char *path = path_join(parent, sql_string(query, 1) ?: "");

		rc = visit(path, sql_string(query, 2), context);
	}
	return rc;
}

int rows_exist(struct store *store)
{
	/* Every row is reached through an entry of the root. */
	return (int)sql_number(store, "SELECT 1 FROM entry WHERE parent = ? AND died = " ALIVE,
			       VALUES(INT(ROOT_NODE)));
}

bool rows_are_many(struct store *store)
{
	return sql_number(store,
			  "SELECT 1 FROM (SELECT 1 FROM entry UNION ALL SELECT 1 FROM base)"
			  " LIMIT 1 OFFSET ?",
			  VALUES(INT(MANY_ROWS))) > 0;
}

bool rows_added_exceed(struct store *store, int64_t since, int64_t count)
{
	return sql_number(
		       store,
		       "SELECT 1 FROM entry INDEXED BY entry_born WHERE born > ? AND +died = " ALIVE
		       " LIMIT 1 OFFSET ?",
		       VALUES(INT(since), INT(count))) > 0;
}

int rows_end_all(struct store *store)
{
	return store_set_number(store, ENDING, store->counters.generation);
}

bool rows_are_ending(struct store *store)
{
	return store_number(store, ENDING) > 0;
}

int rows_finish_ending(struct store *store)
{
	int64_t generation = store_number(store, ENDING);
	int rc = 0;

	if (generation <= 0)
		return (int)generation;
	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(tables); i++)
		rc = sql_run(store, tables[i].end_all, VALUES(INT(generation)));
	return rc < 0 ? rc : store_set_setting(store, ENDING, NULL);
}

int rows_drop_past(struct store *store, int64_t horizon, const GArray *held)
{
	int rc = sql_script(store, "CREATE TEMP TABLE IF NOT EXISTS held"
				   " (generation INTEGER PRIMARY KEY); DELETE FROM held");

	for (guint i = 0; rc == 0 && i < held->len; i++)
		rc = sql_run(store, "REPLACE INTO held VALUES (?)",
			     VALUES(INT(g_array_index(held, int64_t, i))));
	for (size_t i = 0; rc == 0 && i < G_N_ELEMENTS(tables); i++)
		rc = sql_run(store, tables[i].drop, VALUES(INT(horizon)));
	return rc < 0 ? rc : store_set_number(store, "horizon", horizon);
}

int64_t rows_unheld_size(struct store *store, int64_t from, int64_t to)
{
	return sql_number(store,
			  "SELECT total(size) FROM node INDEXED BY node_died WHERE died > ?1 AND"
			  " died <= ?2 AND died < " ALIVE
			  " AND content != 0 AND NOT EXISTS (SELECT 1"
			  " FROM checkpoint WHERE generation >= born AND generation < died)",
			  VALUES(INT(from), INT(to)));
}

int rows_shrink(struct store *store)
{
	int64_t unused = sql_number(store, "PRAGMA freelist_count", NULL);

	if (unused < MANY_PAGES || unused < sql_number(store, "PRAGMA page_count", NULL) / 2)
		return 0;
	return sql_script(store, "VACUUM; PRAGMA wal_checkpoint");
}

int64_t rows_horizon(struct store *store)
{
	return store_number(store, "horizon");
}
