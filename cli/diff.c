/* The diff verb, and its --stat. */

#include "status.h"

#include "base/path.h"
#include "base/text.h"

#define BAR_WIDTH_MIN 10

struct stat_line {
	char *name;
	char *sizes; /* printed in place of the counts, if the lines were not counted */
	guint added, removed;
};

static void clear_stat_line(void *pointer)
{
	struct stat_line *line = pointer;

	g_free(line->name);
	g_free(line->sizes);
}

static char *name_of(const struct ws_workspace *ws, const char *path)
{
	g_autofree char *label = ws_path_label(ws, path);

	return text_safe(label);
}

static struct stat_line stat_line_for(const struct ws_listing *listing, const struct change *change,
				      const struct ws_diff_options *style)
{
	const struct ws_diffstat stat = ws_diffstat_with(listing->changes, change, style);
	g_autofree char *to = name_of(listing->ws, change->path);
	g_autofree char *from = change->old_path ? name_of(listing->ws, change->old_path) : NULL;
	struct stat_line line = {
		.name = from ? style_rename(from, to)
			     : g_strconcat(to, change_is_dir(change) ? "/" : "", NULL),
		.added = stat.added,
		.removed = stat.removed,
	};

	if (stat.is_uncounted)
		line.sizes =
			g_strdup_printf("Bin %" G_GINT64_FORMAT " -> %" G_GINT64_FORMAT " bytes",
					version_size(change->old), version_size(change->new));
	return line;
}

/* Prints count times scale marks, but at least one unless count is 0. */
static void print_bar(const struct stream *stream, char mark, guint count, double scale)
{
	g_autofree char *bar = g_strnfill(MAX((size_t)(count * scale), count > 0), mark);

	stream_printf(stream, mark == '+' ? COLOUR_GREEN : COLOUR_RED, "%s", bar);
}

static void print_totals(const struct stream *stream, guint files, int64_t added, int64_t removed)
{
	stream_printf(stream, COLOUR_PLAIN, " %u file%s changed", files, plural(files));
	if (added || !removed)
		stream_printf(stream, COLOUR_PLAIN, ", %" G_GINT64_FORMAT " insertion%s(+)", added,
			      plural(added));
	if (removed || !added)
		stream_printf(stream, COLOUR_PLAIN, ", %" G_GINT64_FORMAT " deletion%s(-)", removed,
			      plural(removed));
	stream_end(stream);
}

/* Keeps each line within columns, unless a name is too long for that. */
static void print_diff_stat(const struct ws_listing *listing, const struct ws_diff_options *style,
			    int columns, const struct stream *stream)
{
	g_autoptr(GArray) lines = owning_array(sizeof(struct stat_line), clear_stat_line);
	int64_t added = 0, removed = 0;
	int name_width = 0;
	guint most = 1;
	g_autoptr(GPtrArray) shown = listing_for_people(listing);

	for (guint i = 0; i < shown->len; i++) {
		struct stat_line line = stat_line_for(listing, shown->pdata[i], style);

		name_width = MAX(name_width, MIN(style_width(line.name), columns * 5 / 8));
		most = MAX(most, line.added + line.removed);
		added += line.added;
		removed += line.removed;
		g_array_append_val(lines, line);
	}

	int digits = g_snprintf(NULL, 0, "%u", most);
	double scale = MIN(1, (double)MAX(columns - name_width - digits - 7, BAR_WIDTH_MIN) / most);
	for (guint i = 0; i < lines->len; i++) {
		const struct stat_line *line = &g_array_index(lines, struct stat_line, i);
		guint total = line->added + line->removed;

		stream_printf(stream, COLOUR_PLAIN, " %s%*s | ", line->name,
			      MAX(name_width - style_width(line->name), 0), "");
		if (line->sizes)
			stream_printf(stream, COLOUR_PLAIN, "%s", line->sizes);
		else
			stream_printf(stream, COLOUR_PLAIN, "%*u%s", digits, total,
				      total ? " " : "");
		print_bar(stream, '+', line->added, scale);
		print_bar(stream, '-', line->removed, scale);
		stream_end(stream);
	}
	print_totals(stream, lines->len, added, removed);
}

