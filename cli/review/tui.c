#include "tui.h"

#define BARS 3 /* rows for the title, the counts and the key hints */
#define SPLIT_COLUMNS_MIN 70
#define TREE_COLUMNS_MIN 28
#define TREE_COLUMNS_MAX 56
#define TREE_MARGIN 2 /* rows kept in sight beyond the cursor */
#define GUTTER 1

/* Lists the visible entries, and puts the cursor on selected or the closed entry that hides it. */
static void list_tree(struct tui *tui, const struct entry *selected)
{
	g_ptr_array_set_size(tui->tree, 0);
	for (struct entry *entry = tui->entries->first; entry < tui->entries->end;
	     entry = entry->is_open ? entry + 1 : entry->end) {
		if (entry <= selected)
			tui->cursor = (int)tui->tree->len;
		g_ptr_array_add(tui->tree, entry);
	}
}

struct tui *tui_new(struct entries *entries, bool takes_flagged)
{
	struct tui *tui = g_new(struct tui, 1);
	struct entry *start = entries->first;

	*tui = (struct tui){ entries, takes_flagged, .tree = g_ptr_array_new() };
	while (start->is_open)
		start++;
	list_tree(tui, start);
	return tui;
}

void tui_free(struct tui *tui)
{
	g_clear_pointer(&tui->page, page_free);
	g_ptr_array_unref(tui->tree);
	g_free(tui->query);
	g_free(tui->notice);
	g_free(tui);
}

void tui_notify(struct tui *tui, const char *format, ...)
{
	va_list values;

	g_free(tui->notice);
	va_start(values, format);
	tui->notice = g_strdup_vprintf(format, values);
	va_end(values);
}

struct panes tui_panes(const struct tui *tui)
{
	int rows = MAX(LINES - BARS, 1);
	int columns = CLAMP(COLS / 3, TREE_COLUMNS_MIN, TREE_COLUMNS_MAX);

	if (COLS >= SPLIT_COLUMNS_MIN && !tui->is_zoomed)
		return (struct panes){ rows, columns, columns + 1 };
	return tui->in_diff ? (struct panes){ rows, 0, 0 } : (struct panes){ rows, COLS, COLS };
}

struct entry *tui_entry(const struct tui *tui)
{
	return tui->tree->pdata[tui->cursor];
}

static int diff_columns(const struct tui *tui)
{
	int x = tui_panes(tui).diff_x;

	return (x < COLS ? COLS - x : COLS) - GUTTER;
}

/* Wraps the page to the pane's new width, keeping the same line at the top. */
static void rewrap(struct tui *tui)
{
	const struct page_line *top = page_row(tui->page, tui->page_top)->line;

	page_wrap(tui->page, diff_columns(tui));
	for (tui->page_top = 0; page_row(tui->page, tui->page_top)->line != top;)
		tui->page_top++;
	tui->found = -1;
}

void tui_reload_page(struct tui *tui)
{
	g_clear_pointer(&tui->page, page_free);
	tui->page = page_new(tui->entries->listing, tui_entry(tui));
	page_wrap(tui->page, diff_columns(tui));
	tui->found = -1;
}

void tui_layout(struct tui *tui)
{
	int rows = tui_panes(tui).rows, margin = MIN(TREE_MARGIN, (rows - 1) / 2);

	if (!tui->page || tui->page->entry != tui_entry(tui)) {
		tui_reload_page(tui);
		tui->block = tui->page_top = 0;
	} else if (tui->page->columns != diff_columns(tui)) {
		rewrap(tui);
	}
	tui->tree_top = CLAMP(tui->tree_top, tui->cursor + margin - rows + 1, tui->cursor - margin);
	tui->tree_top = MAX(MIN(tui->tree_top, (int)tui->tree->len - rows), 0);
	tui->page_top = MAX(MIN(tui->page_top, (int)tui->page->rows->len - rows), 0);

	/* A key must never mark what is out of sight. */
	while (page_block(tui->page, tui->block)->end <= tui->page_top)
		tui->block++;
	while (page_block(tui->page, tui->block)->first >= tui->page_top + rows)
		tui->block--;
}

void tui_select(struct tui *tui, struct entry *entry)
{
	for (struct entry *above = entry->parent; above; above = above->parent)
		above->is_open = true;
	list_tree(tui, entry);
	tui_layout(tui);
}

