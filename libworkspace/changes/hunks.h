#pragma once

#include "changes/lines.h"
#include <workspace.h>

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

/* Gives the sink a line without a mark. */
void line_sink_printf(const struct line_sink *sink, enum line_kind kind, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
