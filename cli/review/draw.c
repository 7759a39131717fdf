/* Draws the review screen. */

#include "../status.h"
#include "tui.h"

#include "base/text.h"

#define DEPTH_MAX 6 /* deeper entries are indented no further */

static void draw_mark(struct span *span, enum mark mark)
{
	static const struct {
		const char *text;
		enum colour colour;
	} marks[MARK_COUNT] = {
		[MARK_NONE] = { "[ ]", COLOUR_DIM },
		[MARK_APPLY] = { "[a]", COLOUR_GREEN },
		[MARK_DISCARD] = { "[d]", COLOUR_RED },
		[MARK_MIXED] = { "[~]", COLOUR_YELLOW },
	};

	span_printf(span, marks[mark].colour, "%s ", marks[mark].text);
}

static enum colour colour_of_name(const struct entry *entry)
{
	if (!entry->depth)
		return entry->section < SECTION_PROJECT ? COLOUR_ALARM : COLOUR_BOLD;
	if (entry->change && (entry->change->flags & FLAGS_GUARDED))
		return COLOUR_YELLOW;
	return COLOUR_PLAIN;
}

/*
 * The text at the right of an entry: a directory's file count, or a file's first dangerous flag,
 * which becomes "!" if room is short.
 */
static char *badge_of(const struct entry *entry, int room)
{
	unsigned flags = entry->change ? entry->change->flags & FLAGS_DANGEROUS : 0;
	const char *flag = flags ? change_flag_names[g_bit_nth_lsf(flags, -1)] : NULL;

	if (!entry->change)
		return g_strdup_printf(" %u ", entry->files);
	if (!flag)
		return g_strdup("");
	return g_strdup_printf(" %s ", (int)strlen(flag) + 2 <= room ? flag : "!");
}

static void draw_entry(struct span *span, const struct entry *entry)
{
	draw_mark(span, entry_mark(entry));
	span_printf(span, COLOUR_PLAIN, "%*s", MIN(entry->depth, DEPTH_MAX), "");
	if (entry->change)
		span_printf(span, colour_of_kind(entry->change->kind), "%c ", entry->change->kind);
	else
		span_printf(span, COLOUR_DIM, entry->is_open ? "▾ " : "▸ ");

	g_autofree char *badge = badge_of(entry, span->end - span->x - text_columns(entry->name));
	span_write_last(span, entry->change ? COLOUR_YELLOW : COLOUR_DIM, badge);
	span_fit(span, colour_of_name(entry), entry->name);
	span_fill(span);
}

static void draw_tree(const struct tui *tui, struct panes panes)
{
	for (int i = 0; i < panes.rows && tui->tree_top + i < (int)tui->tree->len; i++) {
		struct span span = { 1 + i, 0, panes.tree_columns, A_NORMAL };

		if (tui->tree_top + i == tui->cursor)
			span.attributes = tui->in_diff ? A_BOLD | A_UNDERLINE : A_REVERSE;
		draw_entry(&span, tui->tree->pdata[tui->tree_top + i]);
	}
}

/* Draws a line from start to end, with its changed words in bold and underlined. */
static void draw_words(struct span *span, const struct page_line *line, size_t start, size_t end)
{
	for (guint i = 0; line->words && i < line->words->len; i++) {
		const struct diff_words *words = &g_array_index(line->words, struct diff_words, i);
		size_t from = MAX(words->start, start), to = MIN(words->end, end);

		if (from >= to)
			continue;
		span_write(span, line->colour, line->text + start, from - start);
		span->attributes ^= A_BOLD | A_UNDERLINE;
		span_write(span, line->colour, line->text + from, to - from);
		span->attributes ^= A_BOLD | A_UNDERLINE;
		start = to;
	}
	span_write(span, line->colour, line->text + start, end - start);
}

/* Draws a row from the offset from, with the matches of query in reverse video. */
static void draw_text(struct span *span, const struct page_row *row, size_t from, const char *query)
{
	const char *text = row->line->text + row->start;

	while (from < row->length) {
		size_t match = query ? page_row_find(row, query, from) : row->length;

		draw_words(span, row->line, row->start + from, row->start + match);
		if (match == row->length)
			return;
		from = MIN(match + strlen(query), row->length);
		span->attributes ^= A_REVERSE;
		span_write(span, COLOUR_PLAIN, text + match, from - match);
		span->attributes ^= A_REVERSE;
	}
}

