#include "confirm.h"

#include "dialog.h"

#include "changes/patch.h"

#define FOLD_MIN 4

static void add_file(struct sheet *sheet, const struct ws_workspace *ws, const struct entry *file,
		     enum mark mark)
{
	g_autofree char *name = style_change(ws, file->change);
	g_autofree char *warning = mark == MARK_APPLY ? patch_warning(file->change) : g_strdup("");

	sheet_add(sheet, COLOUR_PLAIN, "  %c %s%s", file->change->kind, name,
		  file->mark == MARK_MIXED ? " (some hunks)" : "");
	if (*warning)
		sheet_add(sheet, COLOUR_YELLOW, "    ! %s", warning);
}

/* A directory is one line if all in it has the mark, and none of that calls for a warning. */
static bool folds(const struct entry *entry, enum mark mark)
{
	if (!entry->depth || entry->files < FOLD_MIN || entry_mark(entry) != mark)
		return false;
	for (const struct entry *file = entry; mark == MARK_APPLY && file < entry->end; file++)
		if (file->change && (file->change->flags & FLAGS_DANGEROUS))
			return false;
	return true;
}

static void add_directory(struct sheet *sheet, const struct entry *entry)
{
	g_autoptr(GString) name = g_string_new(NULL);
	g_autofree char *files = style_count(entry->files, "file");

	for (const struct entry *part = entry; part->depth; part = part->parent)
		g_string_prepend(name, part->name);
	sheet_add(sheet, COLOUR_PLAIN, "    %s (%s)", name->str, files);
}

static void add_marked(struct sheet *sheet, const struct entries *entries, enum mark mark)
{
	guint total = entries_count(entries, mark);
	g_autofree char *count = style_count(total, "change");

	if (!total)
		return;
	sheet_add(sheet, mark == MARK_APPLY ? COLOUR_GREEN : COLOUR_RED,
		  "%s %s:", mark == MARK_APPLY ? "Apply" : "Discard", count);
	for (const struct entry *entry = entries->first; entry < entries->end;) {
		bool is_folded = folds(entry, mark);

		if (is_folded)
			add_directory(sheet, entry);
		else if (entry_has_mark(entry, mark))
			add_file(sheet, entries->listing->changes->ws, entry, mark);
		entry = is_folded ? entry->end : entry + 1;
	}
	sheet_add(sheet, COLOUR_PLAIN, "%s", "");
}

/* The user may have edited the real files since the review began. */
static bool has_conflicts(const struct entries *entries)
{
	g_autoptr(GPtrArray) taken = g_ptr_array_new();
	g_autoptr(GArray) picks = entries_pick(entries, MARK_APPLY);
	unsigned flags = 0;

	for (guint i = 0; i < picks->len; i++)
		g_ptr_array_add(taken, (void *)g_array_index(picks, struct pick, i).change);
	/* Whatever keeps it from judging also stops the apply, which then says so. */
	changes_judge(entries->listing->changes, taken, &(struct ws_error){ 0 });
	for (guint i = 0; i < taken->len; i++)
		flags |= ((const struct change *)taken->pdata[i])->flags;
	return flags & FLAG_CONFLICT;
}

static bool ask_favor(struct backdrop backdrop, enum merge_favor *favor)
{
	int key = dialog_ask(
		backdrop,
		"In conflicts: m keep mine, a take the agent's, b write both with markers", "mab");

	if (key == 'm')
		*favor = FAVOR_MINE;
	else if (key == 'a')
		*favor = FAVOR_AGENT;
	else
		*favor = FAVOR_MARKERS;
	return key;
}

bool confirm(const struct entries *entries, GString *message, struct commit_options *options)
{
	bool commits = entries_count(entries, MARK_APPLY) && !options->no_commit;
	bool needs_favor = !options->favor && !options->branch && has_conflicts(entries);
	g_autofree char *pending = style_count(entries_count(entries, MARK_NONE), "change");
	g_autofree char *title = g_strdup_printf("Confirm: %u to apply, %u to discard",
						 entries_count(entries, MARK_APPLY),
						 entries_count(entries, MARK_DISCARD));
	scoped(sheet) sheet = sheet_new(title);
	struct backdrop backdrop = sheet_backdrop(sheet);

	add_marked(sheet, entries, MARK_APPLY);
	add_marked(sheet, entries, MARK_DISCARD);
	if (entries_count(entries, MARK_NONE))
		sheet_add(sheet, COLOUR_DIM, "Leave %s pending.", pending);
	if (needs_favor && !ask_favor(backdrop, &options->favor))
		return false;
	if (commits && !dialog_edit(backdrop, "Message (empty: composed): ", message))
		return false;

	int key = commits ? dialog_ask(backdrop,
				       "Go ahead? (y/n, or e to finish the message in your editor)",
				       "ye")
			  : dialog_ask(backdrop, "Go ahead? (y/n)", "y");
	options->edit = key == 'e';
	options->message = message->str[strspn(message->str, " ")] ? message->str : NULL;
	return key;
}
