#pragma once

#include "../outline.h"

/* The tree of a review: headings, directories and files, with the user's mark on each. */

enum mark {
	MARK_NONE,
	MARK_APPLY,
	MARK_DISCARD,
	MARK_MIXED,
	MARK_COUNT,
};

/* Entries are in one array, in pre-order: an entry's descendants follow it, up to its end. */
struct entry {
	char *name; /* escaped; the path relative to the parent entry */
	enum section section;
	int depth; /* 0 for a heading */
	struct entry *parent, *end;

	/* Of a heading or a directory. */
	guint files;
	bool is_open;

	/* Of a file. */
	struct change *change;
	enum mark mark;
	struct hunks *hunks; /* from entry_load(), or NULL */
	GArray *hunk_marks;  /* an enum mark for each of hunks */
	bool is_split;
	bool is_in_group; /* it got its mark together with other files */
};

struct entries {
	const struct ws_listing *listing;
	struct entry *first, *end;
};

struct entries *entries_new(const struct ws_listing *listing);
void entries_free(struct entries *entries);
DEFINE_SCOPED(entries, entries_free)

/* The mark that all files at and below an entry share, or MARK_MIXED. */
enum mark entry_mark(const struct entry *entry);
void entry_set_mark(struct entry *file, enum mark mark);

/* Like entry_set_mark(), but a file or hunk that has a mark keeps it. */
void entry_mark_undecided(struct entry *file, enum mark mark);

/* Loads the hunks of a text file. Unloading keeps them if they are split or marked differently. */
void entry_load(struct entry *file, const struct changes *changes);
void entry_unload(struct entry *file);

enum mark entry_hunk_mark(const struct entry *file, guint index);
void entry_set_hunk_mark(struct entry *file, guint index, enum mark mark);

/* Splits a hunk into parts that inherit its mark. Returns how many there are. */
guint entry_split_hunk(struct entry *file, guint index);

/* Whether the file, or a hunk of it, has the mark. */
bool entry_has_mark(const struct entry *file, enum mark mark);
guint entries_count(const struct entries *entries, enum mark mark);

/* A new array with a struct pick for each file that has the mark, for ws_review_finish(). */
GArray *entries_pick(const struct entries *entries, enum mark mark);

/* marks.c */

/* Gives each unchanged file the marks that an earlier review saved. Returns how many got some. */
guint entries_load_marks(struct entries *entries);

/* is_past says that the review is of an earlier checkpoint. */
int entries_save_marks(const struct entries *entries, bool is_past, struct ws_error *err);
