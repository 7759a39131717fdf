#include "store/checkpoints.h"

#include "store/sql.h"

#define SELECT "SELECT id, generation, time, kind, label FROM checkpoint"

void checkpoint_clear(struct checkpoint *checkpoint)
{
	g_free(checkpoint->label);
	*checkpoint = (struct checkpoint){ 0 };
}

int64_t checkpoint_insert(struct store *store, int64_t generation, enum checkpoint_kind kind,
			  const char *label)
{
	int rc = sql_run(store,
			 "INSERT INTO checkpoint SELECT NULL, ?1, ?2, ?3, ?4, 0 WHERE NOT EXISTS"
			 " (SELECT 1 FROM setting WHERE key = CAST('horizon' AS BLOB)"
			 " AND CAST(value AS INTEGER) > ?1)",
			 VALUES(INT(generation), INT(time_now()), INT(kind), sql_name(label)));

	if (rc < 0)
		return rc;
	return sqlite3_changes(store->db) ? sqlite3_last_insert_rowid(store->db) : -ESTALE;
}

static int read_next(struct store *store, sqlite3_stmt *query, struct checkpoint *out)
{
	int rc = sql_step(store, query);

	if (rc > 0)
		*out = (struct checkpoint){
			.id = sqlite3_column_int64(query, 0),
			.generation = sqlite3_column_int64(query, 1),
			.time = sqlite3_column_int64(query, 2),
			.kind = sqlite3_column_int(query, 3),
			.label = g_strdup(sql_string(query, 4)),
		};
	return rc;
}

int checkpoint_get(struct store *store, int64_t id, struct checkpoint *out)
{
	scoped_query query = sql_query(store, SELECT " WHERE id = ?", VALUES(INT(id)));

	return read_next(store, query, out);
}

int checkpoint_get_labelled(struct store *store, const char *label, struct checkpoint *out)
{
	scoped_query query = sql_query(
		store,
		SELECT " WHERE label = ? ORDER BY kind = ? DESC, kind = ? DESC, id DESC LIMIT 1",
		VALUES(sql_name(label), INT(CHECKPOINT_USER), INT(CHECKPOINT_REVIEW)));

	return read_next(store, query, out);
}

int checkpoints_read(struct store *store, GArray **out)
{
	g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct checkpoint));
	scoped_query query = sql_query(store, SELECT " ORDER BY id", NULL);
	struct checkpoint checkpoint;
	int rc;

	g_array_set_clear_func(all, (GDestroyNotify)checkpoint_clear);
	while ((rc = read_next(store, query, &checkpoint)) > 0)
		g_array_append_val(all, checkpoint);
	if (rc == 0)
		*out = g_steal_pointer(&all);
	return rc;
}

int checkpoint_remove(struct store *store, int64_t id)
{
	int rc = sql_run(store,
			 "DELETE FROM event WHERE id = (SELECT event FROM checkpoint WHERE id = ?)",
			 VALUES(INT(id)));

	return rc < 0 ? rc : sql_run(store, "DELETE FROM checkpoint WHERE id = ?", VALUES(INT(id)));
}

int64_t checkpoint_beyond(struct store *store, enum checkpoint_kind kind, int count)
{
	return sql_number(
		store, "SELECT id FROM checkpoint WHERE kind = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
		VALUES(INT(kind), INT(count)));
}

int checkpoint_set_event(struct store *store, int64_t id, int64_t event)
{
	return sql_run(store, "UPDATE checkpoint SET event = ? WHERE id = ?",
		       VALUES(INT(event), INT(id)));
}
