#include "json.h"
#include "log_words.h"
#include "open.h"
#include "ops/policy.h"
#include "output.h"
#include "pager.h"
#include "style.h"

#include "ops/record.h"
#include "session/edit.h"
#include "store/checkpoints.h"

/* Takes the numbers of checkpoints that have been thinned out of the events. */
static void forget_thinned(struct store *store, const GPtrArray *events)
{
	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];
		int64_t number = event_number(event, "checkpoint");
		scoped_checkpoint checkpoint = { 0 };

		if (number && checkpoint_get(store, number, &checkpoint) == 0)
			json_object_del(event->detail, "checkpoint");
	}
}

static void add_remedies(struct ws_workspace *ws, const GPtrArray *events)
{
	const struct policy *policy;

	for (guint i = 0; i < events->len; i++) {
		const struct event *event = events->pdata[i];

		if (strcmp(event->type, "blocked") != 0 || ws_policy(ws, &policy, NULL) < 0)
			continue;

		g_autofree char *remedy = remedy_for(policy, event->detail);

		if (remedy)
			json_object_set_new(event->detail, "remedy", json_string(remedy));
	}
}

static void print_event(const struct stream *stream, const struct ws_workspace *ws,
			const struct event *event)
{
	g_autofree char *when = style_time(event->time);
	g_autofree char *words = event_words(ws, event);
	int64_t number = event_number(event, "checkpoint");
	bool is_refusal = strcmp(event->type, "blocked") == 0;

	stream_printf(stream, COLOUR_DIM, "%s  ", when);
	if (number)
		stream_printf(stream, COLOUR_YELLOW, "%10" G_GINT64_FORMAT "  ", number);
	else
		stream_printf(stream, COLOUR_PLAIN, "%12s", "");
	stream_printf(stream, is_refusal ? COLOUR_RED : COLOUR_BOLD, "%-*s", *words ? 12 : 0,
		      event->type);
	stream_printf(stream, COLOUR_PLAIN, "%s", words);
	if (event->undone)
		stream_printf(stream, COLOUR_DIM, " (undone)");
	stream_end(stream);
}

static void print_log(const struct ws_workspace *ws, const GPtrArray *events)
{
	const struct stream stream = stream_for(stdout);

	if (!events->len) {
		say("Nothing has happened yet. Start with 'cowfs run'.");
		return;
	}
	pager_start(NULL);
	stream_printf(&stream, COLOUR_DIM, "%-21s%-12s%s", "TIME", "CHECKPOINT", "EVENT");
	stream_end(&stream);
	for (guint i = 0; i < events->len; i++)
		print_event(&stream, ws, events->pdata[i]);
	pager_finish();
}

static json_t *event_to_json(const struct event *event)
{
	json_t *object = json_pack("{sI ss sb}", "id", (json_int_t)event->id, "type", event->type,
				   "undone", event->undone);
	int64_t ended = event_number(event, "ended");

	set_json_time(object, "time", event->time);
	json_object_update_missing(object, event->detail);
	if (ended)
		set_json_time(object, "ended", ended);
	if (json_object_get(object, "commits"))
		json_object_set_new(object, "commits", event_commits(event));
	json_object_del(object, "data");
	return object;
}

static int show_log(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	g_autoptr(GPtrArray) events = NULL;
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 || ws_flush(ws, &err) < 0)
		return fail(&err);
	int rc = log_read(ws->store, NULL, &events);
	if (rc < 0) {
		store_fail(ws->store, &err, rc, "cannot read the log");
		return fail(&err);
	}
	forget_thinned(ws->store, events);
	add_remedies(ws, events);
	pager_allow_leaving(0);
	if (!args_has(args, "json")) {
		print_log(ws, events);
		return 0;
	}

	json_auto_t *document = json_array();
	for (guint i = 0; i < events->len; i++)
		json_array_append_new(document, event_to_json(events->pdata[i]));
	print_json(document);
	return 0;
}

static const struct verb_option options[] = {
	{ "json", 0, NULL, "print an array of events" },
	{ 0 },
};

const struct verb log_verb = {
	.name = "log",
	.summary = "Show runs, checkpoints, applies and blocked accesses, in order",
	.examples = "cowfs log\n"
		    "cowfs log --json",
	.options = options,
	.run = show_log,
};
