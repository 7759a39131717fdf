#pragma once

#include <workspace.h>

/* Three-way merge of text. */

enum merge_status {
	MERGE_CLEAN,
	MERGE_CONFLICT, /* with a favor, there is a result all the same */
	MERGE_BINARY,   /* both sides changed what is not text: no result */
};

/* Whether text has a conflict that merge_text() or git marked. */
bool merge_has_markers(GBytes *text);

/* A NULL base is an empty one. Returns a merge_status. */
int merge_text(GBytes *base, GBytes *mine, GBytes *agent, enum merge_favor favor, GBytes **result);
