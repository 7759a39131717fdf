#include "diff_stat.h"

#include "output.h"

#include "base/text.h"
#include "changes/patch.h"

#define BAR_WIDTH_MIN 10

struct stat_line {
	char *name;
	char *instead; /* of a count of lines */
	guint added, removed;
};

static void clear_stat_line(void *pointer)
{
	struct stat_line *line = pointer;

	g_free(line->name);
	g_free(line->instead);
}

static char *name_of(const struct ws_workspace *ws, const char *path)
{
	g_autofree char *label = patch_label(ws, path);

	return text_safe(label);
}

static struct stat_line stat_line_for(const struct changes *changes, const struct change *change)
{
	scoped_comparison compared = compare_change(changes, change, false);
	g_autofree char *to = name_of(changes->ws, change->path);
	g_autofree char *from = change->old_path ? name_of(changes->ws, change->old_path) : NULL;
	struct stat_line line = {
		.name = from ? style_rename(from, to)
			     : g_strconcat(to, change_is_dir(change) ? "/" : "", NULL),
	};

	if (compared.hunks) {
		line.added = compared.hunks->added;
		line.removed = compared.hunks->removed;
	} else if (compared.body != BODY_SAME) {
		line.instead =
			g_strdup_printf("Bin %" G_GINT64_FORMAT " -> %" G_GINT64_FORMAT " bytes",
					change->old->size, change->new->size);
	}
	return line;
}

/* Any count above 0 gets a mark. */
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

void print_diff_stat(const struct ws_listing *listing, int columns, const struct stream *stream)
{
	g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct stat_line));
	int64_t added = 0, removed = 0;
	int name_width = 0;
	guint most = 1;
	g_autoptr(GPtrArray) shown = listing_for_people(listing);

	g_array_set_clear_func(lines, clear_stat_line);
	for (guint i = 0; i < shown->len; i++) {
		struct stat_line line = stat_line_for(listing->changes, shown->pdata[i]);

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
		if (line->instead)
			stream_printf(stream, COLOUR_PLAIN, "%s", line->instead);
		else
			stream_printf(stream, COLOUR_PLAIN, "%*u%s", digits, total,
				      total ? " " : "");
		print_bar(stream, '+', line->added, scale);
		print_bar(stream, '-', line->removed, scale);
		stream_end(stream);
	}
	print_totals(stream, lines->len, added, removed);
}
