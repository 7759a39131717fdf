#pragma once

#include "page.h"

/* The state of the review screen: a tree pane, a diff pane, and the position in each. */

struct view {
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

struct view *view_new(struct entries *entries, bool takes_flagged);
void view_free(struct view *view);
DEFINE_SCOPED(view, view_free)

void view_notify(struct view *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The size of the panes. A hidden tree has 0 columns, and a hidden diff starts at COLS. */
struct panes {
	int rows, tree_columns, diff_x;
};
struct panes view_panes(const struct view *view);

/* Loads and wraps the cursor's page, and corrects the scrolling, after a move or a resize. */
void view_layout(struct view *view);

/* The entry at the cursor. */
struct entry *view_entry(const struct view *view);

/* Puts the cursor on an entry, and opens its ancestors. */
void view_select(struct view *view, struct entry *entry);
void view_reload_page(struct view *view);
void view_set_open(struct view *view, struct entry *entry, bool is_open);

/* These take a count that is negative for going up. */
void view_move_cursor(struct view *view, int count);
void view_scroll_diff(struct view *view, int count);

/* Goes to the next (step 1) or previous (-1) block, in any file. False if there is none. */
bool view_step_block(struct view *view, int step);

/* Scrolls by a row if the block continues off the screen, else goes to the next block. */
void view_read_on(struct view *view, int step);

/* Goes to the next or previous match of the query, in any file. */
void view_search(struct view *view, int step);

/* Draws the whole screen (draw.c). context is a struct view. */
void draw_view(void *context);

/* Draws and handles keys (keys.c) until the user confirms the marks (true) or quits (false). */
bool browse(struct view *view);
