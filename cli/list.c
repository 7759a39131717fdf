/* cowfs list: prints all workspaces as a table or as JSON. */

#include "output.h"

#include "base/path.h"
#include "base/text.h"

enum column {
	COLUMN_NAME,
	COLUMN_PROJECT,
	COLUMN_CHANGES,
	COLUMN_SIZE,
	COLUMN_LAST_USE,
	COLUMN_STATE,
	COLUMN_COUNT,
};

#define COMMAND_SHOWN 40

/* Less history than this is not worth a hint. */
#define HISTORY_HINT_BYTES (INT64_C(32) * 1024 * 1024)

static char *describe_state(const struct ws_summary *summary)
{
	if (!summary->command && summary->problem)
		return g_strdup("unreadable");
	if (!summary->command)
		return g_strdup(summary->mountpoint ? "mounted" : "idle");

	g_autofree char *command = text_safe(summary->command);
	g_autofree char *start = style_shorten(command, COMMAND_SHOWN);
	return g_strconcat("running: ", start, NULL);
}

static void add_row(GPtrArray *cells, const struct ws_summary *summary, const char *home)
{
	g_autofree char *project =
		summary->project ? path_abbreviate(summary->project, home) : NULL;
	bool is_known = !summary->problem;

	g_ptr_array_add(cells, text_safe(summary->name));
	g_ptr_array_add(cells, text_safe(project ?: "?"));
	g_ptr_array_add(cells, is_known ? g_strdup_printf("%" G_GINT64_FORMAT, summary->changes)
					: g_strdup("?"));
	g_ptr_array_add(cells, is_known ? style_size(summary->size) : g_strdup("?"));
	g_ptr_array_add(cells, summary->last_use ? style_time(summary->last_use) : g_strdup("?"));
	g_ptr_array_add(cells, describe_state(summary));
}

/* Prints cells in aligned rows of COLUMN_COUNT. The first row is the heading. */
static void print_cells(const GPtrArray *cells)
{
	const struct stream stream = stream_for(stdout);
	int widths[COLUMN_COUNT] = { 0 };

	for (guint i = 0; i < cells->len; i++)
		widths[i % COLUMN_COUNT] =
			MAX(widths[i % COLUMN_COUNT], style_width(cells->pdata[i]));
	for (guint i = 0; i < cells->len; i++) {
		enum column column = i % COLUMN_COUNT;
		const char *cell = cells->pdata[i];
		int padding = widths[column] - style_width(cell);
		int before = column == COLUMN_CHANGES || column == COLUMN_SIZE ? padding : 0;
		int after = column == COLUMN_STATE ? 0 : padding - before + 2;

		stream_printf(&stream, i < COLUMN_COUNT ? COLOUR_DIM : COLOUR_PLAIN, "%*s%s%*s",
			      before, "", cell, after, "");
		if (column == COLUMN_STATE)
			stream_end(&stream);
	}
}

static void hint_at_history(const struct ws_summary *summary)
{
	g_autofree char *size = style_size(summary->history_size);
	g_autofree char *address = text_quote_word(summary->address);

	tell("%s: %s is history (to free it and keep the changes: cowfs discard --history -w %s)",
	     summary->name, size, address);
}

static void print_table(const GArray *summaries, const char *home)
{
	static const char *const titles[COLUMN_COUNT] = { "NAME", "PROJECT",  "CHANGES",
							  "SIZE", "LAST USE", "STATE" };
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);

	for (int i = 0; i < COLUMN_COUNT; i++)
		g_ptr_array_add(cells, g_strdup(titles[i]));
	for (guint i = 0; i < summaries->len; i++)
		add_row(cells, &g_array_index(summaries, struct ws_summary, i), home);
	print_cells(cells);
	fflush(stdout);

	for (guint i = 0; i < summaries->len; i++) {
		const struct ws_summary *summary = &g_array_index(summaries, struct ws_summary, i);

		if (summary->problem)
			tell("cowfs: %s: %s", summary->name, summary->problem);
		else if (summary->history_size >= HISTORY_HINT_BYTES)
			hint_at_history(summary);
	}
}

static json_t *number_or_null(const struct ws_summary *summary, int64_t number)
{
	return summary->problem ? json_null() : json_integer(number);
}

static void print_array(const GArray *summaries)
{
	json_auto_t *document = json_array();

	for (guint i = 0; i < summaries->len; i++) {
		const struct ws_summary *summary = &g_array_index(summaries, struct ws_summary, i);
		json_t *object = json_object();

		set_json_name(object, "name", summary->name);
		set_json_name(object, "project", summary->project);
		json_object_set_new(object, "changes", number_or_null(summary, summary->changes));
		json_object_set_new(object, "size", number_or_null(summary, summary->size));
		json_object_set_new(object, "history_size",
				    number_or_null(summary, summary->history_size));
		set_json_time(object, "last_use", summary->last_use);
		json_object_set_new(object, "running", json_boolean(summary->command));
		set_json_name(object, "mountpoint", summary->mountpoint);
		set_json_name(object, "error", summary->problem);
		json_array_append_new(document, object);
	}
	print_json(document);
}

static int list(const struct args *args)
{
	__attribute__((cleanup(places_clear))) struct places places = { 0 };
	g_autoptr(GArray) summaries = NULL;
	struct ws_error err = { 0 };

	if (places_find(&places, &err) < 0 || ws_list(&places, notify, &summaries, &err) < 0)
		return fail(&err);
	if (args_has(args, "json"))
		print_array(summaries);
	else if (summaries->len)
		print_table(summaries, places.home);
	else
		say("No workspaces yet. 'cowfs run' makes one.");
	return 0;
}

static const struct verb_option options[] = {
	{ "json", 0, NULL, "print an array of workspaces" },
	{ 0 },
};

const struct verb list_verb = {
	.name = "list",
	.summary = "Show all workspaces, with their changes and sizes",
	.examples = "cowfs list\n"
		    "cowfs list --json",
	.options = options,
	.no_workspace = true,
	.run = list,
};
