/* status for people: a title, a table of rows in sections, and a footer. */

#include "publish.h"
#include "status.h"

#include "base/path.h"
#include "base/text.h"

/* Counting lines reads files, so rows that would exceed these totals get no counts. */
#define COUNTED_FILES_MAX 5000
#define COUNTED_SIZE_MAX ((int64_t)64 * 1024 * 1024)

#define NAME_COLUMN_MAX 36
#define SCREEN_ROWS_MIN 24
#define SECTION_ROWS_MIN 4
#define TREE_NAMES_WIDTH 44

struct table_line {
	const struct row *row;
	char *name, *added, *removed, *remark, *warning;
};

/* An outline's rows as aligned lines: kind, name, line counts, warning and remarks. */
struct table {
	const struct outline *outline;
	GArray *lines[SECTION_COUNT];
	int name_width, counts_width;
	int64_t files_counted, size_counted;
};

static void clear_line(void *pointer)
{
	struct table_line *line = pointer;

	g_free(line->name);
	g_free(line->added);
	g_free(line->removed);
	g_free(line->remark);
	g_free(line->warning);
}

G_GNUC_PRINTF(2, 3) static void remark(GString *remarks, const char *format, ...)
{
	va_list values;

	if (remarks->len)
		g_string_append(remarks, ", ");
	va_start(values, format);
	g_string_append_vprintf(remarks, format, values);
	va_end(values);
}

static void remark_on_mode(GString *remarks, uint32_t before, uint32_t after)
{
	if (after && (before & S_IFMT) != (after & S_IFMT)) {
		if (!S_ISREG(after) && !S_ISDIR(after) && !S_ISLNK(after))
			remark(remarks, "pipe, socket or device");
		else if (S_ISREG(after) && S_ISLNK(before))
			remark(remarks, "was a symlink");
		if (S_ISREG(after) && (after & S_IXUSR))
			remark(remarks, "executable");
	} else if (after && before != after) {
		remark(remarks, "mode %o -> %o", before & 07777, after & 07777);
	}
}

static void remark_on_change(GString *remarks, const struct change *change, struct ws_diffstat stat)
{
	uint32_t mode = version_mode(change->new);
	g_autofree char *size = style_size(version_size(mode ? change->new : change->old));
	g_autofree char *target = S_ISLNK(mode) ? text_safe(version_target(change->new)) : NULL;

	if (change_is_dir(change))
		remark(remarks, "empty");
	else if (target)
		remark(remarks, "symlink to %s", target);
	else if (stat.is_binary || stat.is_huge)
		remark(remarks, "%s%s", stat.is_binary ? "binary, " : "", size);
	remark_on_mode(remarks, version_mode(change->old), mode);
	if (change->behind && !(change->flags & FLAG_CONFLICT))
		remark(remarks, "you changed it too");
}

static void remark_on_place(GString *remarks, const struct ws_workspace *ws,
			    const struct change *change)
{
	const struct change *other = change->moved_to ?: change->moved_from;
	g_autofree char *path = other && !change->old_path ? style_path(ws, other->path) : NULL;

	if (path)
		remark(remarks, "moved %s %s", change->moved_to ? "to" : "from", path);
	if (change->flags & FLAG_SCRATCH)
		remark(remarks, "scratch");
	else if (change->flags & FLAG_IGNORED)
		remark(remarks, change->newly_ignored ? "newly ignored" : "ignored");
}

/* Whether the row's lines can be counted within the limits. If so, adds it to the totals. */
static bool can_afford(struct table *table, const struct row *row)
{
	int64_t size = table->size_counted;

	for (guint i = 0; i < row->changes->len; i++)
		size += ws_diffstat_cost(row->changes->pdata[i]);
	if (size > COUNTED_SIZE_MAX || table->files_counted + row->changes->len > COUNTED_FILES_MAX)
		return false;
	table->size_counted = size;
	table->files_counted += row->changes->len;
	return true;
}

static struct table_line line_for(struct table *table, const struct row *row)
{
	const struct ws_listing *listing = table->outline->listing;
	const struct change *first = row->changes->pdata[0];
	GString *remarks = g_string_new(NULL);
	guint added = 0, removed = 0, count = can_afford(table, row) ? row->changes->len : 0;
	struct ws_diffstat stat = { .is_huge = true };

