#include "tui.h"

#include "terminal.h"

#define BARS 3 /* rows for the title, the counts and the key hints */
#define SPLIT_COLUMNS_MIN 70
#define TREE_COLUMNS_MIN 28
#define TREE_COLUMNS_MAX 56
#define TREE_MARGIN 2 /* rows kept in sight beyond the cursor */
#define GUTTER 1

/* Lists the visible entries, and puts the cursor on selected or the closed entry that hides it. */
static void list_tree(struct view *view, const struct entry *selected)
{
	g_ptr_array_set_size(view->tree, 0);
	for (struct entry *entry = view->entries->first; entry < view->entries->end;
	     entry = entry->is_open ? entry + 1 : entry->end) {
		if (entry <= selected)
			view->cursor = (int)view->tree->len;
		g_ptr_array_add(view->tree, entry);
	}
}

struct view *view_new(struct entries *entries, bool takes_flagged)
{
	struct view *view = g_new(struct view, 1);
	struct entry *start = entries->first;

	*view = (struct view){ entries, takes_flagged, .tree = g_ptr_array_new() };
	while (start->is_open)
		start++;
	list_tree(view, start);
	return view;
}

void view_free(struct view *view)
{
	g_clear_pointer(&view->page, page_free);
	g_ptr_array_unref(view->tree);
	g_free(view->query);
	g_free(view->notice);
	g_free(view);
}

void view_notify(struct view *view, const char *format, ...)
{
	va_list values;

	g_free(view->notice);
	va_start(values, format);
	view->notice = g_strdup_vprintf(format, values);
	va_end(values);
}

struct panes view_panes(const struct view *view)
{
	int rows = MAX(LINES - BARS, 1);
	int columns = CLAMP(COLS / 3, TREE_COLUMNS_MIN, TREE_COLUMNS_MAX);

	if (COLS >= SPLIT_COLUMNS_MIN && !view->is_zoomed)
		return (struct panes){ rows, columns, columns + 1 };
	return view->in_diff ? (struct panes){ rows, 0, 0 } : (struct panes){ rows, COLS, COLS };
}

struct entry *view_entry(const struct view *view)
{
	return view->tree->pdata[view->cursor];
}

static int diff_columns(const struct view *view)
{
	int x = view_panes(view).diff_x;

	return (x < COLS ? COLS - x : COLS) - GUTTER;
}

/* Wraps the page to the pane's new width, keeping the same line at the top. */
static void rewrap(struct view *view)
{
	const struct page_line *top = page_row(view->page, view->page_top)->line;

	page_wrap(view->page, diff_columns(view));
	for (view->page_top = 0; page_row(view->page, view->page_top)->line != top;)
		view->page_top++;
	view->found = -1;
}

void view_reload_page(struct view *view)
{
	g_clear_pointer(&view->page, page_free);
	view->page = page_new(view->entries->listing, view_entry(view));
	page_wrap(view->page, diff_columns(view));
	view->found = -1;
}

void view_layout(struct view *view)
{
	int rows = view_panes(view).rows, margin = MIN(TREE_MARGIN, (rows - 1) / 2);

	if (!view->page || view->page->entry != view_entry(view)) {
		view_reload_page(view);
		view->block = view->page_top = 0;
	} else if (view->page->columns != diff_columns(view)) {
		rewrap(view);
	}
	view->tree_top =
		CLAMP(view->tree_top, view->cursor + margin - rows + 1, view->cursor - margin);
	view->tree_top = MAX(MIN(view->tree_top, (int)view->tree->len - rows), 0);
	view->page_top = MAX(MIN(view->page_top, (int)view->page->rows->len - rows), 0);

	/* A key must never mark what is out of sight. */
	while (page_block(view->page, view->block)->end <= view->page_top)
		view->block++;
	while (page_block(view->page, view->block)->first >= view->page_top + rows)
		view->block--;
}

void view_select(struct view *view, struct entry *entry)
{
	for (struct entry *above = entry->parent; above; above = above->parent)
		above->is_open = true;
	list_tree(view, entry);
	view_layout(view);
}

