#include "store/sql.h"

struct sql_value sql_name(const char *name)
{
	return (struct sql_value){ SQL_BLOB, name ? (int64_t)strlen(name) : 0, name };
}

struct sql_value sql_bytes(GBytes *bytes)
{
	gsize size = 0;
	const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;

	return (struct sql_value){ SQL_BLOB, (int64_t)size, data };
}

static int errno_of(sqlite3 *db)
{
	switch (sqlite3_errcode(db)) {
	case SQLITE_FULL:
		return ENOSPC;
	case SQLITE_READONLY:
		return EROFS;
	case SQLITE_BUSY:
	case SQLITE_LOCKED:
		return EBUSY;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR: /* the SQL is constant, so the schema must be damaged */
		return EUCLEAN;
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		return sqlite3_system_errno(db) ?: EIO;
	default:
		return EIO;
	}
}

int sql_failure(struct store *store)
{
	int code = errno_of(store->db);
	const char *text = sqlite3_errmsg(store->db);

	if (code == EUCLEAN)
		g_snprintf(store->cause, sizeof(store->cause), "its database is damaged (%s)",
			   text);
	else
		g_snprintf(store->cause, sizeof(store->cause), "%s (%s)", g_strerror(code), text);
	store->cause_code = -code;
	return -code;
}

static int bind(sqlite3_stmt *query, int index, const struct sql_value *value)
{
	if (value->type == SQL_INT)
		return sqlite3_bind_int64(query, index, value->number);
	if (value->type == SQL_TEXT)
		return sqlite3_bind_text(query, index, value->data, -1, SQLITE_STATIC);
	return sqlite3_bind_blob64(query, index, value->data, value->number, SQLITE_STATIC);
}

sqlite3_stmt *sql_query(struct store *store, const char *sql, const struct sql_value *values)
{
	sqlite3_stmt *query = g_hash_table_lookup(store->statements, sql);

	if (!query) {
		if (sqlite3_prepare_v3(store->db, sql, -1, SQLITE_PREPARE_PERSISTENT, &query, NULL))
			return NULL;
		g_hash_table_insert(store->statements, (void *)sql, query);
	}
	for (int i = 0; values && values[i].type != SQL_END; i++)
		if (bind(query, i + 1, &values[i]) != SQLITE_OK)
			return NULL;
	return query;
}

int sql_step(struct store *store, sqlite3_stmt *query)
{
	int status = query ? sqlite3_step(query) : SQLITE_ERROR;

	if (status == SQLITE_ROW)
		return 1;
	return status == SQLITE_DONE ? 0 : sql_failure(store);
}

int sql_run(struct store *store, const char *sql, const struct sql_value *values)
{
	scoped_query query = sql_query(store, sql, values);
	int rc = sql_step(store, query);

	return MIN(rc, 0);
}

int64_t sql_number(struct store *store, const char *sql, const struct sql_value *values)
{
	scoped_query query = sql_query(store, sql, values);
	int rc = sql_step(store, query);

	return rc <= 0 ? rc : sqlite3_column_int64(query, 0);
}

int sql_script(struct store *store, const char *sql)
{
	return sqlite3_exec(store->db, sql, NULL, NULL, NULL) ? sql_failure(store) : 0;
}

const char *sql_string(sqlite3_stmt *query, int column)
{
	return (const char *)sqlite3_column_text(query, column);
}

struct range range_below(const char *dir)
{
	if (strcmp(dir, "/") == 0)
		return (struct range){ g_strdup("/\1"), g_strdup("0") };
	return (struct range){ g_strconcat(dir, "/", NULL), g_strconcat(dir, "0", NULL) };
}

void range_clear(struct range *range)
{
	g_free(range->first);
	g_free(range->end);
}
