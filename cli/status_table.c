#include "status_table.h"

#include "base/text.h"
#include "changes/patch.h"

/* Counting lines means reading files. Rows that would go past these get no counts. */
#define COUNTED_FILES_MAX 5000
#define COUNTED_SIZE_MAX ((int64_t)64 * 1024 * 1024)

#define NAME_COLUMN_MAX 36

struct line {
	const struct row *row;
	char *name, *added, *removed, *remark, *warning;
};

struct table {
	const struct outline *outline;
	GArray *lines[SECTION_COUNT];
	int name_width, counts_width;
	int64_t files_counted, size_counted;
};

static void clear_line(void *pointer)
{
	struct line *line = pointer;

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

static void remark_on_change(GString *remarks, const struct change *change, enum body body)
{
	g_autofree char *size = style_size((change->new->mode ? change->new : change->old)->size);
	g_autofree char *target =
		S_ISLNK(change->new->mode) ? text_safe(change->new->target) : NULL;

	if (change_is_dir(change))
		remark(remarks, "empty");
	else if (target)
		remark(remarks, "symlink to %s", target);
	else if (body == BODY_BINARY || body == BODY_HUGE)
		remark(remarks, "%s%s", body == BODY_BINARY ? "binary, " : "", size);
	remark_on_mode(remarks, change->old->mode, change->new->mode);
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

static bool can_afford(struct table *table, const struct row *row)
{
	int64_t size = table->size_counted;

	for (guint i = 0; i < row->changes->len; i++) {
		const struct change *change = row->changes->pdata[i];
		int64_t larger = MAX(change->old->size, change->new->size);

		size += larger <= MERGE_SIZE_MAX ? larger : 0;
	}
	if (size > COUNTED_SIZE_MAX || table->files_counted + row->changes->len > COUNTED_FILES_MAX)
		return false;
	table->size_counted = size;
	table->files_counted += row->changes->len;
	return true;
}

static struct line line_for(struct table *table, const struct row *row)
{
	const struct changes *changes = table->outline->listing->changes;
	const struct change *first = row->changes->pdata[0];
	GString *remarks = g_string_new(NULL);
	guint added = 0, removed = 0, count = can_afford(table, row) ? row->changes->len : 0;
	enum body body = BODY_HUGE;

	for (guint i = 0; i < count; i++) {
		const struct change *change = row->changes->pdata[i];
		scoped_comparison compared = compare_change(changes, change, false);

		body = compared.body;
		if (compared.hunks && !S_ISLNK(change->new->mode ?: change->old->mode)) {
			added += compared.hunks->added;
			removed += compared.hunks->removed;
		}
	}
	g_autofree char *files = style_count(row->changes->len, "file");
	if (row->changes->len > 1)
		remark(remarks, "%s", files);
	else
		remark_on_change(remarks, first, body);
	if (row->changes->len == 1 || (row->old_path && first->moved_to))
		remark_on_place(remarks, changes->ws, first);
	if (body == BODY_LOST && version_is_lost(changes->diff->store, first->new))
		remark(remarks, VERSION_LOST);

	return (struct line){
		.row = row,
		.name = describe_row(changes->ws, row),
		.added = added ? g_strdup_printf("+%u", added) : g_strdup(""),
		.removed = removed ? g_strdup_printf("%s-%u", added ? " " : "", removed)
				   : g_strdup(""),
		.remark = g_string_free(remarks, false),
		.warning = patch_warning(first),
	};
}

static int counts_width(const struct line *line)
{
	return (int)(strlen(line->added) + strlen(line->removed));
}

struct table *table_new(const struct outline *outline, const guint limits[SECTION_COUNT])
{
	struct table *table = g_new0(struct table, 1);

	table->outline = outline;
	for (int section = 0; section < SECTION_COUNT; section++) {
		const GPtrArray *rows = outline->sections[section];

		table->lines[section] = g_array_new(false, false, sizeof(struct line));
		g_array_set_clear_func(table->lines[section], clear_line);
		for (guint i = 0; i < MIN(rows->len, limits[section]); i++) {
			struct line line = line_for(table, rows->pdata[i]);
			int width = style_width(line.name);

			if (width <= NAME_COLUMN_MAX)
				table->name_width = MAX(table->name_width, width);
			table->counts_width = MAX(table->counts_width, counts_width(&line));
			g_array_append_val(table->lines[section], line);
		}
	}
	return table;
}

void table_free(struct table *table)
{
	for (int section = 0; section < SECTION_COUNT; section++)
		g_array_unref(table->lines[section]);
	g_free(table);
}

static void print_line(const struct table *table, const struct line *line,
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

void table_print(const struct table *table, enum section section, const struct stream *stream)
{
	const GArray *lines = table->lines[section];
	const GPtrArray *rows = table->outline->sections[section];
	guint left = 0;

	for (guint i = 0; i < lines->len; i++)
		print_line(table, &g_array_index(lines, struct line, i), stream);
	for (guint i = lines->len; i < rows->len; i++)
		left += ((const struct row *)rows->pdata[i])->changes->len;
	if (!left)
		return;
	g_autofree char *more = style_count(left, "more change");
	stream_printf(stream, COLOUR_DIM, "    and %s (--long lists all)", more);
	stream_end(stream);
}