	for (guint i = 0; i < count; i++) {
		const struct change *change = row->changes->pdata[i];

		stat = ws_diffstat(listing->changes, change);
		if (!S_ISLNK(version_mode(change->new) ?: version_mode(change->old))) {
			added += stat.added;
			removed += stat.removed;
		}
	}
	const char *lost =
		stat.is_unreadable ? version_why_lost(listing->changes, first->new) : NULL;
	g_autofree char *files = style_count(row->changes->len, "file");
	if (row->changes->len > 1)
		remark(remarks, "%s", files);
	else
		remark_on_change(remarks, first, stat);
	if (row->changes->len == 1 || (row->old_path && first->moved_to))
		remark_on_place(remarks, listing->ws, first);
	if (lost)
		remark(remarks, "%s", lost);

	return (struct table_line){
		.row = row,
		.name = describe_row(listing->ws, row),
		.added = added ? g_strdup_printf("+%u", added) : g_strdup(""),
		.removed = removed ? g_strdup_printf("%s-%u", added ? " " : "", removed)
				   : g_strdup(""),
		.remark = g_string_free(remarks, false),
		.warning = change_warning(first),
	};
}

static int counts_width(const struct table_line *line)
{
	return (int)(strlen(line->added) + strlen(line->removed));
}

/* Makes lines for at most limits[section] rows of each section. */
static void table_fill(struct table *table, const guint limits[SECTION_COUNT])
{
	for (int section = 0; section < SECTION_COUNT; section++) {
		const GPtrArray *rows = table->outline->sections[section];

		table->lines[section] = owning_array(sizeof(struct table_line), clear_line);
		for (guint i = 0; i < MIN(rows->len, limits[section]); i++) {
			struct table_line line = line_for(table, rows->pdata[i]);
			int width = style_width(line.name);

			if (width <= NAME_COLUMN_MAX)
				table->name_width = MAX(table->name_width, width);
			table->counts_width = MAX(table->counts_width, counts_width(&line));
			g_array_append_val(table->lines[section], line);
		}
	}
}

static void print_line(const struct table *table, const struct table_line *line,
		       const struct stream *stream)
{
	int gap = MAX(table->name_width - style_width(line->name), 0) + 2;

	stream_printf(stream, colour_of_kind(line->row->kind), "  %c", line->row->kind);
	stream_printf(stream, COLOUR_PLAIN, " %s", line->name);
	if (counts_width(line)) {
		stream_printf(stream, COLOUR_PLAIN, "%*s", gap, "");
		stream_printf(stream, COLOUR_GREEN, "%s", line->added);
		stream_printf(stream, COLOUR_RED, "%s", line->removed);
		gap = 0;
	}
	if (table->counts_width)
		gap += table->counts_width - counts_width(line) + 2;
	if (*line->remark || *line->warning)
		stream_printf(stream, COLOUR_PLAIN, "%*s", gap, "");
	stream_printf(stream, COLOUR_YELLOW, "%s", line->warning);
	if (*line->remark)
		stream_printf(stream, COLOUR_DIM, *line->warning ? " (%s)" : "%s", line->remark);
	stream_end(stream);
}

static void table_print(const struct table *table, enum section section,
			const struct stream *stream)
{
	const GArray *lines = table->lines[section];
	const GPtrArray *rows = table->outline->sections[section];
	guint left = 0;

	for (guint i = 0; i < lines->len; i++)
		print_line(table, &g_array_index(lines, struct table_line, i), stream);
	for (guint i = lines->len; i < rows->len; i++)
		left += ((const struct row *)rows->pdata[i])->changes->len;
	if (!left)
		return;
	g_autofree char *more = style_count(left, "more change");
	stream_line(stream, COLOUR_DIM, "    and %s (--long lists all)", more);
}

/* Whether a heading is printed before the section. The dangerous sections share one. */
static bool has_heading(const struct outline *outline, enum section section)
{
	GPtrArray *const *rows = outline->sections;
	guint count = rows[section]->len;

	for (int i = section + 1; i < SECTION_COUNT && !section_headings[i]; i++)
		count += rows[i]->len;
	return section_headings[section] && count;
}

static guint count_behind(const struct ws_listing *listing)
{
	guint count = 0;

	for (guint i = 0; i < listing->shown->len; i++)
		count += ((const struct change *)listing->shown->pdata[i])->behind;
	return count;
}

/* The lines that status may fill: the shell's next prompt needs one. */
static int screen_lines(void)
{
	return MAX(style_screen().rows, SCREEN_ROWS_MIN) - 1;
}

/* How many rows are printed if each section but the guarded ones has at most cap. */
static guint rows_with_cap(const struct outline *outline, guint cap)
{
	guint rows = 0;

	for (int i = 0; i < SECTION_COUNT; i++)
		rows += MIN(outline->sections[i]->len, section_is_guarded(i) ? G_MAXUINT : cap);
	return rows;
}