static void draw_row(struct span *span, const struct tui *tui, const struct page_row *row)
{
	const struct page_line *line = row->line;
	const struct block *block = page_block(tui->page, line->block);
	bool has_mark = line->shows != SHOWS_NO_MARK && !row->start;

	span_printf(span, COLOUR_CYAN, tui->in_diff && line->block == tui->block ? "▌" : " ");
	if (has_mark)
		draw_mark(span, line->shows == SHOWS_FILE_MARK
					? block->file->mark
					: entry_hunk_mark(block->file, block->hunk));
	/* Marks a wrapped row, so that it cannot be mistaken for a line of the patch. */
	if (row->start)
		span_printf(span, COLOUR_DIM, "↪");
	draw_text(span, row, has_mark ? strlen(MARK_ROOM) : 0, tui->query);
}

static void draw_page(const struct tui *tui, struct panes panes)
{
	for (int i = 0; i < panes.rows && tui->page_top + i < (int)tui->page->rows->len; i++) {
		struct span span = { 1 + i, panes.diff_x, COLS, A_NORMAL };

		draw_row(&span, tui, page_row(tui->page, tui->page_top + i));
	}
}

static void draw_title(const struct ws_listing *listing)
{
	struct span span = { 0, 0, COLS, A_REVERSE };
	g_autofree char *totals = describe_totals(listing);
	g_autofree char *name = text_safe(ws_info(listing->ws).name);

	span_printf(&span, COLOUR_PLAIN, " Workspace %s: %s", name, totals);
	span_fill(&span);
}

static void draw_counts(const struct tui *tui, int rows)
{
	const struct ws_listing *listing = tui->entries->listing;
	struct span span = { LINES - 2, 0, COLS, A_REVERSE };
	guint length = tui->page->rows->len;
	guint quiet = listing->ignored.files + listing->scratch.files;
	g_autofree char *place =
		g_strdup_printf(" %u%% ", MIN(tui->page_top + (guint)rows, length) * 100 / length);

	span_write_last(&span, COLOUR_PLAIN, place);
	span_printf(&span, COLOUR_PLAIN, " %u to apply, %u to discard, %u undecided",
		    entries_count(tui->entries, MARK_APPLY),
		    entries_count(tui->entries, MARK_DISCARD),
		    entries_count(tui->entries, MARK_NONE));
	if (quiet)
		span_printf(&span, COLOUR_PLAIN, "; %u ignored left out", quiet);
	span_fill(&span);
}

static void draw_hint(struct span *span, const char *key, const char *action)
{
	span_printf(span, COLOUR_BOLD, " %s", key);
	span_printf(span, COLOUR_DIM, " %s ", action);
}

static void draw_hints(const struct tui *tui)
{
	struct span span = { LINES - 1, 0, COLS, A_NORMAL };

	if (tui->notice) {
		span_printf(&span, COLOUR_YELLOW, " %s", tui->notice);
		return;
	}
	span_write_last(&span, COLOUR_BOLD, " ? keys ");
	draw_hint(&span, "a", "apply");
	draw_hint(&span, "d", "discard");
	draw_hint(&span, "u", "unmark");
	if (tui->in_diff) {
		draw_hint(&span, "s", "split");
		draw_hint(&span, "Esc", "files");
	} else {
		draw_hint(&span, "Enter", "open");
		draw_hint(&span, "/", "search");
	}
	draw_hint(&span, "c", "confirm");
	draw_hint(&span, "q", "quit");
}

void draw_tui(void *context)
{
	struct tui *tui = context;
	struct panes panes = tui_panes(tui);

	tui_layout(tui);
	erase();
	draw_title(tui->entries->listing);
	if (panes.tree_columns)
		draw_tree(tui, panes);
	if (panes.tree_columns && panes.diff_x < COLS)
		mvvline(1, panes.tree_columns, ACS_VLINE | A_DIM, panes.rows);
	if (panes.diff_x < COLS)
		draw_page(tui, panes);
	draw_counts(tui, panes.rows);
	draw_hints(tui);
}
