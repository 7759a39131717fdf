/* What each key does on the review screen. */

#include "tui.h"

#include "base/path.h"
#include "base/text.h"

#include <signal.h>

#define FAR (G_MAXINT / 2) /* more rows than any pane has */

/* Whether a directory's mark skips the change. As with apply, it must be chosen by itself. */
static bool needs_own_mark(const struct tui *tui, const struct change *change)
{
	return ((change->flags & FLAGS_GUARDED) && !tui->takes_flagged) ||
	       change_is_in_git_dir(change);
}

/* Marks a file as one of several, through set. Returns false if the file cannot take the mark. */
static bool mark_in_group(const struct tui *tui, struct entry *file, enum mark mark,
			  void (*set)(struct entry *file, enum mark mark))
{
	if (mark == MARK_APPLY && file->mark != mark &&
	    (needs_own_mark(tui, file->change) || change_why_inapplicable(file->change)))
		return false;
	if (file->mark != mark)
		file->is_in_group = true;
	set(file, mark);
	return true;
}

static void tell_held(struct tui *tui, guint held)
{
	if (held)
		tui_notify(tui, "Held back %u flagged file%s: mark each by itself to apply it.",
			   held, plural(held));
}

static bool mark_entry(struct tui *tui, struct entry *entry, enum mark mark)
{
	guint held = 0;

	if (entry->change && mark == MARK_APPLY && change_why_inapplicable(entry->change)) {
		tui_notify(tui, "This is never applied: it is %s.",
			   change_why_inapplicable(entry->change));
		return false;
	}
	entry->is_in_group = false;
	if (entry->change)
		entry_set_mark(entry, mark);
	for (struct entry *file = entry + 1; file < entry->end; file++)
		held += file->change && !mark_in_group(tui, file, mark, entry_set_mark);
	tell_held(tui, held);
	return !held;
}

/* Marks the hunk, file or directory at the cursor. Returns whether all of it took the mark. */
static bool mark_here(struct tui *tui, enum mark mark)
{
	const struct block *block = page_block(tui->page, tui->block);

	if (!tui->in_diff || block->hunk == WHOLE_FILE)
		return mark_entry(tui, tui->in_diff ? block->file : tui_entry(tui), mark);
	block->file->is_in_group = false;
	entry_set_hunk_mark(block->file, block->hunk, mark);
	return true;
}

static enum mark mark_at_cursor(const struct tui *tui)
{
	const struct block *block = page_block(tui->page, tui->block);

	if (!tui->in_diff || block->hunk == WHOLE_FILE)
		return entry_mark(tui->in_diff ? block->file : tui_entry(tui));
	return entry_hunk_mark(block->file, block->hunk);
}

/* MARK_NONE clears all marks. The others go to what is unmarked, MARK_APPLY only in the project. */
static void mark_all(struct tui *tui, int mark)
{
	const char *project = ws_info(tui->entries->listing->ws).project;
	guint held = 0;

	for (struct entry *file = tui->entries->first; file < tui->entries->end; file++) {
		if (!file->change ||
		    (mark == MARK_APPLY && !path_within(file->change->path, project)))
			continue;
		if (mark == MARK_NONE)
			entry_set_mark(file, mark);
		else if (entry_has_mark(file, MARK_NONE))
			held += !mark_in_group(tui, file, mark, entry_mark_undecided);
	}
	tell_held(tui, held);
}

static void split(struct tui *tui, int unused G_GNUC_UNUSED)
{
	const struct block *block = page_block(tui->page, tui->block);
	guint count = block->hunk == WHOLE_FILE ? 1 : entry_split_hunk(block->file, block->hunk);

	if (count == 1) {
		tui_notify(tui, "This cannot be split.");
		return;
	}
	tui->in_diff = true;
	tui_reload_page(tui);
	tui_notify(tui, "Split into %u hunks.", count);
}

static struct background background_of(struct tui *tui)
{
	return (struct background){ .draw = draw_tui, .context = tui };
}

static void go_line(struct tui *tui, int step)
{
	if (tui->in_diff)
		tui_read_on(tui, step);
	else
		tui_move_cursor(tui, step);
}

static void go_far(struct tui *tui, int count)
{
	if (tui->in_diff)
		tui_scroll_diff(tui, count);
	else
		tui_move_cursor(tui, count);
}

static void go_half_pages(struct tui *tui, int count)
{
	go_far(tui, count * MAX(tui_panes(tui).rows / 2, 1));
}

static void scroll_diff(struct tui *tui, int step)
{
	tui_scroll_diff(tui, step * MAX(tui_panes(tui).rows / 2, 1));
}

static void go_hunk(struct tui *tui, int step)
{
	if (tui->in_diff)
		tui_step_block(tui, step);
	tui->in_diff = true;
}

