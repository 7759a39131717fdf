#include "entries.h"

#include "../status.h"

#include "base/path.h"
#include "base/text.h"
#include "changes/patch.h"

/* Directories start closed with more files than this; sooner if they came or went as a whole. */
#define OPEN_FILES_MAX 100
#define OPEN_ALIKE_MAX 12

struct leaf_name {
	char *label;
	size_t shared; /* with the label before it; see shared_length() */
	struct change *change;
};

static struct entry *add_entry(struct entries *entries, struct entry *parent, enum section section,
			       char *name)
{
	struct entry *entry = entries->end++;

	*entry = (struct entry){
		.name = name,
		.section = section,
		.depth = parent ? parent->depth + 1 : 0,
		.parent = parent,
		.end = entries->end,
	};
	return entry;
}

/* The length of the directories that two labels share, with the last slash. */
static size_t shared_length(const char *a, const char *b)
{
	size_t length = 0;

	for (size_t i = 0; a[i] && a[i] == b[i]; i++)
		if (a[i] == '/' && a[i + 1] && b[i + 1])
			length = i + 1;
	return length;
}

static bool starts_open(const struct leaf_name *leaves, guint count, enum section section)
{
	bool is_alike = section != SECTION_GUARDED && leaves->change->kind != CHANGE_MODIFIED;

	for (guint i = 1; i < count; i++)
		is_alike = is_alike && leaves[i].change->kind == leaves->change->kind;
	return count <= (is_alike ? OPEN_ALIKE_MAX : OPEN_FILES_MAX);
}

/* The first skip bytes of the sorted labels are said by parent. */
static void add_leaves(struct entries *entries, struct entry *parent, enum section section,
		       const struct leaf_name *leaves, guint count, size_t skip)
{
	for (guint i = 0, run; i < count; i += run) {
		const char *label = leaves[i].label;
		size_t length = strlen(label);

		for (run = 1; i + run < count && leaves[i + run].shared > skip; run++)
			length = MIN(length, leaves[i + run].shared);

		g_autofree char *name = g_strndup(label + skip, length - skip);
		struct entry *entry = add_entry(entries, parent, section, text_safe(name));

		entry->files = run;
		if (run == 1) {
			entry->change = leaves[i].change;
			continue;
		}
		entry->is_open = starts_open(leaves + i, run, section);
		add_leaves(entries, entry, section, leaves + i, run, length);
		entry->end = entries->end;
	}
}

static int compare_leaves(const void *a, const void *b)
{
	return path_compare(((const struct leaf_name *)a)->label,
			    ((const struct leaf_name *)b)->label);
}

static void add_section(struct entries *entries, struct entry *heading, enum section section,
			const GPtrArray *rows)
{
	g_autofree struct leaf_name *leaves = g_new0(struct leaf_name, rows->len);

	for (guint i = 0; i < rows->len; i++) {
		struct change *change = ((const struct row *)rows->pdata[i])->changes->pdata[0];
		g_autofree char *label = patch_label(entries->listing->changes->ws, change->path);

		leaves[i].label = g_strconcat(label, change_is_dir(change) ? "/" : "", NULL);
		leaves[i].change = change;
	}
	qsort(leaves, rows->len, sizeof(*leaves), compare_leaves);
	for (guint i = 1; i < rows->len; i++)
		leaves[i].shared = shared_length(leaves[i - 1].label, leaves[i].label);
	add_leaves(entries, heading, section, leaves, rows->len, 0);
	heading->files += rows->len;
	heading->end = entries->end;
	for (guint i = 0; i < rows->len; i++)
		g_free(leaves[i].label);
}

struct entries *entries_new(const struct ws_listing *listing)
{
	scoped(outline) outline = outline_new(listing, false);
	struct entries *entries = g_new(struct entries, 1);
	struct entry *heading = NULL;

	/* A directory holds two entries or more, so there are fewer of them than files. */
	entries->listing = listing;
	entries->first = entries->end =
		g_new(struct entry, 2 * listing->shown->len + SECTION_COUNT);
	for (int i = 0; i < SECTION_COUNT; i++) {
		if (!outline->sections[i]->len)
			continue;
		if (!heading || section_headings[i]) {
			const char *name = section_headings[i] ?: section_headings[SECTION_GUARDED];

			heading = add_entry(entries, NULL, i, g_strdup(name));
			heading->is_open = true;
		}
		add_section(entries, heading, i, outline->sections[i]);
	}
	return entries;
}