/* As in git, a path in the project is relative to its top. Others are absolute. */
static void print_names(const struct ws_listing *listing)
{
	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];
		const char *below = path_below(change->path, ws_info(listing->ws).project);
		g_autofree char *name = g_strconcat(below && *below ? below : change->path,
						    change_is_dir(change) ? "/" : "", NULL);
		g_autofree char *quoted = text_quote_path(name);

		puts(quoted);
	}
}

/* What a mode of --word-diff puts around each kind of text, and at the end of a line. */
static const struct word_format {
	const char *name;
	const char *around[LINE_REMOVED + 1][2];
	const char *line_end;
} word_formats[] = {
	{ "plain", { [LINE_REMOVED] = { "[-", "-]" }, [LINE_ADDED] = { "{+", "+}" } }, "\n" },
	{ "color", .line_end = "\n" },
	{ "porcelain",
	  { [LINE_CONTEXT] = { " ", "\n" },
	    [LINE_REMOVED] = { "-", "\n" },
	    [LINE_ADDED] = { "+", "\n" } },
	  "~\n" },
	{ 0 },
};

struct printer {
	struct stream stream;
	struct ws_diff_options style;
	const struct word_format *words; /* or NULL */
};

static void print_words(const struct printer *printer, const char *line, struct diff_words words)
{
	const char *const *around = printer->words->around[words.kind];

	fputs(around[0] ?: "", stdout);
	if (printer->style.for_people)
		stream_write(&printer->stream, colour_of_line(words.kind), line + words.start,
			     words.end - words.start);
	else
		fwrite(line + words.start, 1, words.end - words.start, stdout);
	fputs(around[1] ?: "", stdout);
}

static void print_word_line(const struct printer *printer, const struct diff_line *line)
{
	size_t at = 0;

	for (size_t i = 0; i < line->word_count; i++) {
		if (at < line->words[i].start)
			print_words(printer, line->text,
				    (struct diff_words){ LINE_CONTEXT, at, line->words[i].start });
		print_words(printer, line->text, line->words[i]);
		at = line->words[i].end;
	}
	if (at < line->length || line->kind == LINE_CONTEXT)
		print_words(printer, line->text,
			    (struct diff_words){ LINE_CONTEXT, at, line->length });
	fputs(printer->words->line_end, stdout);
}

static void print_line(const struct diff_line *line, void *context)
{
	struct printer *printer = context;

	if (printer->words && (line->kind == LINE_WORDS || line->kind == LINE_CONTEXT)) {
		print_word_line(printer, line);
	} else if (printer->style.for_people) {
		stream_diff_line(line, &printer->stream);
	} else {
		fputs(line->mark, stdout);
		fwrite(line->text, 1, line->length, stdout);
		putchar('\n');
	}
}

/* Returns false, after saying so, if a damaged store has left content out of the diff. */
static bool check_contents(const struct ws_listing *listing)
{
	guint lost = 0;

	for (guint i = 0; i < listing->shown->len; i++) {
		const struct change *change = listing->shown->pdata[i];

		lost += version_why_lost(listing->changes, change->old) ||
			version_why_lost(listing->changes, change->new);
	}
	if (lost)
		tell("cowfs: the diff is incomplete: the store lacks the content of %u file%s",
		     lost, plural(lost));
	return !lost;
}

/* These return 0, or EXIT_USAGE after saying why. */

static int check_options(const struct args *args)
{
	static const char *const not_with_tool[] = { "stat", "name-only", "unified", "word-diff",
						     "ignore-all-space" };

	for (size_t i = 0; i < G_N_ELEMENTS(not_with_tool); i++)
		if (args_has(args, "tool") && args_has(args, not_with_tool[i]))
			return args_misused(args, "--tool and --%s do not go together",
					    not_with_tool[i]);
	if (g_strcmp0(args_value(args, "tool"), "") == 0)
		return args_misused(args, "--tool= needs the name of a tool");
	return check_listing_options(args);
}

static int read_word_format(struct printer *printer, const struct args *args)
{
	const char *name = args_value(args, "word-diff") ?: "plain";

	if (!args_has(args, "word-diff") || strcmp(name, "none") == 0)
		return 0;
	for (const struct word_format *format = word_formats; format->name; format++)
		if (strcmp(format->name, name) == 0)
			printer->words = format;
	if (!printer->words)
		return args_misused(
			args, "--word-diff takes plain, color, porcelain or none, not '%s'", name);
	printer->stream.has_colour |= strcmp(name, "color") == 0;
	return 0;
}

