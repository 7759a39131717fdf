/* The diff verb, and its --stat. */

#include "status.h"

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

static struct stat_line stat_line_for(const struct ws_listing *listing, const struct change *change)
{
	const struct ws_diffstat stat = ws_diffstat(listing->changes, change);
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
static void print_diff_stat(const struct ws_listing *listing, int columns,
			    const struct stream *stream)
{
	g_autoptr(GArray) lines = owning_array(sizeof(struct stat_line), clear_stat_line);
	int64_t added = 0, removed = 0;
	int name_width = 0;
	guint most = 1;
	g_autoptr(GPtrArray) shown = listing_for_people(listing);

	for (guint i = 0; i < shown->len; i++) {
		struct stat_line line = stat_line_for(listing, shown->pdata[i]);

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

static void print_raw(const struct diff_line *line, void *context G_GNUC_UNUSED)
{
	fputs(line->mark, stdout);
	fwrite(line->text, 1, line->length, stdout);
	putchar('\n');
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

static int run_diff(const struct args *args)
{
	scoped(ws_workspace) ws = NULL;
	scoped(ws_listing) listing = NULL;
	struct ws_error err;
	struct stream stream;

	if (stream_from_args(&stream, args) != 0)
		return EXIT_USAGE;
	const struct ws_diff_options style = {
		.for_people = stream.has_colour || output_is_terminal(),
		.as_text = args_has(args, "text"),
	};
	const struct line_sink sink = { style.for_people ? stream_diff_line : print_raw, &stream };
	struct ws_status_options options = status_options_from(args);

	/* Only a patch for people shows flags. */
	options.quick = !style.for_people || args_has(args, "stat");
	if (open_workspace(&ws, args, WS_EXISTING, &err) < 0 ||
	    ws_status(&listing, ws, &options, &err) < 0)
		return fail(&err);
	if (!args_has(args, "since"))
		warn_of_index_changes(listing);
	if (!listing->shown->len)
		return 0;

	int code = args_has(args, "exit-code"), columns = style_screen().columns;
	pager_allow_leaving(code);
	if (!args_has(args, "no-pager"))
		pager_start(listing->changes);
	if (args_has(args, "stat"))
		print_diff_stat(listing, columns, &stream);
	else
		ws_diff(listing, &style, &sink);
	pager_finish();
	return check_contents(listing) ? code : EXIT_FAILED;
}

const struct verb diff_verb = {
	.name = "diff",
	.operands = "[PATH...]",
	.summary = "Show the pending changes as a git patch",
	.examples = "cowfs diff\n"
		    "cowfs diff --stat '*.c'\n"
		    "cowfs diff --since reviewed ~/.bashrc\n"
		    "cowfs diff . >changes.patch\n",
	.options =
		(const struct verb_option[]){
			LISTING_OPTIONS,
			{ "stat", 0, NULL, "only count the changed lines of each file" },
			{ "exit-code", 0, NULL, "exit with 1 if there are changes" },
			{ "text", 'a', NULL, "show binary and very long changes as lines" },
			{ "no-pager", 0, NULL, "write straight to the terminal" },
			COLOR_OPTION,
			{ 0 },
		},
	.run = run_diff,
};
