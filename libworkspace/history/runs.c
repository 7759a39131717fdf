#include "history/runs.h"

#include "history/record.h"
#include "store/rewind.h"

int run_record_start(struct ws_workspace *ws, const char *command, struct run_record *record,
		     struct ws_error *err)
{
	g_autofree char *text = g_utf8_make_valid(command, -1);
	scoped_checkpoint start = { 0 };
	int rc = checkpoint_make(ws, CHECKPOINT_RUN, NULL, &start, err);

	if (rc < 0)
		return rc;
	int64_t event =
		log_add(ws->store, "run", 0,
			json_pack("{ss sI}", "command", text, "checkpoint", (json_int_t)start.id));
	if (event < 0)
		return store_fail(ws->store, err, (int)event, "cannot log the run");
	*record = (struct run_record){ event, start.generation };
	return 0;
}

/* How many changes status would list from one generation to another, which is 0 for now. */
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

void run_record_end(struct ws_workspace *ws, const struct run_record *record, int exit_code)
{
	json_t *detail = json_pack("{si sI}", "exit", exit_code, "ended", (json_int_t)time_now());
	int64_t count = count_listed(ws, record->start, 0, NULL);

	if (count >= 0)
		json_object_set_new(detail, "changes", json_integer(count));
	log_extend(ws->store, record->event, detail);
}

static int refuse_thinned(const struct event *run, struct ws_error *err)
{
	ws_refuse(err, ENOENT, "cannot go back to before '%s': that checkpoint is no longer kept",
		  json_string_value(json_object_get(run->detail, "command")) ?: "");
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
			return refuse_thinned(run, err);
		if (rc == 0)
			continue;

		/* A run that was killed has no count. */
		if (!json_object_get(run->detail, "changes"))
			count = count_listed(ws, start->generation, next_start, err);
		if (count != 0) {
			*command = g_strdup(
				json_string_value(json_object_get(run->detail, "command")));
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
