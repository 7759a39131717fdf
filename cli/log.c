/* cowfs log: prints a workspace's events as lines or as JSON. */

#include "log.h"

#include "base/real.h"

#define COMMAND_SHOWN 200
#define PATHS_SHOWN 5

/* The description of one event, while it is being built. */
struct event_line {
	const struct ws_workspace *ws;
	const struct event *event;
	GString *text;
};

static const char *text_of(const struct event_line *line, const char *key)
{
	return event_text(line->event, key) ?: "";
}

/* Appends a phrase, after a semicolon unless it is the first. */
G_GNUC_PRINTF(2, 3) static void add(const struct event_line *line, const char *format, ...)
{
	va_list values;

	if (line->text->len)
		g_string_append(line->text, "; ");
	va_start(values, format);
	g_string_append_vprintf(line->text, format, values);
	va_end(values);
}

/* Appends a phrase such as "3 changes", if the event has that key. */
static void add_count(const struct event_line *line, const char *key, const char *noun)
{
	g_autofree char *count = style_count(event_number(line->event, key), noun);

	if (event_value(line->event, key))
		add(line, "%s", count);
}

static void add_paths(const struct event_line *line)
{
	const json_t *paths = event_value(line->event, "paths");
	size_t count = json_array_size(paths);
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t i = 0; i < MIN(count, PATHS_SHOWN); i++) {
		const char *path = json_string_value(json_array_get(paths, i)) ?: "";
		g_autofree char *shown = *path == '/' ? style_path(line->ws, path) : g_strdup(path);

		g_string_append_printf(list, "%s%s", i ? ", " : "", shown);
	}
	if (count > PATHS_SHOWN)
		g_string_append_printf(list, " and %zu more", count - PATHS_SHOWN);
	if (count)
		add(line, "%s", list->str);
}

static void describe_run(const struct event_line *line)
{
	g_autofree char *command = style_shorten(text_of(line, "command"), COMMAND_SHOWN);
	int64_t seconds = (event_number(line->event, "ended") - line->event->time) / NS_PER_SECOND;

	add(line, "%s", command);
	if (!event_value(line->event, "ended")) {
		add(line, "running, or killed");
		return;
	}
	add(line, "exit %d after %d:%02d", (int)event_number(line->event, "exit"),
	    (int)(MAX(seconds, 0) / 60), (int)(MAX(seconds, 0) % 60));
	add_count(line, "changes", "change");
}

static void describe_checkpoint(const struct event_line *line)
{
	const char *label = text_of(line, "label");
	g_autofree char *words = style_shorten(event_words(line->event), COMMAND_SHOWN);

	/* The origin comes first, so that the sandbox's label cannot pass for the user's. */
	if (event_value(line->event, "kind"))
		add(line, "%s", words);
	else if (event_flag(line->event, "inside"))
		add(line, "from the sandbox%s%s", *label ? ": " : "", label);
	else
		add(line, "%s", label);
}

static void describe_apply(const struct event_line *line)
{
	const json_t *summaries = event_value(line->event, "summaries");

	add_count(line, "changes", "change");
	for (size_t i = 0; i < json_array_size(summaries); i++)
		add(line, "%s", json_string_value(json_array_get(summaries, i)) ?: "");
}

static void describe_undo(const struct event_line *line)
{
	add(line, "of the %s", text_of(line, "what"));
	describe_apply(line);
}

static void describe_discard(const struct event_line *line)
{
	add_paths(line);
	add_count(line, "changes", "change");
	if (!line->text->len)
		add(line, "everything");
	if (event_flag(line->event, "purged"))
		add(line, "purged");
}

static void describe_rollback(const struct event_line *line)
{
	if (event_flag(line->event, "inside"))
		add(line, "from the sandbox");
	add(line, "to checkpoint %" G_GINT64_FORMAT, event_number(line->event, "to"));
	add_paths(line);
}

static void describe_sync(const struct event_line *line)
{
	add_count(line, "merged", "merged file");
	if (event_number(line->event, "conflicts"))
		add_count(line, "conflicts", "conflict");
	add_paths(line);
}