/* Enters a file's diff, or opens a directory. An open one closes if toggles, else is entered. */
static void go_in(struct tui *tui, int toggles)
{
	struct entry *entry = tui_entry(tui);

	if (entry->change || tui->in_diff)
		tui->in_diff = true;
	else if (toggles || !entry->is_open)
		tui_set_open(tui, entry, !entry->is_open);
	else
		tui_move_cursor(tui, 1);
}

static void go_out(struct tui *tui, int unused G_GNUC_UNUSED)
{
	struct entry *entry = tui_entry(tui);

	if (tui->in_diff)
		tui->in_diff = false;
	else if (entry->is_open)
		tui_set_open(tui, entry, false);
	else if (entry->parent)
		tui_select(tui, entry->parent);
}

static void back_out(struct tui *tui, int unused G_GNUC_UNUSED)
{
	if (!tui->in_diff)
		g_clear_pointer(&tui->query, g_free);
	tui->in_diff = false;
}

static void switch_pane(struct tui *tui, int unused G_GNUC_UNUSED)
{
	tui->in_diff = !tui->in_diff;
}

static void zoom(struct tui *tui, int unused G_GNUC_UNUSED)
{
	tui->is_zoomed = !tui->is_zoomed;
}

static void mark_and_go_on(struct tui *tui, int mark)
{
	struct entry *next = tui_entry(tui)->end;

	if (!mark_here(tui, mark))
		return;
	if (tui->in_diff && !tui_step_block(tui, 1))
		tui_notify(tui, "That was the last hunk. Press c to confirm.");
	if (!tui->in_diff && next < tui->entries->end)
		tui_select(tui, next);
	/* Skip a heading, so that one more key press does not mark its whole section. */
	if (!tui->in_diff && !tui_entry(tui)->depth && tui_entry(tui) == next && next->is_open)
		tui_move_cursor(tui, 1);
}

static void toggle(struct tui *tui, int mark)
{
	mark_here(tui, mark_at_cursor(tui) == (enum mark)mark ? MARK_NONE : mark);
}

static void search_again(struct tui *tui, int step)
{
	if (!tui->query) {
		tui_notify(tui, "Press / to search.");
		return;
	}
	tui_notify(tui, "Searching; Esc stops that.");
	draw_tui(tui);
	refresh();
	g_clear_pointer(&tui->notice, g_free);
	tui_search(tui, step);
}

static void search(struct tui *tui, int in_names)
{
	g_autoptr(GString) query = g_string_new(NULL);

	if (!dialog_edit(background_of(tui), in_names ? "Find file: " : "Search: ", query))
		return;
	if (query->len) {
		g_free(tui->query);
		tui->query = text_safe(query->str);
		tui->found = -1;
	}
	tui->in_names = in_names;
	search_again(tui, 1);
}

static void suspend(struct tui *tui G_GNUC_UNUSED, int unused G_GNUC_UNUSED)
{
	kill(0, SIGTSTP);
}

static void repaint(struct tui *tui G_GNUC_UNUSED, int unused G_GNUC_UNUSED)
{
	clearok(stdscr, true);
}

static void show_keys(struct tui *tui, int unused);

/* A binding without names and help is covered by the help of an earlier one, or is unlisted. */
static const struct binding {
	int keys[2];
	void (*act)(struct tui *tui, int argument);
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

static void show_keys(struct tui *tui G_GNUC_UNUSED, int unused G_GNUC_UNUSED)
{
	static const char format[] = "%-18s %s";
	scoped(popup) popup = popup_new("Keys");

	popup_add(popup, COLOUR_DIM,
		  "Marks go to hunks, files and directories. They do nothing until you confirm.");
	popup_add(popup, COLOUR_PLAIN, "%s", "");
	for (size_t i = 0; i < G_N_ELEMENTS(bindings); i++)
		if (bindings[i].help)
			popup_add(popup, COLOUR_PLAIN, format, bindings[i].names, bindings[i].help);
	popup_add(popup, COLOUR_PLAIN, format, "c",
		  "confirm: write the message, then apply and discard");
	popup_add(popup, COLOUR_PLAIN, format, "q", "quit, and keep the marks for the next review");
	dialog_ask(popup_background(popup), "Esc goes back.", "? \n");
}

static bool has_marks(const struct tui *tui)
{
	return entries_count(tui->entries, MARK_APPLY) || entries_count(tui->entries, MARK_DISCARD);
}

bool browse(struct tui *tui)
{
	for (;;) {
		draw_tui(tui);

		int key = terminal_key();
		g_clear_pointer(&tui->notice, g_free);
		if (key == 'q' || key == CONTROL('c') || key == HANG_UP)
			return false;
		if (key == 'c' && has_marks(tui))
			return true;
		if (key == 'c')
			tui_notify(
				tui,
				"Nothing is marked: a applies, d discards, A takes the project.");
		for (size_t i = 0; key && i < G_N_ELEMENTS(bindings); i++)
			if (key == bindings[i].keys[0] || key == bindings[i].keys[1])
				bindings[i].act(tui, bindings[i].argument);
	}
}