void tui_set_open(struct tui *tui, struct entry *entry, bool is_open)
{
	entry->is_open = is_open;
	list_tree(tui, tui_entry(tui));
}

void tui_move_cursor(struct tui *tui, int count)
{
	tui->cursor = CLAMP(tui->cursor + count, 0, (int)tui->tree->len - 1);
}

void tui_scroll_diff(struct tui *tui, int count)
{
	int before = tui->page_top;

	tui->page_top += count;
	tui_layout(tui);
	if (tui->page_top - before != count && tui->in_diff)
		tui->block = count < 0 ? 0 : (int)tui->page->blocks->len - 1;
}

/* Makes a block current, and scrolls to show as much of it as fits, from its start. */
static void show_block(struct tui *tui, int index)
{
	const struct block *block = page_block(tui->page, index);

	tui->block = index;
	tui->page_top = MIN(MAX(tui->page_top, block->end - tui_panes(tui).rows), block->first);
}

static struct entry *next_file(const struct tui *tui, struct entry *file, int step)
{
	const struct entries *entries = tui->entries;

	while (file != (step > 0 ? entries->end - 1 : entries->first))
		if ((file += step)->change)
			return file;
	return NULL;
}

bool tui_step_block(struct tui *tui, int step)
{
	int index = tui->block + step;

	if (index < 0 || index == (int)tui->page->blocks->len) {
		struct entry *file = next_file(tui, page_block(tui->page, tui->block)->file, step);

		if (!file)
			return false;
		tui_select(tui, file);
		index = step > 0 ? 0 : (int)tui->page->blocks->len - 1;
	}
	show_block(tui, index);
	return true;
}

void tui_read_on(struct tui *tui, int step)
{
	const struct block *block = page_block(tui->page, tui->block);
	int rows = tui_panes(tui).rows;

	if (step > 0 ? block->end > tui->page_top + rows : block->first < tui->page_top)
		tui->page_top += step;
	else
		tui_step_block(tui, step);
}

static bool has_match(const struct tui *tui, struct entry *file)
{
	if (tui->in_names) {
		g_autofree char *name = style_change(tui->entries->listing->ws, file->change);
		const struct page_row row = { &(struct page_line){ .text = name }, 0,
					      strlen(name) };

		return page_row_find(&row, tui->query, 0) < row.length;
	}

	struct page *page = page_new(tui->entries->listing, file);
	page_wrap(page, G_MAXINT);
	bool has = page_find(page, tui->query, 0, 1) >= 0;
	page_free(page);
	return has;
}

/* Scrolls to the next match on the page. Returns false if there is none. */
static bool show_match(struct tui *tui, int from, int step)
{
	int row = page_find(tui->page, tui->query, from, step), rows = tui_panes(tui).rows;

	if (row < 0)
		return false;
	tui->found = row;
	tui->block = page_row(tui->page, row)->line->block;
	if (row < tui->page_top || row >= tui->page_top + rows)
		tui->page_top = row - rows / 3;
	return true;
}

/* Finds the next file with a match. It wraps around, and tries the cursor's entry last. */
static struct entry *find_file(struct tui *tui, int step)
{
	struct entry *first = tui->entries->first;
	ptrdiff_t count = tui->entries->end - first, start = tui_entry(tui) - first;

	for (ptrdiff_t i = 1; i <= count; i++) {
		struct entry *entry = first + (start + count + i * step) % count;

		if (i % 256 == 0 && terminal_interrupted()) {
			tui_notify(tui, "Search stopped.");
			return NULL;
		}
		if (entry->change && has_match(tui, entry))
			return entry;
	}
	tui_notify(tui, "Not found: %s", tui->query);
	return NULL;
}

void tui_search(struct tui *tui, int step)
{
	int from = tui->found < 0 ? tui->page_top : tui->found + step;

	if (!tui->in_names && tui_entry(tui)->change && show_match(tui, from, step))
		return;

	g_clear_pointer(&tui->page, page_free);
	struct entry *file = find_file(tui, step);

	if (file) {
		tui_select(tui, file);
		show_match(tui, step > 0 || tui->in_names ? 0 : (int)tui->page->rows->len - 1,
			   step);
		return;
	}
	tui_reload_page(tui);
}