void view_set_open(struct view *view, struct entry *entry, bool is_open)
{
	entry->is_open = is_open;
	list_tree(view, view_entry(view));
}

void view_move_cursor(struct view *view, int count)
{
	view->cursor = CLAMP(view->cursor + count, 0, (int)view->tree->len - 1);
}

void view_scroll_diff(struct view *view, int count)
{
	int before = view->page_top;

	view->page_top += count;
	view_layout(view);
	if (view->page_top - before != count && view->in_diff)
		view->block = count < 0 ? 0 : (int)view->page->blocks->len - 1;
}

/* Makes a block current, and scrolls to show as much of it as fits, from its start. */
static void show_block(struct view *view, int index)
{
	const struct block *block = page_block(view->page, index);

	view->block = index;
	view->page_top = MIN(MAX(view->page_top, block->end - view_panes(view).rows), block->first);
}

static struct entry *next_file(const struct view *view, struct entry *file, int step)
{
	const struct entries *entries = view->entries;

	while (file != (step > 0 ? entries->end - 1 : entries->first))
		if ((file += step)->change)
			return file;
	return NULL;
}

bool view_step_block(struct view *view, int step)
{
	int index = view->block + step;

	if (index < 0 || index == (int)view->page->blocks->len) {
		struct entry *file =
			next_file(view, page_block(view->page, view->block)->file, step);

		if (!file)
			return false;
		view_select(view, file);
		index = step > 0 ? 0 : (int)view->page->blocks->len - 1;
	}
	show_block(view, index);
	return true;
}

void view_read_on(struct view *view, int step)
{
	const struct block *block = page_block(view->page, view->block);
	int rows = view_panes(view).rows;

	if (step > 0 ? block->end > view->page_top + rows : block->first < view->page_top)
		view->page_top += step;
	else
		view_step_block(view, step);
}

static bool has_match(const struct view *view, struct entry *file)
{
	if (view->in_names) {
		g_autofree char *name = style_change(view->entries->listing->ws, file->change);
		const struct page_row row = { &(struct page_line){ .text = name }, 0,
					      strlen(name) };

		return page_row_find(&row, view->query, 0) < row.length;
	}

	struct page *page = page_new(view->entries->listing, file);
	page_wrap(page, G_MAXINT);
	bool has = page_find(page, view->query, 0, 1) >= 0;
	page_free(page);
	return has;
}

/* Scrolls to the next match on the page. Returns false if there is none. */
static bool show_match(struct view *view, int from, int step)
{
	int row = page_find(view->page, view->query, from, step), rows = view_panes(view).rows;

	if (row < 0)
		return false;
	view->found = row;
	view->block = page_row(view->page, row)->line->block;
	if (row < view->page_top || row >= view->page_top + rows)
		view->page_top = row - rows / 3;
	return true;
}

/* Finds the next file with a match. It wraps around, and tries the cursor's entry last. */
static struct entry *find_file(struct view *view, int step)
{
	struct entry *first = view->entries->first;
	ptrdiff_t count = view->entries->end - first, start = view_entry(view) - first;

	for (ptrdiff_t i = 1; i <= count; i++) {
		struct entry *entry = first + (start + count + i * step) % count;

		if (i % 256 == 0 && terminal_interrupted()) {
			view_notify(view, "Search stopped.");
			return NULL;
		}
		if (entry->change && has_match(view, entry))
			return entry;
	}
	view_notify(view, "Not found: %s", view->query);
	return NULL;
}

void view_search(struct view *view, int step)
{
	int from = view->found < 0 ? view->page_top : view->found + step;

	if (!view->in_names && view_entry(view)->change && show_match(view, from, step))
		return;

	g_clear_pointer(&view->page, page_free);
	struct entry *file = find_file(view, step);

	if (file) {
		view_select(view, file);
		show_match(view, step > 0 || view->in_names ? 0 : (int)view->page->rows->len - 1,
			   step);
		return;
	}
	view_reload_page(view);
}
