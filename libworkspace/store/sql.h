#pragma once

#include "store/store.h"

#include <sqlite3.h>

/* For the files of store/ only: the handle, and statements that are prepared once. */

struct store {
	sqlite3 *db;
	char *dir, *content_dir;
	GHashTable *statements; /* by the address of their text */
	struct counters counters;
	int readers;     /* depth of store_read_begin() */
	bool writing;    /* inside store_begin() */
	char cause[256]; /* of the latest failure, where an errno says too little */
	int cause_code;
};

#define DATABASE "layer.db"

/* The value of the died column in a row of the present. */
#define ALIVE "2147483647"

/* Only contents of this size are packed. Format 2 has indexes with this very condition. */
#define LARGE "size >= 1048576"

/* The condition of the index entry_git: the name is ".git" or ".gitattributes". */
#define IS_GIT_NAME "name IN (x'2e676974', x'2e67697461747472696275746573')"

struct sql_value {
	enum {
		SQL_END,
		SQL_INT,
		SQL_TEXT,
		SQL_BLOB
	} type;
	int64_t number; /* of a blob: its size */
	const void *data;
};

/* NULL is bound as NULL. Names and paths are blobs, since they may be any bytes. */
#define INT(value) ((struct sql_value){ SQL_INT, (int64_t)(value), NULL })
#define TEXT(value) ((struct sql_value){ SQL_TEXT, 0, (value) })
struct sql_value sql_name(const char *name);
struct sql_value sql_bytes(GBytes *bytes);

#define VALUES(...) ((const struct sql_value[]){ __VA_ARGS__, { SQL_END, 0, NULL } })

/* sql must be a literal. values may be NULL, and must outlast the query. */
sqlite3_stmt *sql_query(struct store *store, const char *sql, const struct sql_value *values);

static inline void sql_end(sqlite3_stmt **query)
{
	sqlite3_reset(*query);
}

#define scoped_query __attribute__((cleanup(sql_end))) sqlite3_stmt *

/* Returns 1 for a row, 0 at the end. Fails for the NULL of a failed sql_query(). */
int sql_step(struct store *store, sqlite3_stmt *query);

int sql_run(struct store *store, const char *sql, const struct sql_value *values);

/* The first column of the first row, which must not be negative; 0 without a row. */
int64_t sql_number(struct store *store, const char *sql, const struct sql_value *values);

/* Several statements without values. */
int sql_script(struct store *store, const char *sql);

/* A column as a string or NULL, valid until the next step. */
const char *sql_string(sqlite3_stmt *query, int column);

/* Stores the cause of the connection's latest failure, and returns it as a negative errno. */
int sql_failure(struct store *store);

/* The paths below a directory sort at or after first, and before end. */
struct range {
	char *first, *end;
};

struct range range_below(const char *dir);
void range_clear(struct range *range);
#define scoped_range __attribute__((cleanup(range_clear))) struct range
