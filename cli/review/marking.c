#include "marking.h"

#include "../output.h"

#include "base/path.h"

/* As with apply, what is flagged or belongs to git must be chosen by itself. */
static bool needs_own_mark(const struct view *view, const struct change *change)
{
	return ((change->flags & FLAGS_GUARDED) && !view->takes_flagged) ||
	       change_is_in_git_dir(change);
}

/* Returns whether the file took the mark. */
static bool mark_in_group(const struct view *view, struct entry *file, enum mark mark,
			  void (*set)(struct entry *file, enum mark mark))
{
	if (mark == MARK_APPLY && file->mark != mark &&
	    (needs_own_mark(view, file->change) || !change_is_applicable(file->change)))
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

	if (entry->change && mark == MARK_APPLY && !change_is_applicable(entry->change)) {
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

bool mark_here(struct view *view, enum mark mark)
{
	const struct block *block = page_block(view->page, view->block);

	if (!view->in_diff || block->hunk == WHOLE_FILE)
		return mark_entry(view, view->in_diff ? block->file : view_entry(view), mark);
	block->file->is_in_group = false;
	entry_set_hunk_mark(block->file, block->hunk, mark);
	return true;
}

enum mark mark_at_cursor(const struct view *view)
{
	const struct block *block = page_block(view->page, view->block);

	if (!view->in_diff || block->hunk == WHOLE_FILE)
		return entry_mark(view->in_diff ? block->file : view_entry(view));
	return entry_hunk_mark(block->file, block->hunk);
}

void mark_rest(struct view *view, enum mark mark)
{
	const struct ws_workspace *ws = view->entries->listing->changes->ws;
	guint held = 0;

	for (struct entry *file = view->entries->first; file < view->entries->end; file++) {
		if (!file->change ||
		    (mark == MARK_APPLY && !path_within(file->change->path, ws->project)))
			continue;
		if (mark == MARK_NONE)
			entry_set_mark(file, mark);
		else if (entry_has_mark(file, MARK_NONE))
			held += !mark_in_group(view, file, mark, entry_mark_undecided);
	}
	tell_held(view, held);
}

void split_hunk(struct view *view)
{
	const struct block *block = page_block(view->page, view->block);
	guint count = block->hunk == WHOLE_FILE ? 1 : hunks_split(block->file->hunks, block->hunk);

	if (count == 1) {
		view_notify(view, "This cannot be split.");
		return;
	}
	block->file->is_split = view->in_diff = true;
	view_reload_page(view);
	view_notify(view, "Split into %u hunks.", count);
}
