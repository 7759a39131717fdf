#include "store/path_rows.h"

#include "base/path.h"
#include "store/rows.h"
#include "store/sql.h"

/* These take the generations ?2 up to, but not including, ?3, and cut each row's range to those. */
#define RANGE "max(born, ?2), min(died, ?3)"
#define OVERLAPS " AND died > ?2 AND born < ?3"

/* A node had this path from the generation born until died. */
struct placement {
	char *path;
	int64_t node, born, died;
};

struct write_search {
	struct store *store;
	const char *path;
	bool below;
	write_visitor *visit;
	void *context;
	GArray *pending; /* struct placement */
};

/* Visits both ends of the range in the first two columns. */
static int visit_range(const struct write_search *search, const char *path, sqlite3_stmt *query)
{
	int64_t died = sqlite3_column_int64(query, 1);
	int rc = search->visit(path, sqlite3_column_int64(query, 0), search->context);

	return rc < 0 || died > GENERATION_NOW ? rc : search->visit(path, died, search->context);
}

static int visit_node(const struct write_search *search, const struct placement *file)
{
	scoped_query query =
		sql_query(search->store, "SELECT " RANGE " FROM node WHERE id = ?1" OVERLAPS,
			  VALUES(INT(file->node), INT(file->born), INT(file->died)));
	int rc;

	while ((rc = sql_step(search->store, query)) > 0 &&
	       (rc = visit_range(search, file->path, query)) == 0)
		continue;
	return rc;
}

/* Visits a directory's entries with that name, or all for NULL, and adds their nodes to pending. */
static int visit_entries(const struct write_search *search, const struct placement *dir,
			 const char *name)
{
	scoped_query query =
		name ? sql_query(search->store,
				 "SELECT " RANGE ", name, node FROM entry"
				 " WHERE parent = ?1 AND name = ?4" OVERLAPS,
				 VALUES(INT(dir->node), INT(dir->born), INT(dir->died),
					sql_name(name)))
		     : sql_query(search->store,
				 "SELECT " RANGE
				 ", name, node FROM entry WHERE parent = ?1" OVERLAPS,
				 VALUES(INT(dir->node), INT(dir->born), INT(dir->died)));
	int rc;

	while ((rc = sql_step(search->store, query)) > 0) {
		struct placement child = { path_join(dir->path, sql_string(query, 2) ?: ""),
					   sqlite3_column_int64(query, 3),
					   sqlite3_column_int64(query, 0),
					   sqlite3_column_int64(query, 1) };

		g_array_append_val(search->pending, child);
		rc = visit_range(search, name ? search->path : child.path, query);
		if (rc < 0)
			break;
	}
	return rc;
}

static int visit_placement(const struct write_search *search, const struct placement *place)
{
	const char *rest = path_below(search->path, place->path);

	if (place->node == WHITEOUT || path_is_too_deep(place->path))
		return 0;
	if (rest && *rest) {
		g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));

		return visit_entries(search, place, name);
	}
	return visit_node(search, place) ?: search->below ? visit_entries(search, place, NULL) : 0;
}

/* The files of a deleted directory have no entries, but each has a base. */
static int visit_bases(const struct write_search *search)
{
	g_autofree char *parent = path_parent(search->path);
	scoped_range range = range_below(search->path);
	scoped_query query = sql_query(
		search->store,
		"SELECT born, died, dir, name FROM base WHERE dir = ?1 AND name = ?2"
		" UNION ALL SELECT born, died, dir, name FROM base WHERE ?3 AND dir = ?4"
		" UNION ALL SELECT born, died, dir, name FROM base WHERE ?3 AND dir >= ?5 AND dir "
		"< ?6",
		VALUES(sql_name(parent), sql_name(path_name(search->path)), INT(search->below),
		       sql_name(search->path), sql_name(range.first), sql_name(range.end)));
	int rc;

	while ((rc = sql_step(search->store, query)) > 0) {
		g_autofree char *path =
			path_join(sql_string(query, 2) ?: "/", sql_string(query, 3) ?: "");

		rc = visit_range(search, path, query);
		if (rc < 0)
			break;
	}
	return rc;
}

int path_rows_each_write(struct store *store, const char *path, bool below, write_visitor *visit,
			 void *context)
{
	g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct placement));
	const struct write_search search = { store, path, below, visit, context, pending };
	struct placement place = { g_strdup("/"), ROOT_NODE, 0, GENERATION_NOW + 1 };
	int rc = 0;

	g_array_append_val(pending, place);
	while (pending->len) {
		place = g_array_index(pending, struct placement, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		rc = rc ?: visit_placement(&search, &place);
		g_free(place.path);
	}
	return rc ?: visit_bases(&search);
}
