#pragma once

#include "base/scoped.h"
#include "changes/lines.h"

/* The differences between two texts, to show and to choose from. */

/* Adjacent changed lines: the smallest part that can be chosen. Lines count from 0. */
struct edit {
	guint old_start, old_count;
	guint new_start, new_count;
	bool chosen;
};

/* Edits that are shown together, as a range of a struct hunks' edits. */
struct hunk {
	guint first, count;
};

struct hunks {
	struct lines old, new;
	GArray *edits; /* struct edit */
	GArray *list;  /* struct hunk, grouped as git does */
	guint added, removed;
};

/* NULL is the empty text. Nothing is chosen at first. */
struct hunks *hunks_between(GBytes *old, GBytes *new);
void hunks_free(struct hunks *hunks);
DEFINE_SCOPED(hunks, hunks_free)

/* Replaces the hunk at index with one for each of its edits. Returns how many that are. */
guint hunks_split(struct hunks *hunks, guint index);

void hunks_choose(struct hunks *hunks, guint index, bool chosen);

/* The old text with the chosen edits made. */
GBytes *hunks_build(const struct hunks *hunks);

enum line_kind {
	LINE_HEADER, /* about a file */
	LINE_RANGE,  /* @@ -1,2 +1,3 @@ */
	LINE_CONTEXT,
	LINE_ADDED,
	LINE_REMOVED,
	LINE_NOTE,    /* about the lines, or in place of them */
	LINE_WARNING, /* why a change is flagged */
};

/* One line of a patch is its mark, its text and a newline. The text is raw, and lacks a NUL. */
struct diff_line {
	enum line_kind kind;
	const char *mark; /* "+", "-", " " or "" */
	const char *text;
	size_t length;
};

struct line_sink {
	void (*take)(const struct diff_line *line, void *context);
	void *context;
};

/* Gives the sink a line without a mark. */
void line_sink_printf(const struct line_sink *sink, enum line_kind kind, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Gives the sink the hunk at index, as it stands in a patch. */
void hunks_render(const struct hunks *hunks, guint index, const struct line_sink *sink);
