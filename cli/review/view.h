#pragma once

#include "page.h"

/* Where the user is in a review, and how they get around. */

struct view {
	struct entries *entries;
	bool takes_flagged; /* a directory's mark applies its autorun and secret files too */

	GPtrArray *tree; /* the entries that no closed one hides */
	int cursor, tree_top;

	struct page *page; /* of the entry at the cursor */
	int block, page_top;
	bool in_diff, is_zoomed;

	char *query; /* of the latest search, or NULL */
	bool in_names;
	int found; /* the row of the page that it found, or -1 */

	char *notice; /* shown until the next key */
};

struct view *view_new(struct entries *entries, bool takes_flagged);
void view_free(struct view *view);
DEFINE_SCOPED(view, view_free)

void view_notify(struct view *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The size of the panes. One that is not shown has no columns. */
struct panes {
	int rows, tree_columns, diff_x;
};
struct panes view_panes(const struct view *view);

/* Fits page and scrolling to the screen. Call it after a change of either. */
void view_settle(struct view *view);

struct entry *view_entry(const struct view *view);

/* Puts the cursor on an entry, and opens those above it. */
void view_select(struct view *view, struct entry *entry);
void view_reload_page(struct view *view);
void view_set_open(struct view *view, struct entry *entry, bool is_open);

/* These take a count that is negative for going up. */
void view_move_cursor(struct view *view, int count);
void view_scroll_diff(struct view *view, int count);

/* Goes to the next or previous block, in another file if need be. Returns whether there is one. */
bool view_step_block(struct view *view, int step);

/* Scrolls while the block goes on past the screen, then steps. */
void view_read_on(struct view *view, int step);

/* Goes to the next or previous match of the query, in any file. */
void view_search(struct view *view, int step);

/* Draws the whole screen of a review; context is a struct view. */
void draw_view(void *context);

/* Shows the review and obeys keys. Returns true to confirm the marks, and false to quit. */
bool browse(struct view *view);