/* Folds the sections and sets their limits to fit lines. Guarded rows are never cut off. */
static void fit_screen(struct outline *outline, int lines, guint limits[SECTION_COUNT])
{
	for (int i = 0; i < SECTION_COUNT; i++)
		lines -= has_heading(outline, i);
	guint room = MAX(lines, 0), cap = MAX(room, SECTION_ROWS_MIN);

	outline_squeeze(outline, SECTION_GUARDED_DESTROYS, room);
	outline_squeeze(outline, SECTION_GUARDED,
			room - MIN(room, outline->sections[SECTION_GUARDED_DESTROYS]->len));
	while (cap > SECTION_ROWS_MIN && rows_with_cap(outline, cap) > room)
		cap--;
	for (int i = 0; i < SECTION_COUNT; i++) {
		if (section_is_guarded(i))
			continue;
		outline_squeeze(outline, i, cap);
		limits[i] = outline->sections[i]->len > cap ? cap - 1 : cap;
	}
}

void print_status_title(const struct ws_listing *listing, const struct args *args,
			const struct stream *stream)
{
	struct ws_workspace *ws = listing->ws;
	g_autofree char *totals = describe_totals(listing);

	stream_printf(stream, COLOUR_BOLD, "Workspace %s: %s", ws_info(ws).name, totals);
	if (args->operand_count && !listing->shown->len)
		stream_printf(stream, COLOUR_BOLD, " there");
	if (args_has(args, "since"))
		stream_printf(stream, COLOUR_PLAIN, " since checkpoint %s",
			      args_value(args, "since"));
	if (args_has(args, "at"))
		stream_printf(stream, COLOUR_PLAIN, " at checkpoint %s", args_value(args, "at"));
	if (args_has(args, "against"))
		stream_printf(stream, COLOUR_PLAIN, " against %s", args_value(args, "against"));
	if (ws_is_running(ws))
		stream_printf(stream, COLOUR_YELLOW, " (still running)");
	stream_end(stream);
}

static void print_heading(const struct stream *stream, const char *heading, enum colour colour,
			  const char *note)
{
	stream_end(stream);
	stream_printf(stream, colour, "%s", heading);
	if (note)
		stream_printf(stream, COLOUR_DIM, " (%s)", note);
	stream_end(stream);
}

/* Unless is_long, the sections take about that many lines, not counting empty ones. */
static void print_sections(const struct ws_listing *listing, bool is_long, int lines,
			   const struct stream *stream)
{
	const struct ws_info info = ws_info(listing->ws);
	g_autofree char *project = path_abbreviate(info.project, info.places->home);
	scoped(outline) outline = outline_new(listing, !is_long);
	struct table table = { .outline = outline };
	guint limits[SECTION_COUNT];

	for (int i = 0; i < SECTION_COUNT; i++)
		limits[i] = G_MAXUINT;
	if (!is_long)
		fit_screen(outline, lines, limits);

	table_fill(&table, limits);
	for (int i = 0; i < SECTION_COUNT; i++) {
		if (has_heading(outline, i))
			print_heading(stream, section_headings[i],
				      i < SECTION_PROJECT ? COLOUR_ALARM : COLOUR_BOLD,
				      i == SECTION_PROJECT ? project : NULL);
		table_print(&table, i, stream);
		g_array_unref(table.lines[i]);
	}
}

static void append_tree_names(GString *out, const struct ws_workspace *ws, const GArray *trees)
{
	for (guint i = 0; i < trees->len; i++) {
		const struct disposable_tree *tree =
			&g_array_index(trees, struct disposable_tree, i);
		g_autofree char *name = style_path(ws, tree->root);

		if (i && style_width(out->str) + style_width(name) > TREE_NAMES_WIDTH - 8) {
			g_string_append(out, ", ...");
			return;
		}
		g_string_append_printf(out, "%s%s%s", i ? ", " : "", name, tree->is_dir ? "/" : "");
	}
}

static void print_total(const struct ws_workspace *ws, const char *flag,
			const struct disposable_total *total, const struct stream *stream)
{
	g_autoptr(GString) names = g_string_new(NULL);
	g_autofree char *files = style_count(total->files, "file");
	g_autofree char *size = style_size(total->size);

	if (!total->files)
		return;
	append_tree_names(names, ws, total->trees);
	stream_printf(stream, COLOUR_PLAIN, "  %s: %s", flag, files);
	if (total->deleted && total->deleted < total->files)
		stream_printf(stream, COLOUR_PLAIN, " (%u deleted)", total->deleted);
	stream_printf(stream, COLOUR_PLAIN, ", %s",
		      total->deleted == total->files ? "deleted" : size);
	stream_line(stream, COLOUR_DIM, "  %s", names->str);
}

