#include "json.h"
#include "open.h"
#include "output.h"
#include "style.h"

#include "apply/lock.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/survey.h"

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

static char *describe_project(const struct survey *survey, const char *home)
{
	g_autofree char *project = survey->project ? path_abbreviate(survey->project, home) : NULL;

	return text_safe(project ?: "?");
}

static char *describe_state(const struct survey *survey)
{
	if (!survey->command && survey->problem)
		return g_strdup("unreadable");
	if (!survey->command)
		return g_strdup(survey->mountpoint ? "mounted" : "idle");

	g_autofree char *command = text_safe(survey->command);
	g_autofree char *start = style_shorten(command, COMMAND_SHOWN);
	return g_strconcat("running: ", start, NULL);
}

static void add_row(GPtrArray *cells, const struct survey *survey, const char *home)
{
	bool is_known = !survey->problem;

	g_ptr_array_add(cells, text_safe(survey->name));
	g_ptr_array_add(cells, describe_project(survey, home));
	g_ptr_array_add(cells, is_known ? g_strdup_printf("%" G_GINT64_FORMAT, survey->changes)
					: g_strdup("?"));
	g_ptr_array_add(cells, is_known ? style_size(survey->size) : g_strdup("?"));
	g_ptr_array_add(cells, survey->last_use ? style_time(survey->last_use) : g_strdup("?"));
	g_ptr_array_add(cells, describe_state(survey));
}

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

static void print_table(const GArray *surveys, const char *home)
{
	static const char *const titles[COLUMN_COUNT] = { "NAME", "PROJECT",  "CHANGES",
							  "SIZE", "LAST USE", "STATE" };
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);

	for (int i = 0; i < COLUMN_COUNT; i++)
		g_ptr_array_add(cells, g_strdup(titles[i]));
	for (guint i = 0; i < surveys->len; i++)
		add_row(cells, &g_array_index(surveys, struct survey, i), home);
	print_cells(cells);
	fflush(stdout);

	for (guint i = 0; i < surveys->len; i++) {
		const struct survey *survey = &g_array_index(surveys, struct survey, i);

		if (survey->problem)
			tell("cowfs: %s: %s", survey->name, survey->problem);
	}
}

static json_t *number_or_null(const struct survey *survey, int64_t number)
{
	return survey->problem ? json_null() : json_integer(number);
}

static void print_array(const GArray *surveys)
{
	json_auto_t *document = json_array();

	for (guint i = 0; i < surveys->len; i++) {
		const struct survey *survey = &g_array_index(surveys, struct survey, i);
		json_t *object = json_object();

		set_json_name(object, "name", survey->name);
		set_json_name(object, "project", survey->project);
		json_object_set_new(object, "changes", number_or_null(survey, survey->changes));
		json_object_set_new(object, "size", number_or_null(survey, survey->size));
		json_object_set_new(object, "history_size",
				    number_or_null(survey, survey->history_size));
		set_json_time(object, "last_use", survey->last_use);
		json_object_set_new(object, "running", json_boolean(survey->command));
		set_json_name(object, "mountpoint", survey->mountpoint);
		set_json_name(object, "error", survey->problem);
		json_array_append_new(document, object);
	}
	print_json(document);
}

static int list(const struct args *args)
{
	__attribute__((cleanup(places_clear))) struct places places = { 0 };
	g_autoptr(GArray) surveys = NULL;
	struct ws_error err = { 0 };

	if (places_find(&places, &err) < 0)
		return fail(&err);
	apply_recover_any(&places, notify);
	if (survey_all(&places, &surveys, &err) < 0)
		return fail(&err);
	if (args_has(args, "json"))
		print_array(surveys);
	else if (surveys->len)
		print_table(surveys, places.home);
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