static void describe_drop(const struct event_line *line)
{
	add_paths(line);
	add(line, "yours were newer");
}

static void describe_cut(const struct event_line *line)
{
	g_autofree char *path = style_path(line->ws, text_of(line, "path"));
	g_autofree char *saved = style_path(line->ws, text_of(line, "saved"));
	g_autofree char *from = style_size(event_number(line->event, "from"));
	g_autofree char *to = style_size(event_number(line->event, "to"));

	add(line, "%s, from %s to %s", path, from, to);
	add(line, "the earlier version is in %s", saved);
}

static void describe_full(const struct event_line *line)
{
	g_autofree char *size = style_size(event_number(line->event, "max_size"));

	add(line, "writes failed at --max-size %s", size);
	add(line, "to free history: cowfs discard --history%s", workspace_option());
}

static void describe_expire(const struct event_line *line)
{
	add(line, "all history");
	add_count(line, "checkpoints", "checkpoint");
}

static void describe_fork(const struct event_line *line)
{
	add(line, "'%s' from '%s'", text_of(line, "name"), text_of(line, "from"));
}

static void describe_secret(const struct event_line *line)
{
	add(line, "%s at %s", text_of(line, "name"), text_of(line, "host"));
	add_count(line, "uses", "use");
	if (event_number(line->event, "refusals"))
		add_count(line, "refusals", "refusal");
	if (event_text(line->event, "error"))
		add(line, "%s", text_of(line, "error"));
}

static void describe_signature(const struct event_line *line)
{
	const char *why = event_text(line->event, "refused");

	add(line, "%s", text_of(line, "request"));
	add(line, "%s%s", why ? "refused: " : "allowed", why ?: "");
}

/* For every other type: blocked accesses, network requests, reads, and losses in a power cut. */
static void describe_access(const struct event_line *line)
{
	const char *path = text_of(line, "path");
	g_autofree char *shown = *path ? style_path(line->ws, path) : NULL;

	if (event_value(line->event, "url"))
		add(line, "fetch from %s with your login", text_of(line, "url"));
	else
		add(line, "%s", shown ?: text_of(line, "host"));
	if (event_value(line->event, "remedy"))
		add(line, "to allow: %s", text_of(line, "remedy"));
	add_paths(line);
}

char *describe_event(const struct ws_workspace *ws, const struct event *event)
{
	static const struct {
		const char *type;
		void (*describe)(const struct event_line *line);
	} describers[] = {
		{ "run", describe_run },         { "checkpoint", describe_checkpoint },
		{ "apply", describe_apply },     { "undo", describe_undo },
		{ "discard", describe_discard }, { "rollback", describe_rollback },
		{ "sync", describe_sync },       { "fork", describe_fork },
		{ "drop", describe_drop },       { "cut", describe_cut },
		{ "full", describe_full },       { "expire", describe_expire },
		{ "secret", describe_secret },   { "signature", describe_signature },
		{ NULL, describe_access },
	};
	const struct event_line line = { ws, event, g_string_new(NULL) };
	size_t i = 0;

	while (describers[i].type && strcmp(describers[i].type, event->type) != 0)
		i++;
	describers[i].describe(&line);
	return g_string_free(line.text, false);
}

/* Prompts stand out, and what merely happened on the way recedes. */
enum colour colour_of_event(const struct event *event)
{
	if (event_has_kind(event, "prompt"))
		return COLOUR_BOLD;
	if (event_has_kind(event, "command") || event_is(event, "network") ||
	    event_is(event, "read"))
		return COLOUR_DIM;
	return COLOUR_PLAIN;
}

