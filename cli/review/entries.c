#include "entries.h"
#include "../status.h"

#include "base/path.h"
#include "base/text.h"

#include <assert.h>

/* A directory with more files starts closed. The lower limit is for files of one kind of change. */
#define OPEN_FILES_MAX 100
#define OPEN_ALIKE_MAX 12

struct file_label {
	char *label;
	size_t shared; /* shared_dirs_length() with the label before it */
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

static bool starts_open(const struct file_label *labels, guint count, enum section section)
{
	bool is_alike = !section_is_guarded(section) && labels->change->kind != CHANGE_MODIFIED;

	for (guint i = 1; i < count; i++)
		is_alike = is_alike && labels[i].change->kind == labels->change->kind;
	return count <= (is_alike ? OPEN_ALIKE_MAX : OPEN_FILES_MAX);
}

/*
 * Adds entries below parent for the sorted labels, whose first skip bytes are its path. Labels that
 * share a further directory get an entry for it.
 */
static void add_files(struct entries *entries, struct entry *parent, enum section section,
		      const struct file_label *labels, guint count, size_t skip)
{
	for (guint i = 0, run; i < count; i += run) {
		const char *label = labels[i].label;
		size_t length = strlen(label);

		for (run = 1; i + run < count && labels[i + run].shared > skip; run++)
			length = MIN(length, labels[i + run].shared);

		g_autofree char *name = g_strndup(label + skip, length - skip);
		struct entry *entry = add_entry(entries, parent, section, text_safe(name));

		entry->files = run;
		if (run == 1) {
			entry->change = labels[i].change;
			continue;
		}
		entry->is_open = starts_open(labels + i, run, section);
		add_files(entries, entry, section, labels + i, run, length);
		entry->end = entries->end;
	}
}

static int compare_labels(const void *a, const void *b)
{
	return path_compare(((const struct file_label *)a)->label,
			    ((const struct file_label *)b)->label);
}

static void add_section(struct entries *entries, struct entry *heading, enum section section,
			const GPtrArray *rows)
{
	g_autofree struct file_label *labels = g_new0(struct file_label, rows->len);

	for (guint i = 0; i < rows->len; i++) {
		struct change *change = ((const struct row *)rows->pdata[i])->changes->pdata[0];
		g_autofree char *label = ws_path_label(entries->listing->ws, change->path);

		labels[i].label = g_strconcat(label, change_is_dir(change) ? "/" : "", NULL);
		labels[i].change = change;
	}
	qsort(labels, rows->len, sizeof(*labels), compare_labels);
	for (guint i = 1; i < rows->len; i++)
		labels[i].shared = shared_dirs_length(labels[i - 1].label, labels[i].label);
	add_files(entries, heading, section, labels, rows->len, 0);
	heading->files += rows->len;
	heading->end = entries->end;
	for (guint i = 0; i < rows->len; i++)
		g_free(labels[i].label);
}

struct entries *entries_new(const struct ws_listing *listing)
{
	scoped(outline) outline = outline_new(listing, false);
	struct entries *entries = g_new(struct entries, 1);
	struct entry *heading = NULL;

	/* Each directory has two children or more, so there are fewer directories than files. */
	entries->listing = listing;
	entries->first = entries->end =
		g_new(struct entry, 2 * listing->shown->len + SECTION_COUNT);
	for (int i = 0; i < SECTION_COUNT; i++) {
		if (!outline->sections[i]->len)
			continue;
		if (!heading || section_headings[i]) {
			const char *name =
				section_headings[i] ?: section_headings[SECTION_DESTROYS];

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
	g_clear_pointer(&file->hunk_marks, g_array_unref);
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

static enum mark *hunk_mark(const struct entry *file, guint index)
{
	return &g_array_index(file->hunk_marks, enum mark, index);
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
	for (guint i = 0; file->hunks && i < file->hunk_marks->len; i++)
		*hunk_mark(file, i) = mark;
}

void entry_load(struct entry *file, const struct changes *changes)
{
	if (file->hunks || !(file->hunks = ws_hunks(changes, file->change)))
		return;
	file->hunk_marks = g_array_new(false, true, sizeof(enum mark));
	g_array_set_size(file->hunk_marks, hunks_count(file->hunks));
	entry_set_mark(file, file->mark);
}

void entry_unload(struct entry *file)
{
	if (file->mark != MARK_MIXED && !file->is_split)
		drop_hunks(file);
}

/* The mark that all hunks of the file share, or MARK_MIXED. */
static enum mark shared_mark(const struct entry *file)
{
	for (guint i = 1; i < file->hunk_marks->len; i++)
		if (*hunk_mark(file, i) != *hunk_mark(file, 0))
			return MARK_MIXED;
	return *hunk_mark(file, 0);
}

void entry_mark_undecided(struct entry *file, enum mark mark)
{
	for (guint i = 0; file->hunks && i < file->hunk_marks->len; i++)
		*hunk_mark(file, i) = *hunk_mark(file, i) ?: mark;
	file->mark = file->hunks ? shared_mark(file) : file->mark ?: mark;
}

enum mark entry_hunk_mark(const struct entry *file, guint index)
{
	return *hunk_mark(file, index);
}

void entry_set_hunk_mark(struct entry *file, guint index, enum mark mark)
{
	assert(file->hunks && mark != MARK_MIXED);
	*hunk_mark(file, index) = mark;
	file->mark = shared_mark(file);
}

guint entry_split_hunk(struct entry *file, guint index)
{
	enum mark mark = *hunk_mark(file, index);
	guint count = hunks_split(file->hunks, index);

	for (guint i = 1; i < count; i++)
		g_array_insert_val(file->hunk_marks, index, mark);
	assert(file->hunk_marks->len == hunks_count(file->hunks));
	file->is_split |= count > 1;
	return count;
}

bool entry_has_mark(const struct entry *file, enum mark mark)
{
	for (guint i = 0; file->mark == MARK_MIXED && i < file->hunk_marks->len; i++)
		if (*hunk_mark(file, i) == mark)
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

/* The file's text with only the hunks to apply, or with all but the hunks to discard. */
static GBytes *build_part(const struct entry *file, enum mark mark)
{
	for (guint i = 0; i < file->hunk_marks->len; i++)
		hunks_choose(file->hunks, i, (*hunk_mark(file, i) == mark) == (mark == MARK_APPLY));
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
		g_array_append_val(picks, pick);
	}
	return picks;
}
