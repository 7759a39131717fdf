/* status of several workspaces for people: a row for each path, and a column for each workspace. */

#include "status.h"

#include "base/path.h"
#include "base/text.h"

#define NAME_COLUMN_MAX 44
#define ROWS_MIN 10
#define OTHER_LINES 9 /* of the screen: headings, totals, the next step and the prompt */

/* Counting lines reads files, so it stops at this total. */
#define COUNTED_SIZE_MAX ((int64_t)64 * 1024 * 1024)

/* One path, or a directory whose paths are all like the first. */
struct path_line {
	const struct ws_compared_path *first;
	const char *dir; /* or NULL */
	guint paths;
};

struct cell {
	char *text;
	enum colour colour;
};

/* Each row has a cell for its name, one for each listing, and one for a remark. */
struct grid {
	const GPtrArray *listings;
	GArray *cells;
	int64_t size_counted;
};

static void clear_cell(void *cell)
{
	g_free(((struct cell *)cell)->text);
}

G_GNUC_PRINTF(3, 4)
static void add_cell(struct grid *grid, enum colour colour, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	struct cell cell = { g_strdup_vprintf(format, values), colour };
	va_end(values);
	g_array_append_val(grid->cells, cell);
}

static const struct ws_listing *listing_at(const GPtrArray *listings, guint column)
{
	return listings->pdata[column];
}

static const char *address_at(const GPtrArray *listings, guint column)
{
	return ws_info(listing_at(listings, column)->ws).address;
}

static void add_outcome(struct grid *grid, const struct path_line *line, guint column)
{
	const struct ws_outcome *outcome = &line->first->outcomes[column];
	g_autoptr(GString) counts = g_string_new(NULL);
	struct ws_diffstat stat = { 0 };

	if (!outcome->change) {
		add_cell(grid, COLOUR_DIM, "-");
		return;
	}
	if (outcome->same_as != column) {
		add_cell(grid, COLOUR_DIM, "= %s", address_at(grid->listings, outcome->same_as));
		return;
	}
	if (line->dir) {
		g_autofree char *files = style_count(line->paths, "file");

		add_cell(grid, colour_of_kind(outcome->kind), "%c %s", outcome->kind, files);
		return;
	}
	if (outcome->kind != CHANGE_DELETED && grid->size_counted < COUNTED_SIZE_MAX) {
		grid->size_counted += ws_diffstat_cost(outcome->change);
		stat = ws_diffstat(listing_at(grid->listings, column)->changes, outcome->change);
	}
	if (stat.added)
		g_string_append_printf(counts, " +%u", stat.added);
	if (stat.removed)
		g_string_append_printf(counts, " -%u", stat.removed);
	add_cell(grid, colour_of_kind(outcome->kind), "%c%s", outcome->kind, counts->str);
}

/* Adds a remark such as "autorun in a, c; conflict in b". */
static void add_dangers(struct grid *grid, const struct ws_compared_path *row)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (int bit = 0; change_flag_names[bit]; bit++) {
		unsigned flag = row->flags & FLAGS_DANGEROUS & 1U << bit;
		const char *before = " in ";

		if (flag)
			g_string_append_printf(text, "%s%s", text->len ? "; " : "",
					       change_flag_names[bit]);
		for (guint i = 0; i < grid->listings->len; i++) {
			if (!row->outcomes[i].change || !(row->outcomes[i].change->flags & flag))
				continue;
			g_string_append_printf(text, "%s%s", before, address_at(grid->listings, i));
			before = ", ";
		}
	}
	add_cell(grid, COLOUR_YELLOW, "%s", text->str);
}

static void add_path(struct grid *grid, const struct path_line *line)
{
	const struct ws_compared_path *row = line->first;
	g_autofree char *name =
		style_path(listing_at(grid->listings, 0)->ws, line->dir ?: row->path);

	add_cell(grid, COLOUR_PLAIN, "%s%s", name, line->dir || row->is_dir ? "/" : "");
	for (guint i = 0; i < grid->listings->len; i++)
		add_outcome(grid, line, i);
	add_dangers(grid, row);
}

static guint count_left_out(const struct ws_listing *listing)
{
	return listing->ignored.files + listing->scratch.files;
}

