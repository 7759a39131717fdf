/*
 * Saves and restores the marks of a review. A file's are a text: one letter for the whole file, or
 * one for each of the smallest hunks into which it splits. IN_GROUP may come first.
 */

#include "entries.h"

#define IN_GROUP '*'

static const char letters[] = { [MARK_NONE] = 'u', [MARK_APPLY] = 'a', [MARK_DISCARD] = 'd', '\0' };

static enum mark mark_of(char letter)
{
	return (enum mark)(strchr(letters, letter) - letters);
}

static char *describe_marks(const struct entry *file)
{
	if (file->mark == MARK_NONE)
		return NULL;

	GString *text = g_string_new(NULL);
	if (file->is_in_group)
		g_string_append_c(text, IN_GROUP);
	if (file->mark != MARK_MIXED)
		g_string_append_c(text, letters[file->mark]);
	for (guint i = 0; file->mark == MARK_MIXED && i < hunks_count(file->hunks); i++)
		for (guint part = 0; part < hunks_parts(file->hunks, i); part++)
			g_string_append_c(text, letters[entry_hunk_mark(file, i)]);
	return g_string_free(text, false);
}

/* Splits each hunk whose parts differ in their marks. Does nothing unless text fits the hunks. */
static void restore_hunks(struct entry *file, const char *text)
{
	size_t parts = 0;

	for (guint i = 0; i < hunks_count(file->hunks); i++)
		parts += hunks_parts(file->hunks, i);
	if (parts != strlen(text))
		return;
	for (guint i = 0; i < hunks_count(file->hunks); text += hunks_parts(file->hunks, i++)) {
		/* All parts agree if each has the letter of the next. */
		if (memcmp(text, text + 1, hunks_parts(file->hunks, i) - 1) != 0)
			entry_split_hunk(file, i);
		entry_set_hunk_mark(file, i, mark_of(*text));
	}
}

static void restore_marks(struct entry *file, const struct changes *changes, const char *text)
{
	file->is_in_group = *text == IN_GROUP;
	text += file->is_in_group;
	if (!*text || text[strspn(text, letters)])
		return;
	if (!text[1]) {
		entry_set_mark(file, mark_of(*text));
		return;
	}
	entry_load(file, changes);
	if (file->hunks)
		restore_hunks(file, text);
}

guint entries_load_marks(struct entries *entries)
{
	guint count = 0;

	for (struct entry *file = entries->first; file < entries->end; file++) {
		g_autofree char *text =
			file->change ? ws_review_load_marks(entries->listing, file->change) : NULL;

		if (text)
			restore_marks(file, entries->listing->changes, text);
		count += file->mark != MARK_NONE;
	}
	return count;
}

int entries_save_marks(const struct entries *entries, bool is_past, struct ws_error *err)
{
	g_autoptr(GHashTable) marks = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (const struct entry *file = entries->first; file < entries->end; file++)
		if (file->change)
			g_hash_table_insert(marks, file->change, describe_marks(file));
	return ws_review_save_marks(entries->listing, marks, is_past, err);
}