/* Appends an option to a suggested command, if this call was given it. */
static void append_option(GString *out, const struct args *args, const char *name)
{
	const char *value = args_value(args, name);
	g_autofree char *quoted = value ? text_quote_word(value) : NULL;

	if (value)
		g_string_append_printf(out, " --%s %s", name, quoted);
}

static void print_next_step(const struct ws_listing *listing, const struct args *args,
			    const struct stream *stream)
{
	bool is_past = args_has(args, "at") || listing->is_between;
	guint behind = is_past ? 0 : count_behind(listing);
	g_autofree char *files = style_count(behind, "file");
	g_autofree char *switched = is_past ? NULL : branch_describe_switch(listing->ws);
	g_autofree char *next =
		describe_next_step(listing, "diff", args->operands, args_has(args, "workspace"));
	g_autoptr(GString) options = g_string_new(NULL);

	if (args_has(args, "workspace"))
		g_string_append_printf(options, " -w %s", ws_info(listing->ws).address);
	append_option(options, args, "at");
	append_option(options, args, "since");
	append_option(options, args, "against");
	stream_end(stream);
	if (switched)
		stream_line(stream, COLOUR_YELLOW, "You switched %s since this work began.",
			    switched);
	else if (behind)
		stream_line(
			stream, COLOUR_YELLOW,
			"You changed %s too: 'cowfs sync%s' brings your edits into the workspace.",
			files, options->str);
	if (is_past)
		stream_line(stream, COLOUR_PLAIN, "Next: 'cowfs diff%s'", options->str);
	else
		stream_line(stream, COLOUR_PLAIN, "Next: %s", next);
}

static void print_footer(const struct ws_listing *listing, const struct args *args,
			 const struct stream *stream)
{
	if (listing->system_changes) {
		print_heading(stream, "System", COLOUR_BOLD, "stays in the workspace");
		print_system_changes(listing, args_has(args, "long"), stream);
	}
	if (listing->ignored.files || listing->scratch.files) {
		print_heading(stream, "Left out", COLOUR_BOLD, "--ignored lists them");
		print_total(listing->ws, "ignored by the sandbox's edit to .gitignore",
			    &listing->newly_ignored, stream);
		print_total(listing->ws, "ignored", &listing->already_ignored, stream);
		print_total(listing->ws, "scratch", &listing->scratch, stream);
	}

	/* The next steps are the user's. */
	if (ws_is_confined(listing->ws))
		return;

	bool is_whole = !args->operand_count && !listing->is_between;
	bool has_git_work = is_whole && print_git_work(listing, stream);
	g_autofree char *servers = is_whole ? describe_unpublished(listing->ws) : NULL;

	if (servers) {
		stream_end(stream);
		stream_line(stream, COLOUR_PLAIN, "%s", servers);
	}
	if (listing->shown->len || has_git_work)
		print_next_step(listing, args, stream);
	else if (!ws_info(listing->ws).exists)
		stream_line(stream, COLOUR_PLAIN, "Next: 'cowfs run COMMAND'");
}

static int count_lines(const char *text, bool with_empty)
{
	int count = 0;

	for (const char *at = text; *at; at++)
		count += *at == '\n' && (with_empty || (at > text && at[-1] != '\n'));
	return count;
}

/* A stream that writes to *text, which is complete after fclose(). */
static struct stream stream_in_memory(const struct stream *like, char **text, size_t *size)
{
	struct stream stream = { open_memstream(text, size), like->has_colour };

	if (!stream.out)
		g_error("out of memory");
	return stream;
}

/* The footer is rendered first, to know the room left for rows. Empty lines go if it is tight. */
void print_status_screen(const struct ws_listing *listing, const struct args *args,
			 const struct stream *stream)
{
	g_autofree char *footer = NULL;
	g_autofree char *whole = NULL;
	bool is_long = args_has(args, "long");
	size_t size;
	struct stream buffer = stream_in_memory(stream, &footer, &size);

	print_footer(listing, args, &buffer);
	fclose(buffer.out);

	buffer = stream_in_memory(stream, &whole, &size);
	print_status_title(listing, args, &buffer);
	print_sections(listing, is_long, screen_lines() - 1 - count_lines(footer, false), &buffer);
	fputs(footer, buffer.out);
	fclose(buffer.out);

	bool has_gaps = is_long || count_lines(whole, true) <= screen_lines();
	for (const char *at = whole; *at; at++)
		if (has_gaps || *at != '\n' || at[1] != '\n')
			fputc(*at, stream->out);
}