static void drop_hunks(struct entry *file)
{
	g_clear_pointer(&file->hunks, hunks_free);
	g_clear_pointer(&file->edit_marks, g_free);
}

void entries_free(struct entries *entries)
{
	for (struct entry *entry = entries->first; entry < entries->end; entry++) {
		g_free(entry->name);
		drop_hunks(entry);
	}
	g_free(entries->first);
	g_free(entries);
}

enum mark entry_mark(const struct entry *entry)
{
	enum mark mark = entry->end[-1].mark;

	for (const struct entry *file = entry; file < entry->end; file++)
		if (file->change && file->mark != mark)
			return MARK_MIXED;
	return mark;
}

void entry_set_mark(struct entry *file, enum mark mark)
{
	file->mark = mark;
	for (guint i = 0; file->hunks && i < file->hunks->edits->len; i++)
		file->edit_marks[i] = mark;
}

void entry_load(struct entry *file, const struct changes *changes)
{
	if (file->hunks || !S_ISREG(file->change->old->mode) || !S_ISREG(file->change->new->mode))
		return;
	file->hunks = compare_change(changes, file->change, false).hunks;
	if (!file->hunks)
		return;
	file->edit_marks = g_new(enum mark, file->hunks->edits->len);
	entry_set_mark(file, file->mark);
}

void entry_unload(struct entry *file)
{
	if (file->mark != MARK_MIXED && !file->is_split)
		drop_hunks(file);
}

static enum mark shared_mark(const enum mark *marks, guint count)
{
	for (guint i = 1; i < count; i++)
		if (marks[i] != marks[0])
			return MARK_MIXED;
	return marks[0];
}

void entry_mark_undecided(struct entry *file, enum mark mark)
{
	for (guint i = 0; file->hunks && i < file->hunks->edits->len; i++)
		file->edit_marks[i] = file->edit_marks[i] ?: mark;
	file->mark = file->hunks ? shared_mark(file->edit_marks, file->hunks->edits->len) : file->mark ?: mark;
}

enum mark entry_hunk_mark(const struct entry *file, guint index)
{
	struct hunk hunk = g_array_index(file->hunks->list, struct hunk, index);

	return shared_mark(file->edit_marks + hunk.first, hunk.count);
}

void entry_set_hunk_mark(struct entry *file, guint index, enum mark mark)
{
	struct hunk hunk = g_array_index(file->hunks->list, struct hunk, index);

	for (guint i = 0; i < hunk.count; i++)
		file->edit_marks[hunk.first + i] = mark;
	file->mark = shared_mark(file->edit_marks, file->hunks->edits->len);
}

bool entry_has_mark(const struct entry *file, enum mark mark)
{
	for (guint i = 0; file->mark == MARK_MIXED && i < file->hunks->edits->len; i++)
		if (file->edit_marks[i] == mark)
			return true;
	return file->change && file->mark == mark;
}

guint entries_count(const struct entries *entries, enum mark mark)
{
	guint count = 0;

	for (const struct entry *entry = entries->first; entry < entries->end; entry++)
		count += entry_has_mark(entry, mark);
	return count;
}

/* The file with the hunks to apply, or with all but those to discard. */
static GBytes *build_part(const struct entry *file, enum mark mark)
{
	for (guint i = 0; i < file->hunks->edits->len; i++)
		g_array_index(file->hunks->edits, struct edit, i).chosen =
			(file->edit_marks[i] == mark) == (mark == MARK_APPLY);
	return hunks_build(file->hunks);
}

GArray *entries_pick(const struct entries *entries, enum mark mark)
{
	GArray *picks = picks_new();

	for (const struct entry *file = entries->first; file < entries->end; file++) {
		struct pick pick = { .change = file->change, .is_in_group = file->is_in_group };

		if (!entry_has_mark(file, mark))
			continue;
		if (file->mark == MARK_MIXED)
			pick.part = build_part(file, mark);
		/* A moved file that only loses some hunks stays moved. */
		if (pick.part && mark == MARK_DISCARD && pick.change->moved_to)
			pick.change = pick.change->moved_to;
		picks_add(picks, pick);
	}
	picks_sort(picks);
	return picks;
}