/* Commits, branches, tags, stashes and changes to the index. */
static guint count_git_work(const struct ws_listing *listing)
{
	if (listing->is_between)
		return 0;

	g_autoptr(GPtrArray) list = ws_git_work(listing->changes);
	g_autoptr(GArray) index = ws_git_index(listing, false);
	guint count = index->len;

	for (guint i = 0; i < list->len; i++) {
		const struct gitstate_work *work = list->pdata[i];

		count += work->commits->len + work->branches->len + work->tags->len + work->stashes;
	}
	return count;
}

/* Adds a row with a count for each listing, unless all are 0. */
static void add_counts(struct grid *grid, const char *name, const char *remark,
		       guint (*count_of)(const struct ws_listing *listing))
{
	guint start = grid->cells->len, any = 0;

	add_cell(grid, COLOUR_DIM, "%s", name);
	for (guint i = 0; i < grid->listings->len; i++) {
		guint count = count_of(listing_at(grid->listings, i));

		add_cell(grid, COLOUR_DIM, "%u", count);
		any |= count;
	}
	add_cell(grid, COLOUR_DIM, "%s", remark);
	if (!any)
		g_array_set_size(grid->cells, start);
}

static void print_grid(const struct grid *grid, const struct stream *stream)
{
	const struct cell *cells = (const void *)grid->cells->data;
	guint columns = grid->listings->len + 2;
	g_autofree int *widths = g_new0(int, columns);
	int gap = 0;

	for (guint i = 0; i < grid->cells->len; i++) {
		int width = style_width(cells[i].text);

		if (i % columns || width <= NAME_COLUMN_MAX)
			widths[i % columns] = MAX(widths[i % columns], width);
	}
	for (guint i = 0; i < grid->cells->len; i++) {
		gap = (i % columns ? gap : 0) + 2;
		if (*cells[i].text) {
			stream_printf(stream, COLOUR_PLAIN, "%*s", MAX(gap, 2), "");
			stream_printf(stream, cells[i].colour, "%s", cells[i].text);
			gap = MIN(gap - 2, 0);
		}
		gap += widths[i % columns] - style_width(cells[i].text);
		if (i % columns == columns - 1)
			stream_end(stream);
	}
}

static bool are_alike(const struct ws_compared_path *a, const struct ws_compared_path *b,
		      guint columns)
{
	for (guint i = 0; i < columns; i++)
		if (a->outcomes[i].kind != b->outcomes[i].kind ||
		    a->outcomes[i].same_as != b->outcomes[i].same_as)
			return false;
	return !((a->flags | b->flags) & FLAGS_DANGEROUS);
}

/* The topmost directories that some workspace has made or deleted, in path order. */
static GPtrArray *find_whole_dirs(const GPtrArray *listings)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new();
	GPtrArray *topmost = g_ptr_array_new();

	for (guint i = 0; i < listings->len; i++) {
		g_ptr_array_extend_and_steal(all, listing_whole_dirs(listings->pdata[i], true));
		g_ptr_array_extend_and_steal(all, listing_whole_dirs(listings->pdata[i], false));
	}
	g_ptr_array_sort(all, path_compare_elements);
	for (guint i = 0; i < all->len; i++)
		if (!sorted_last_contains(topmost, all->pdata[i]))
			g_ptr_array_add(topmost, all->pdata[i]);
	return topmost;
}

/* Returns a struct path_line for each row, or with fold one for each whole directory that can be.
 */
static GArray *lines_of(const GPtrArray *listings, const GPtrArray *rows, bool fold)
{
	g_autoptr(GPtrArray) dirs = fold ? find_whole_dirs(listings) : g_ptr_array_new();
	struct ws_compared_path *const *all = (void *)rows->pdata;
	GArray *lines = g_array_new(false, false, sizeof(struct path_line));

	for (guint i = 0, end; i < rows->len; i = end) {
		const char *dir = sorted_ancestor(dirs, all[i]->path);
		bool folds = true;

		for (end = i + 1; dir && end < rows->len && path_within(all[end]->path, dir); end++)
			folds &= are_alike(all[i], all[end], listings->len);
		if (folds && end > i + 1)
			g_array_append_vals(lines, &(struct path_line){ all[i], dir, end - i }, 1);
		else
			for (guint row = i; row < end; row++)
				g_array_append_vals(lines, &(struct path_line){ all[row], NULL, 1 },
						    1);
	}
	return lines;
}

