#include "store/log.h"

#include "store/sql.h"

#include <stdlib.h>

static json_t *parse_detail(const char *text)
{
	json_t *detail = json_loads(text ?: "", JSON_ALLOW_NUL, NULL);

	if (json_is_object(detail))
		return detail;
	json_decref(detail);
	return json_object();
}

/* Takes over detail. */
static char *print_detail(json_t *detail)
{
	char *text = json_dumps(detail, JSON_COMPACT);

	json_decref(detail);
	return text;
}

int64_t log_add(struct store *store, const char *type, int64_t generation, json_t *detail)
{
	g_autofree char *text = print_detail(detail ?: json_object());
	int rc = sql_run(store, "INSERT INTO event VALUES (NULL, ?, ?, ?, 0, ?)",
			 VALUES(INT(time_now()), TEXT(type), INT(generation), TEXT(text)));

	return rc < 0 ? rc : sqlite3_last_insert_rowid(store->db);
}

static int read_detail(struct store *store, int64_t id, json_t **detail)
{
	scoped_query query =
		sql_query(store, "SELECT detail FROM event WHERE id = ?", VALUES(INT(id)));
	int rc = sql_step(store, query);

	*detail = parse_detail(rc > 0 ? sql_string(query, 0) : NULL);
	return rc;
}

int log_extend(struct store *store, int64_t id, json_t *detail)
{
	json_t *whole;
	int rc = read_detail(store, id, &whole);

	json_object_update_new(whole, detail);
	g_autofree char *text = print_detail(whole);
	if (rc < 0)
		return rc;
	return sql_run(store, "UPDATE event SET detail = ? WHERE id = ?",
		       VALUES(TEXT(text), INT(id)));
}

int log_mark_undone(struct store *store, int64_t id)
{
	return sql_run(store, "UPDATE event SET undone = 1 WHERE id = ?", VALUES(INT(id)));
}

struct event *event_copy(const struct event *event)
{
	struct event *copy = g_memdup2(event, sizeof(*event));

	copy->type = g_strdup(event->type);
	copy->detail = json_copy(event->detail);
	return copy;
}

void event_free(void *pointer)
{
	struct event *event = pointer;

	g_free(event->type);
	json_decref(event->detail);
	g_free(event);
}

static int read_events(struct store *store, sqlite3_stmt *query, GPtrArray **out)
{
	g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(event_free);
	int rc;

	while ((rc = sql_step(store, query)) > 0) {
		struct event event = {
			.id = sqlite3_column_int64(query, 0),
			.time = sqlite3_column_int64(query, 1),
			.type = g_strdup(sql_string(query, 2) ?: ""),
			.generation = sqlite3_column_int64(query, 3),
			.undone = sqlite3_column_int(query, 4),
			.detail = parse_detail(sql_string(query, 5)),
		};

		g_ptr_array_add(events, g_memdup2(&event, sizeof(event)));
	}
	if (rc == 0)
		*out = g_steal_pointer(&events);
	return rc;
}

int log_read_after(struct store *store, const char *type, int64_t id, GPtrArray **events)
{
	scoped_query query =
		type ? sql_query(store, "SELECT * FROM event WHERE id > ? AND type = ? ORDER BY id",
				 VALUES(INT(id), TEXT(type)))
		     : sql_query(store, "SELECT * FROM event WHERE id > ? ORDER BY id",
				 VALUES(INT(id)));

	return read_events(store, query, events);
}

int log_read(struct store *store, const char *type, GPtrArray **events)
{
	return log_read_after(store, type, 0, events);
}

int64_t log_latest_time(struct store *store, const char *type)
{
	return sql_number(store, "SELECT time FROM event WHERE type = ? ORDER BY id DESC LIMIT 1",
			  VALUES(TEXT(type)));
}
