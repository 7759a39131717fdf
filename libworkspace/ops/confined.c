/* Decides which events and checkpoints a run may know. */

#include "ops/confined.h"

#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * What a run may know of the events that are not its own. Other types and keys are left out:
 * commands, prompts and messages may hold secrets, and paths may be those of hidden files.
 */
static const struct public_event {
	const char *type;
	const char *const *keys;
} public_events[] = {
	{ "run", KEYS("checkpoint", "exit", "ended", "uncertain") },
	{ "checkpoint", KEYS("checkpoint", "inside", "kind", "run") },
	{ "rollback", KEYS("checkpoint", "to", "inside") },
	{ "discard", KEYS("checkpoint", "changes", "purged") },
	{ "sync", KEYS("checkpoint") },
	{ "undo", KEYS("undoes", "what") },
	{ "apply", KEYS(NULL) },
	{ 0 },
};

static bool is_own(const struct ws_workspace *ws, const struct event *event)
{
	return event->id == ws->confined.event || event_number(event, "run") == ws->confined.event;
}

/* Reduces the event to its public keys. Returns false if it is not public at all. */
static bool reduce(const struct event *event)
{
	const struct public_event *known = public_events;
	bool is_users_checkpoint = event_is(event, "checkpoint") && !event_flag(event, "inside");
	const char *key;
	json_t *value;
	void *next;

	while (known->type && !event_is(event, known->type))
		known++;
	if (!known->type)
		return false;
	json_object_foreach_safe(event->detail, next, key, value)
	{
		if (!g_strv_contains(known->keys, key) &&
		    !(is_users_checkpoint && strcmp(key, "label") == 0))
			json_object_del(event->detail, key);
	}
	return true;
}

void confined_filter_log(const struct ws_workspace *ws, GPtrArray *events)
{
	guint kept = 0;

	if (!ws_is_confined(ws))
		return;
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];

		if (!is_own(ws, event) && !reduce(event))
			continue;
		events->pdata[i] = events->pdata[kept];
		events->pdata[kept++] = event;
	}
	g_ptr_array_set_size(events, (int)kept);
}

/* The newest with exactly that label, or 0. As outside, the user's come first. */
static int64_t find_labelled(const GPtrArray *events, const char *label)
{
	const struct event *found = NULL;

	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (g_strcmp0(event_text(event, "label"), label) == 0 &&
		    (!found || event_flag(found, "inside") || !event_flag(event, "inside")))
			found = event;
	}
	return found ? event_number(found, "checkpoint") : 0;
}

int confined_lookup(struct ws_workspace *ws, const char *name, struct checkpoint *out,
		    struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;

	if (!ws_is_confined(ws) || checkpoint_is_number(name))
		return checkpoint_lookup(ws->store, name, out, err);

	int rc = log_read(ws->store, "checkpoint", &events);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the log");
	confined_filter_log(ws, events);

	int64_t number =
		find_labelled(events, name) ?: label_find_among(ws->store, events, name, err);
	if (number <= 0)
		return (int)number ?: checkpoint_refuse_unknown(name, err);

	g_autofree char *digits = g_strdup_printf("%" G_GINT64_FORMAT, number);
	return checkpoint_lookup(ws->store, digits, out, err);
}

int confined_check_readable(struct ws_workspace *ws, const struct checkpoint *checkpoint,
			    struct ws_error *err)
{
	if (!ws_is_confined(ws) || !checkpoint->id || checkpoint->generation >= ws->confined.start)
		return 0;

	int64_t since = ws_policy_since(ws);
	if (since > 0 && checkpoint->generation >= since)
		return 0;
	ws_refuse(err, EPERM,
		  "cannot read checkpoint %" G_GINT64_FORMAT
		  " inside the sandbox: it was made under other rules than this run's",
		  checkpoint->id);
	ws_hint(err, "This run started at checkpoint %" G_GINT64_FORMAT ".",
		ws->confined.checkpoint);
	return -EPERM;
}

int confined_check_own(struct ws_workspace *ws, int64_t checkpoint, struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;

	if (!ws_is_confined(ws) || checkpoint == ws->confined.checkpoint)
		return 0;

	int rc = log_read_after(ws->store, NULL, ws->confined.event, &events);
	for (guint i = 0; rc == 0 && checkpoint && i < events->len; i++)
		rc = is_own(ws, events->pdata[i]) &&
		     event_number(events->pdata[i], "checkpoint") == checkpoint;
	if (rc != 0)
		return rc < 0 ? store_fail(ws->store, err, rc, "cannot read the log") : 0;
	ws_refuse(err, EPERM,
		  "cannot roll back to checkpoint %" G_GINT64_FORMAT
		  " inside the sandbox: it is not one of this run's",
		  checkpoint);
	ws_hint(err,
		"This run started at checkpoint %" G_GINT64_FORMAT
		". To go further back, ask the user.",
		ws->confined.checkpoint);
	return -EPERM;
}