/* Dangers come first, and what all agree on last. */
static int rank_of(const struct ws_compared_path *row)
{
	if (row->flags & FLAGS_DANGEROUS)
		return row->flags & FLAG_DESTROYS ? 0 : 1;
	return row->is_agreed ? 3 : 2;
}

static int compare_ranks(const void *a, const void *b)
{
	return rank_of(((const struct path_line *)a)->first) -
	       rank_of(((const struct path_line *)b)->first);
}

/* Prints the first limit lines, and all guarded ones. */
static void print_lines(const GPtrArray *listings, const GArray *lines, guint limit, bool is_whole,
			const struct stream *stream)
{
	g_autoptr(GArray) cells = owning_array(sizeof(struct cell), clear_cell);
	struct grid grid = { .listings = listings, .cells = cells };
	guint cut = 0, dangers = 0;

	add_cell(&grid, COLOUR_PLAIN, "%s", "");
	for (guint i = 0; i < listings->len; i++)
		add_cell(&grid, COLOUR_BOLD, "%s", address_at(listings, i));
	add_cell(&grid, COLOUR_PLAIN, "%s", "");
	for (guint i = 0; i < lines->len; i++) {
		const struct path_line *line = &g_array_index(lines, struct path_line, i);

		if (i < limit || (line->first->flags & FLAGS_GUARDED)) {
			add_path(&grid, line);
			continue;
		}
		cut += line->paths;
		dangers += (line->first->flags & FLAGS_DANGEROUS) != 0;
	}
	add_counts(&grid, "(ignored, scratch)", "--ignored lists them", count_left_out);
	if (is_whole)
		add_counts(&grid, "(work in git)", "the status of one lists it", count_git_work);
	if (cells->len == listings->len + 2)
		return;
	stream_end(stream);
	print_grid(&grid, stream);

	g_autofree char *more = style_count(cut, "more path");
	if (dangers)
		stream_line(stream, COLOUR_YELLOW, "  and %s, %u flagged (--long lists all)", more,
			    dangers);
	else if (cut)
		stream_line(stream, COLOUR_DIM, "  and %s (--long lists all)", more);
}

/* Whether the listings are attempts at one project, and show all that a discard would remove. */
static bool shows_whole_attempts(const GPtrArray *listings, const struct args *args)
{
	for (guint i = 1; i < listings->len; i++)
		if (strcmp(ws_info(listing_at(listings, i)->ws).project,
			   ws_info(listing_at(listings, 0)->ws).project) != 0)
			return false;
	return !args->operand_count && !args_has(args, "at") && !args_has(args, "since") &&
	       !args_has(args, "against");
}

static void print_footer(const GPtrArray *listings, const GPtrArray *rows, const struct args *args,
			 const struct stream *stream)
{
	g_autofree char *paths = style_count(rows->len, "path");
	g_autoptr(GString) others = g_string_new(NULL);
	guint agreed = 0;

	for (guint i = 0; i < rows->len; i++)
		agreed += ((const struct ws_compared_path *)rows->pdata[i])->is_agreed;
	for (guint i = 1; i < listings->len; i++)
		g_string_append_printf(others, " -w %s", address_at(listings, i));
	stream_end(stream);
	stream_line(stream, COLOUR_PLAIN, "All agree on %u of %s.", agreed, paths);
	stream_line(stream, COLOUR_PLAIN, "Next: 'cowfs diff -w %s --against %s' compares two.",
		    address_at(listings, 1), address_at(listings, 0));
	if (shows_whole_attempts(listings, args))
		stream_line(stream, COLOUR_PLAIN,
			    "To take %s: 'cowfs apply -w %s', then 'cowfs discard%s'",
			    address_at(listings, 0), address_at(listings, 0), others->str);
}

void print_status_columns(const GPtrArray *listings, const struct args *args,
			  const struct stream *stream)
{
	g_autoptr(GPtrArray) rows = ws_compare(listings);
	int room = MAX(style_screen().rows - (int)listings->len - OTHER_LINES - 1, ROWS_MIN);
	guint limit = args_has(args, "long") ? G_MAXUINT : (guint)room;
	g_autoptr(GArray) lines = lines_of(listings, rows, rows->len > limit);

	for (guint i = 0; i < listings->len; i++)
		print_status_title(listings->pdata[i], args, stream);
	g_array_sort(lines, compare_ranks);
	print_lines(listings, lines, limit, !args->operand_count, stream);
	if (rows->len)
		print_footer(listings, rows, args, stream);
}
