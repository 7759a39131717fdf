/* What each key does on the review screen. */

#include "../output.h"
#include "terminal.h"
#include "tui.h"

#include "base/path.h"
#include "base/text.h"

#include <signal.h>

#define FAR (G_MAXINT / 2) /* more rows than any pane has */

/* Whether a directory's mark skips the change. As with apply, it must be chosen by itself. */
static bool needs_own_mark(const struct view *view, const struct change *change)
{
	return ((change->flags & FLAGS_GUARDED) && !view->takes_flagged) ||
	       change_is_in_git_dir(change);
}

/* Marks a file as one of several, through set. Returns false if the file cannot take the mark. */
static bool mark_in_group(const struct view *view, struct entry *file, enum mark mark,
			  void (*set)(struct entry *file, enum mark mark))
{
	if (mark == MARK_APPLY && file->mark != mark &&
	    (needs_own_mark(view, file->change) || change_why_inapplicable(file->change)))
		return false;
	if (file->mark != mark)
		file->is_in_group = true;
	set(file, mark);
	return true;
}

static void tell_held(struct view *view, guint held)
{
	if (held)
		view_notify(view, "Held back %u flagged file%s: mark each by itself to apply it.",
			    held, plural(held));
}

static bool mark_entry(struct view *view, struct entry *entry, enum mark mark)
{
	guint held = 0;

	if (entry->change && mark == MARK_APPLY && change_why_inapplicable(entry->change)) {
		view_notify(view, "This is never applied: it is %s.",
			    change_why_inapplicable(entry->change));
		return false;
	}
	entry->is_in_group = false;
	if (entry->change)
		entry_set_mark(entry, mark);
	for (struct entry *file = entry + 1; file < entry->end; file++)
		held += file->change && !mark_in_group(view, file, mark, entry_set_mark);
	tell_held(view, held);
	return !held;
}

/* Marks the hunk, file or directory at the cursor. Returns whether all of it took the mark. */
static bool mark_here(struct view *view, enum mark mark)
{
	const struct block *block = page_block(view->page, view->block);

	if (!view->in_diff || block->hunk == WHOLE_FILE)
		return mark_entry(view, view->in_diff ? block->file : view_entry(view), mark);
	block->file->is_in_group = false;
	entry_set_hunk_mark(block->file, block->hunk, mark);
	return true;
}

static enum mark mark_at_cursor(const struct view *view)
{
	const struct block *block = page_block(view->page, view->block);

	if (!view->in_diff || block->hunk == WHOLE_FILE)
		return entry_mark(view->in_diff ? block->file : view_entry(view));
	return entry_hunk_mark(block->file, block->hunk);
}

/* MARK_NONE clears all marks. The others go to what is unmarked, MARK_APPLY only in the project. */
static void mark_all(struct view *view, int mark)
{
	const char *project = ws_info(view->entries->listing->ws).project;
	guint held = 0;

	for (struct entry *file = view->entries->first; file < view->entries->end; file++) {
		if (!file->change ||
		    (mark == MARK_APPLY && !path_within(file->change->path, project)))
			continue;
		if (mark == MARK_NONE)
			entry_set_mark(file, mark);
		else if (entry_has_mark(file, MARK_NONE))
			held += !mark_in_group(view, file, mark, entry_mark_undecided);
	}
	tell_held(view, held);
}

static void split(struct view *view, int unused G_GNUC_UNUSED)
{
	const struct block *block = page_block(view->page, view->block);
	guint count = block->hunk == WHOLE_FILE ? 1 : entry_split_hunk(block->file, block->hunk);

	if (count == 1) {
		view_notify(view, "This cannot be split.");
		return;
	}
	view->in_diff = true;
	view_reload_page(view);
	view_notify(view, "Split into %u hunks.", count);
}

static struct backdrop backdrop_of(struct view *view)
{
	return (struct backdrop){ .draw = draw_view, .context = view };
}

static void go_line(struct view *view, int step)
{
	if (view->in_diff)
		view_read_on(view, step);
	else
		view_move_cursor(view, step);
}

static void go_far(struct view *view, int count)
{
	if (view->in_diff)
		view_scroll_diff(view, count);
	else
		view_move_cursor(view, count);
}

static void go_half_pages(struct view *view, int count)
{
	go_far(view, count * MAX(view_panes(view).rows / 2, 1));
}

