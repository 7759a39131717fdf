#pragma once

#include "../outline.h"
#include "apply/select.h"
#include "changes/hunks.h"

/* The tree of a review: headings, directories and files, and what is decided about each. */

enum mark {
	MARK_NONE,
	MARK_APPLY,
	MARK_DISCARD,
	MARK_MIXED,
	MARK_COUNT,
};

/* Entries lie in one array in the order shown, so all below one follow it, up to its end. */
struct entry {
	char *name; /* harmless; what the entries above leave to say */
	enum section section;
	int depth; /* 0 for a heading */
	struct entry *parent, *end;

	/* Of a heading or a directory. */
	guint files;
	bool is_open;

	/* Of a file. */
	struct change *change;
	enum mark mark;
	struct hunks *hunks;   /* between entry_load() and entry_unload(), and while it matters */
	enum mark *edit_marks; /* with hunks: one for each edit */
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

/* The same, but hunks that have a mark keep it. */
void entry_mark_undecided(struct entry *file, enum mark mark);

/* Gives a file its hunks, if they can be chosen one by one. */
void entry_load(struct entry *file, const struct changes *changes);
void entry_unload(struct entry *file);

enum mark entry_hunk_mark(const struct entry *file, guint index);
void entry_set_hunk_mark(struct entry *file, guint index, enum mark mark);

/* Whether the file, or a hunk of it, has the mark. */
bool entry_has_mark(const struct entry *file, enum mark mark);
guint entries_count(const struct entries *entries, enum mark mark);

/* The struct pick for apply_plan() with MARK_APPLY, and for discard_seen() with MARK_DISCARD. */
GArray *entries_pick(const struct entries *entries, enum mark mark);
