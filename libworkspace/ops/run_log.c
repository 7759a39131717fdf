/* Logs the start and end of each run, and finds the run that a rollback takes back by default. */

#include "changes/changes.h"
#include "ops/history.h"
#include "session/edit.h"
#include "store/rewind.h"

#include <assert.h>

int run_record_start(struct ws_workspace *ws, const char *command, struct run_record *record,
		     struct ws_error *err)
{
	scoped_checkpoint start = { 0 };
	int rc = checkpoint_make(ws, CHECKPOINT_RUN, NULL, NULL, &start, err);

	if (rc < 0)
		return rc;
	int64_t event = log_add(ws->store, "run", 0,
				json_pack("{so sI s{si sI}}", "command", text_to_json(command),
					  "checkpoint", (json_int_t)start.id, "data", "pid",
					  getpid(), "from", (json_int_t)start.generation));
	if (event < 0)
		return store_fail(ws->store, err, (int)event, "cannot log the run");
	*record = (struct run_record){ event, start.generation, start.id, start.generation };
	return 0;
}

void run_record_check(struct ws_workspace *ws, struct run_record *record)
{
	scoped_checkpoint start = { 0 };

	if (checkpoint_get(ws->store, record->checkpoint, &start) == 0)
		*record = (struct run_record){ record->event, GENERATION_EMPTY, 0, record->first };
}

/* How many changes status would list between two generations. An at of 0 means now. */
static int64_t count_listed(struct ws_workspace *ws, int64_t since, int64_t at,
			    struct ws_error *err)
{
	const struct changes_query query = { .since = since, .at = at, .quick = true };
	scoped(changes) changes = NULL;

	if (rows_same(ws->store, since, at ?: GENERATION_NOW) == 1)
		return 0;
	int rc = changes_load(&changes, ws, &query, err);
	return rc < 0 ? rc : (int64_t)changes_count_listed(changes);
}

/*
 * Appends the contents in the view and base of each path in the diff, .git included, except for
 * ignored and scratch files.
 */
static int find_contents_to_sync(const struct changes *changes, GArray *contents)
{
	g_autoptr(GHashTable) quiet = g_hash_table_new(g_str_hash, g_str_equal);
	const struct layer_diff *diff = changes->diff;
	int rc = 0;

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		if (change_is_disposable(change))
			g_hash_table_add(quiet, (char *)change->path);
	}
	for (guint i = 0; rc >= 0 && i < diff->entries->len; i++) {
		const struct diff_entry *entry = layer_diff_entry(diff, i);
		scoped_base_row base = { 0 };

		if (g_hash_table_contains(quiet, entry->path))
			continue;
		rc = base_get(diff->store, diff->generation, entry->path, &base);
		if (entry->new.content)
			g_array_append_val(contents, entry->new.content);
		if (base.content)
			g_array_append_val(contents, base.content);
	}
	return MIN(rc, 0);
}

/* The generations of a run, for timeline_load(). Without an end of its own: the last frozen one. */
static json_t *describe_range(struct store *store, const struct run_record *record, int64_t end)
{
	if (end <= 0 && store_load_counters(store) == 0)
		end = store_counters(store)->generation - 1;
	return json_pack("{sI sI}", "from", (json_int_t)record->first, "to",
			 (json_int_t)MAX(end, 0));
}

int run_record_end(struct ws_workspace *ws, const struct run_record *record, int exit_code,
		   struct ws_error *err)
{
	assert(record->event > 0);

	json_t *detail = json_pack("{si sI}", "exit", exit_code, "ended", (json_int_t)time_now());
	g_autoptr(GArray) contents = g_array_new(false, false, sizeof(int64_t));
	scoped(changes) changes = NULL;
	bool wrote = rows_same(ws->store, record->start, GENERATION_NOW) != 1;
	/* Freeze, so that other runs cannot overwrite the contents that are synced below. */
	int64_t end = wrote ? ws_freeze(ws, err) : 0;
	const struct changes_query query = { .since = record->start, .at = end, .quick = true };

	if (end == 0 || (end > 0 && changes_load(&changes, ws, &query, NULL) == 0))
		json_object_set_new(detail, "changes",
				    json_integer(changes ? changes_count_listed(changes) : 0));
	json_object_set_new(detail, "data", describe_range(ws->store, record, end));
	log_extend(ws->store, record->event, detail);
	if (end <= 0)
		return (int)end;
	return ws_fsync(ws,
			changes && find_contents_to_sync(changes, contents) == 0 ? contents : NULL,
			err);
}

static int refuse_expired(const struct event *run, struct ws_error *err)
{
	ws_refuse(err, ENOENT, "cannot go back to before '%s': that checkpoint is no longer kept",
		  event_text(run, "command") ?: "");
	ws_hint(err, "'cowfs log' shows those that are.");
	return -ENOENT;
}

int run_find_latest(struct ws_workspace *ws, struct checkpoint *start, char **command,
		    struct ws_error *err)
{
	g_autoptr(GPtrArray) runs = NULL;
	int rc = log_read(ws->store, "run", &runs);
	int64_t next_start = 0;

	for (guint i = rc < 0 ? 0 : runs->len; i-- > 0;) {
		const struct event *run = runs->pdata[i];
		int64_t count = event_number(run, "changes");

		rc = checkpoint_get(ws->store, event_number(run, "checkpoint"), start);
		if (rc < 0)
			break;
		if (rc == 0 && count)
			return refuse_expired(run, err);
		if (rc == 0)
			continue;

		/* A killed run logged no count, so compare its start with the next run's. */
		if (!event_value(run, "changes"))
			count = count_listed(ws, start->generation, next_start, err);
		if (count != 0) {
			*command = g_strdup(event_text(run, "command"));
			return (int)MIN(count, 1);
		}
		next_start = start->generation;
		checkpoint_clear(start);
	}
	return rc < 0 ? store_fail(ws->store, err, rc, "cannot read the log") : 0;
}

int64_t run_latest_counted(struct store *store)
{
	g_autoptr(GPtrArray) runs = NULL;
	int rc = log_read(store, "run", &runs);

	for (guint i = rc < 0 ? 0 : runs->len; i-- > 0;)
		if (event_number(runs->pdata[i], "changes"))
			return event_number(runs->pdata[i], "checkpoint");
	return rc;
}