static void scroll_diff(struct view *view, int step)
{
	view_scroll_diff(view, step * MAX(view_panes(view).rows / 2, 1));
}

static void go_hunk(struct view *view, int step)
{
	if (view->in_diff)
		view_step_block(view, step);
	view->in_diff = true;
}

/* Enters a file's diff, or opens a directory. An open one closes if toggles, else is entered. */
static void go_in(struct view *view, int toggles)
{
	struct entry *entry = view_entry(view);

	if (entry->change || view->in_diff)
		view->in_diff = true;
	else if (toggles || !entry->is_open)
		view_set_open(view, entry, !entry->is_open);
	else
		view_move_cursor(view, 1);
}

static void go_out(struct view *view, int unused G_GNUC_UNUSED)
{
	struct entry *entry = view_entry(view);

	if (view->in_diff)
		view->in_diff = false;
	else if (entry->is_open)
		view_set_open(view, entry, false);
	else if (entry->parent)
		view_select(view, entry->parent);
}

static void back_out(struct view *view, int unused G_GNUC_UNUSED)
{
	if (!view->in_diff)
		g_clear_pointer(&view->query, g_free);
	view->in_diff = false;
}

static void switch_pane(struct view *view, int unused G_GNUC_UNUSED)
{
	view->in_diff = !view->in_diff;
}

static void zoom(struct view *view, int unused G_GNUC_UNUSED)
{
	view->is_zoomed = !view->is_zoomed;
}

static void mark_and_go_on(struct view *view, int mark)
{
	struct entry *next = view_entry(view)->end;

	if (!mark_here(view, mark))
		return;
	if (view->in_diff && !view_step_block(view, 1))
		view_notify(view, "That was the last hunk. Press c to confirm.");
	if (!view->in_diff && next < view->entries->end)
		view_select(view, next);
	/* Skip a heading, so that one more key press does not mark its whole section. */
	if (!view->in_diff && !view_entry(view)->depth && view_entry(view) == next && next->is_open)
		view_move_cursor(view, 1);
}

static void toggle(struct view *view, int mark)
{
	mark_here(view, mark_at_cursor(view) == (enum mark)mark ? MARK_NONE : mark);
}

static void search_again(struct view *view, int step)
{
	if (!view->query) {
		view_notify(view, "Press / to search.");
		return;
	}
	view_notify(view, "Searching; Esc stops that.");
	draw_view(view);
	refresh();
	g_clear_pointer(&view->notice, g_free);
	view_search(view, step);
}

static void search(struct view *view, int in_names)
{
	g_autoptr(GString) query = g_string_new(NULL);

	if (!dialog_edit(backdrop_of(view), in_names ? "Find file: " : "Search: ", query))
		return;
	if (query->len) {
		g_free(view->query);
		view->query = text_safe(query->str);
		view->found = -1;
	}
	view->in_names = in_names;
	search_again(view, 1);
}

static void suspend(struct view *view G_GNUC_UNUSED, int unused G_GNUC_UNUSED)
{
	kill(0, SIGTSTP);
}

static void repaint(struct view *view G_GNUC_UNUSED, int unused G_GNUC_UNUSED)
{
	clearok(stdscr, true);
}

static void show_keys(struct view *view, int unused);

