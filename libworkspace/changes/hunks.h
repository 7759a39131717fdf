#pragma once

#include <workspace.h>

/* Splits texts into lines, and their differences into hunks. NULL is the empty text. */

/* Comparing takes about 100 bytes a line, so longer texts are not merged or compared closely. */
#define LINES_MAX 500000

/* Whether there is a NUL near the start, which is git's test. */
bool lines_are_binary(GBytes *text);

/* A last line counts with or without its newline. */
size_t lines_count(GBytes *text);

/* A text, and where each of its lines starts. */
struct lines {
	GBytes *bytes;
	const char *data;
	guint count;
	guint *starts; /* one more than count */
};

/* Points to count lines, with their newlines, starting at line first (from 0). Sets their size. */
const char *lines_span(const struct lines *lines, guint first, guint count, size_t *size);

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
	guint context;                /* lines around each hunk */
	bool ignores_space, by_words; /* as in struct ws_diff_options */
	bool marks_words;             /* removed and added lines are rendered with their words */
};

/* Compares two texts. No hunk is chosen at first. */
struct hunks *hunks_between(GBytes *old, GBytes *new);
struct hunks *hunks_between_with(GBytes *old, GBytes *new, const struct ws_diff_options *options);

/* Gives the sink a line without a mark. */
void line_sink_printf(const struct line_sink *sink, enum line_kind kind, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