static int read_printer(struct printer *printer, const struct args *args)
{
	const char *lines = args_value(args, "unified");
	guint64 context = 0;

	if (stream_from_args(&printer->stream, args) != 0 || read_word_format(printer, args) != 0)
		return EXIT_USAGE;
	if (lines && !g_ascii_string_to_unsigned(lines, 10, 0, G_MAXINT, &context, NULL))
		return args_misused(args, "-U takes a number of lines from 0 to %d, not '%s'",
				    G_MAXINT, lines);
	printer->style = (struct ws_diff_options){
		.for_people = printer->stream.has_colour || output_is_terminal(),
		.as_text = args_has(args, "text"),
		.by_words = printer->words,
		.ignores_space = args_has(args, "ignore-all-space"),
		.has_context = lines,
		.context = context,
	};
	return 0;
}

static void print_diff(const struct ws_listing *listing, struct printer *printer,
		       const struct args *args)
{
	int columns = style_screen().columns;

	if (!args_has(args, "no-pager"))
		pager_start(listing->changes);
	if (args_has(args, "name-only"))
		print_names(listing);
	else if (args_has(args, "stat"))
		print_diff_stat(listing, &printer->style, columns, &printer->stream);
	else
		ws_diff(listing, &printer->style, &(struct line_sink){ print_line, printer });
	pager_finish();
}

static int run_diff(const struct args *args)
{
	scoped(ws_workspace) against = NULL;
	scoped(ws_workspace) ws = NULL;
	scoped(ws_listing) listing = NULL;
	struct ws_status_options options = status_options_from(args);
	struct printer printer = { 0 };
	struct ws_error err;

	if (check_options(args) != 0 || read_printer(&printer, args) != 0)
		return EXIT_USAGE;
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    open_against(&against, args, &err) < 0)
		return fail(&err);

	/* Only a patch for people shows flags. */
	options.quick = !printer.style.for_people || args_has(args, "stat") ||
			args_has(args, "name-only") || args_has(args, "tool");
	options.against = against;
	if (ws_status(&listing, ws, &options, &err) < 0)
		return fail(&err);
	if (!listing->is_between)
		warn_of_index_changes(listing);
	if (printer.style.ignores_space)
		listing_drop_space_changes(listing, &printer.style);
	if (!listing->shown->len)
		return 0;

	int code = args_has(args, "exit-code");
	pager_allow_leaving(code);
	if (!args_has(args, "tool"))
		print_diff(listing, &printer, args);
	else if (ws_diff_tool(listing, args_value(args, "tool"), &err) < 0)
		return fail(&err);
	return check_contents(listing) ? code : EXIT_FAILED;
}

const struct verb diff_verb = {
	.name = "diff",
	.operands = "[PATH...]",
	.summary = "Show the pending changes as a git patch",
	.examples = "cowfs diff\n"
		    "cowfs diff --stat '*.c'\n"
		    "cowfs diff --since reviewed ~/.bashrc\n"
		    "cowfs diff -w b --against a --word-diff\n"
		    "cowfs diff --tool=meld\n"
		    "cowfs diff . >changes.patch\n",
	.options =
		(const struct verb_option[]){
			LISTING_OPTIONS,
			{ "stat", 0, NULL, "only count the changed lines of each file" },
			{ "name-only", 0, NULL, "only name the changed files" },
			{ "tool", 0, "[=NAME]", "show read-only copies in your git difftool" },
			{ "unified", 'U', "N", "show N lines around each change, not 3" },
			{ "word-diff", 0, "[=plain|color|porcelain|none]",
			  "show changed words, not lines" },
			{ "ignore-all-space", 0, NULL, "compare lines without their white space" },
			{ "exit-code", 0, NULL, "exit with 1 if there are changes" },
			{ "text", 'a', NULL, "show binary and very long changes as lines" },
			{ "no-pager", 0, NULL, "write straight to the terminal" },
			COLOR_OPTION,
			{ 0 },
		},
	.run = run_diff,
};