/* A binding without names and help is covered by the help of an earlier one, or is unlisted. */
static const struct binding {
	int keys[2];
	void (*act)(struct view *view, int argument);
	int argument;
	const char *names, *help;
} bindings[] = {
	{ { 'a' },
	  mark_and_go_on,
	  MARK_APPLY,
	  "a d u",
	  "mark to apply, to discard, or unmark; then go on" },
	{ { 'd' }, mark_and_go_on, .argument = MARK_DISCARD },
	{ { 'u' }, mark_and_go_on, .argument = MARK_NONE },
	{ { ' ' }, toggle, MARK_APPLY, "Space", "mark to apply, or unmark" },
	{ { 'A' },
	  mark_all,
	  MARK_APPLY,
	  "A",
	  "mark to apply all that is undecided in the project" },
	{ { 'D' }, mark_all, MARK_DISCARD, "D", "mark to discard all that is undecided" },
	{ { 'U' }, mark_all, MARK_NONE, "U", "unmark all" },
	{ { 's' }, split, 0, "s", "split the hunk" },
	{ { 'j', SPECIAL(KEY_DOWN) },
	  go_line,
	  1,
	  "j k  Down Up",
	  "move in the tree, or read on in the diff" },
	{ { 'k', SPECIAL(KEY_UP) }, go_line, .argument = -1 },
	{ { SPECIAL(KEY_NPAGE), CONTROL('f') },
	  go_half_pages,
	  2,
	  "PgDn PgUp  ^D ^U",
	  "move by a page, or by half of one" },
	{ { SPECIAL(KEY_PPAGE), CONTROL('b') }, go_half_pages, .argument = -2 },
	{ { CONTROL('d') }, go_half_pages, .argument = 1 },
	{ { CONTROL('u') }, go_half_pages, .argument = -1 },
	{ { 'g', SPECIAL(KEY_HOME) },
	  go_far,
	  -FAR,
	  "g G  Home End",
	  "go to the start, or to the end" },
	{ { 'G', SPECIAL(KEY_END) }, go_far, .argument = FAR },
	{ { 'J' }, scroll_diff, 1, "J K", "scroll the diff, also from the tree" },
	{ { 'K' }, scroll_diff, .argument = -1 },
	{ { ']' }, go_hunk, 1, "] [", "go to the next hunk, or to the previous one" },
	{ { '[' }, go_hunk, .argument = -1 },
	{ { '\n' }, go_in, true, "Enter  l  Right", "open a directory, or go to a file's hunks" },
	{ { 'l', SPECIAL(KEY_RIGHT) }, go_in, .argument = false },
	{ { 'h', SPECIAL(KEY_LEFT) },
	  go_out,
	  0,
	  "h  Left  Esc",
	  "close a directory, or go back to the tree" },
	{ { ESCAPE }, .act = back_out },
	{ { '\t', SPECIAL(KEY_BTAB) }, switch_pane, 0, "Tab", "switch between tree and diff" },
	{ { 'z' }, zoom, 0, "z", "give this pane the whole screen, or share it again" },
	{ { '/' }, search, false, "/  f", "search all diffs, or find a file by its name" },
	{ { 'f' }, search, .argument = true },
	{ { 'n' }, search_again, 1, "n N", "go to the next match, or to the previous one" },
	{ { 'N' }, search_again, .argument = -1 },
	{ { '?', SPECIAL(KEY_F(1)) }, .act = show_keys },
	{ { CONTROL('z') }, .act = suspend },
	{ { CONTROL('l') }, .act = repaint },
};

static void show_keys(struct view *view G_GNUC_UNUSED, int unused G_GNUC_UNUSED)
{
	static const char format[] = "%-18s %s";
	scoped(sheet) sheet = sheet_new("Keys");

	sheet_add(sheet, COLOUR_DIM,
		  "Marks go to hunks, files and directories. They do nothing until you confirm.");
	sheet_add(sheet, COLOUR_PLAIN, "%s", "");
	for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++)
		if (bindings[i].help)
			sheet_add(sheet, COLOUR_PLAIN, format, bindings[i].names, bindings[i].help);
	sheet_add(sheet, COLOUR_PLAIN, format, "c",
		  "confirm: write the message, then apply and discard");
	sheet_add(sheet, COLOUR_PLAIN, format, "q", "quit, and leave all as it is");
	dialog_ask(sheet_backdrop(sheet), "Esc goes back.", "? \n");
}

static bool has_marks(const struct view *view)
{
	return entries_count(view->entries, MARK_APPLY) ||
	       entries_count(view->entries, MARK_DISCARD);
}

static bool wants_to_quit(struct view *view, int key)
{
	if (key != 'q' && key != CONTROL('c'))
		return key == HANG_UP;
	return !has_marks(view) ||
	       dialog_ask(backdrop_of(view), "Quit and forget the marks? (y/n)", "y");
}

bool browse(struct view *view)
{
	for (;;) {
		draw_view(view);

		int key = terminal_key();
		g_clear_pointer(&view->notice, g_free);
		if (wants_to_quit(view, key))
			return false;
		if (key == 'c' && has_marks(view))
			return true;
		if (key == 'c')
			view_notify(
				view,
				"Nothing is marked: a applies, d discards, A takes the project.");
		for (size_t i = 0; key && i < G_N_ELEMENTS(bindings); i++)
			if (key == bindings[i].keys[0] || key == bindings[i].keys[1])
				bindings[i].act(view, bindings[i].argument);
	}
}
