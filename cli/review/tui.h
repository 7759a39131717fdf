#pragma once

#include "entries.h"
#include "terminal.h"

/* A page is the content of the diff pane: the patch of one entry, wrapped to the pane's width. */

#define WHOLE_FILE (-1)

/* Starts each line on which a mark such as [a] is drawn. */
#define MARK_ROOM "    "

/* The part of a page that takes one mark: a hunk, or a file that has no hunks to choose from. */
struct block {
	struct entry *file;
	int hunk;       /* or WHOLE_FILE */
	int first, end; /* its rows; a file's heading belongs to its first block */
};

struct page_line {
	char *text;    /* escaped, with tabs expanded */
	GArray *words; /* struct diff_words: the changed ones in text; or NULL */
	enum colour colour;
	int block;
	enum {
		SHOWS_NO_MARK,
		SHOWS_FILE_MARK,
		SHOWS_HUNK_MARK
	} shows;
};

/* A row of the screen. Long lines wrap, so that no change can hide past the edge. */
struct page_row {
	const struct page_line *line;
	size_t start, length;
};

struct page {
	struct entry *entry;
	GArray *blocks, *lines, *rows;
	int columns;
};

/* A directory's page shows only its first files. An entry must be on at most one page. */
struct page *page_new(const struct ws_listing *listing, struct entry *entry);
void page_free(struct page *page);

/* Breaks the lines into rows of that width. */
void page_wrap(struct page *page, int columns);

struct block *page_block(const struct page *page, int index);
struct page_row *page_row(const struct page *page, int index);

/* The offset of the first match of query in row at or after from; else the row's length. */
size_t page_row_find(const struct page_row *row, const char *query, size_t from);

/* Searches from row in the direction of step. Returns the first row with a match, or -1. */
int page_find(const struct page *page, const char *query, int row, int step);

/* The state of the review screen: a tree pane, a diff pane, and the position in each. */

struct tui {
	struct entries *entries;
	bool takes_flagged; /* a directory's mark applies its autorun and secret files too */

	GPtrArray *tree; /* the entries that are not inside a closed directory */
	int cursor, tree_top;

	struct page *page;   /* of the entry at the cursor */
	int block, page_top; /* the current block, and the first visible row */
	bool in_diff, is_zoomed;

	char *query;   /* of the latest search, or NULL */
	bool in_names; /* the query is for file names, not diffs */
	int found;     /* the page's row with the current match, or -1 */

	char *notice; /* shown until the next key */
};

struct tui *tui_new(struct entries *entries, bool takes_flagged);
void tui_free(struct tui *tui);
DEFINE_SCOPED(tui, tui_free)

void tui_notify(struct tui *tui, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The size of the panes. A hidden tree has 0 columns, and a hidden diff starts at COLS. */
struct panes {
	int rows, tree_columns, diff_x;
};
struct panes tui_panes(const struct tui *tui);

/* Loads and wraps the cursor's page, and corrects the scrolling, after a move or a resize. */
void tui_layout(struct tui *tui);

/* The entry at the cursor. */
struct entry *tui_entry(const struct tui *tui);

/* Puts the cursor on an entry, and opens its ancestors. */
void tui_select(struct tui *tui, struct entry *entry);
void tui_reload_page(struct tui *tui);
void tui_set_open(struct tui *tui, struct entry *entry, bool is_open);

/* These take a count that is negative for going up. */
void tui_move_cursor(struct tui *tui, int count);
void tui_scroll_diff(struct tui *tui, int count);

/* Goes to the next (step 1) or previous (-1) block, in any file. False if there is none. */
bool tui_step_block(struct tui *tui, int step);

/* Scrolls by a row if the block continues off the screen, else goes to the next block. */
void tui_read_on(struct tui *tui, int step);

/* Goes to the next or previous match of the query, in any file. */
void tui_search(struct tui *tui, int step);

/* Draws the whole screen (draw.c). context is a struct tui. */
void draw_tui(void *context);

/* Draws and handles keys (keys.c) until the user confirms the marks (true) or quits (false). */
bool browse(struct tui *tui);