/* The line stands for count events, of which this is the last. */
static void print_event(const struct stream *stream, const struct ws_workspace *ws,
			const struct event *event, guint count)
{
	g_autofree char *when = style_time(event->time);
	g_autofree char *words = describe_event(ws, event);
	int64_t number = event_number(event, "checkpoint");
	enum colour colour = colour_of_event(event);
	bool is_command = event_has_kind(event, "command");

	stream_printf(stream, COLOUR_DIM, "%s  ", when);
	if (number)
		stream_printf(stream, is_command ? COLOUR_DIM : COLOUR_YELLOW,
			      "%10" G_GINT64_FORMAT "  ", number);
	else
		stream_printf(stream, COLOUR_PLAIN, "%12s", "");
	stream_printf(stream, event_is(event, "blocked") ? COLOUR_RED : colour, "%-*s", *words ? 12 : 0,
		      is_command ? "  command" : event_text(event, "kind") ?: event->type);
	stream_printf(stream, colour, "%s", words);
	if (count > 1)
		stream_printf(stream, COLOUR_DIM, is_command ? " (the last of %u)" : " (%u times)",
			      count);
	if (event_flag(event, "uncertain"))
		stream_printf(stream, COLOUR_DIM, " (or another run)");
	if (event->undone)
		stream_printf(stream, COLOUR_DIM, " (undone)");
	stream_end(stream);
}

/* Events with the same key share a line. Returns NULL for one that has its own. */
static char *fold_key(const struct event *event)
{
	if (event_is(event, "checkpoint") && event_value(event, "run"))
		return g_strdup_printf("%" G_GINT64_FORMAT, event_number(event, "run"));
	if (!event_is(event, "blocked") && !event_is(event, "network"))
		return NULL;
	return g_strconcat(event->type, " ", event_text(event, "path") ?: event_text(event, "url") ?: event_text(event, "host"),
			   NULL);
}

/* Moves the counts of each turn's commands, and of repeated accesses, to the last of them. */
static void fold_events(const GPtrArray *events, guint *counts)
{
	g_autoptr(GHashTable) last = owning_table(NULL); /* from a key to a place in counts */

	for (guint i = events->len; i-- > 0;) {
		const struct event *event = events->pdata[i];
		g_autofree char *key = fold_key(event);
		guint *count = key ? g_hash_table_lookup(last, key) : NULL;

		if (key && event_is(event, "checkpoint") && !event_has_kind(event, "command"))
			g_hash_table_remove(last, key);
		else if (count)
			*count += counts[i]--;
		else if (key)
			g_hash_table_insert(last, g_steal_pointer(&key), &counts[i]);
	}
}

static void print_log(const struct ws_workspace *ws, const GPtrArray *events, bool folds)
{
	const struct stream stream = stream_for(stdout);
	g_autofree guint *counts = g_new(guint, events->len);

	for (guint i = 0; i < events->len; i++)
		counts[i] = 1;
	if (folds)
		fold_events(events, counts);
	pager_start(NULL);
	stream_line(&stream, COLOUR_DIM, "%-21s%-12s%s", "TIME", "CHECKPOINT", "EVENT");
	for (guint i = 0; i < events->len; i++)
		if (counts[i])
			print_event(&stream, ws, events->pdata[i], counts[i]);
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
	return object;
}

static int show_log(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	g_autoptr(GPtrArray) events = NULL;
	struct ws_error err = { 0 };

	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    (args->operand_count ? ws_log_paths(ws, args->operands, &events, &err)
				 : ws_log(ws, &events, &err)) < 0)
		return fail(&err);
	pager_allow_leaving(0);
	if (!args_has(args, "json")) {
		if (events->len)
			print_log(ws, events, !args->operand_count && !args_has(args, "all"));
		else if (args->operand_count)
			say("Nothing in the log changed %s.",
			    args->operand_count > 1 ? "these paths" : "this path");
		else
			say("Nothing has happened yet. Start with 'cowfs run'.");
		return 0;
	}

	json_auto_t *document = json_array();
	for (guint i = 0; i < events->len; i++)
		json_array_append_new(document, event_to_json(events->pdata[i]));
	print_json(document);
	return 0;
}

static const struct verb_option options[] = {
	{ "all", 0, NULL, "show each command and each repeated access" },
	{ "json", 0, NULL, "print an array of events" },
	{ 0 },
};

const struct verb log_verb = {
	.name = "log",
	.operands = "[PATH...]",
	.summary = "Show runs, prompts, applies and blocked accesses, in order",
	.examples = "cowfs log\n"
		    "cowfs log src/parser.c\n"
		    "cowfs log --json",
	.options = options,
	.run = show_log,
};
