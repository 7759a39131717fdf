#pragma once

#include <glib.h>
#include <stdbool.h>

/* Three-way merge of text. */

/* What becomes of lines that both sides changed. */
enum merge_favor {
	FAVOR_NONE, /* a conflict, and no result */
	FAVOR_MINE,
	FAVOR_AGENT,
	FAVOR_MARKERS,
};

enum merge_status {
	MERGE_CLEAN,
	MERGE_CONFLICT, /* with a favor, there is a result all the same */
	MERGE_BINARY,   /* both sides changed what is not text: no result */
};

/* Whether text has a conflict that merge_text() or git marked. */
bool merge_has_markers(GBytes *text);

/* A NULL base is an empty one. Returns a merge_status. */
int merge_text(GBytes *base, GBytes *mine, GBytes *agent, enum merge_favor favor, GBytes **result);
