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

/*
 * Merges the user's text (mine) and the sandbox's (agent). A NULL base is empty. Returns an enum
 * merge_status; *result is new bytes, or NULL if there is no result.
 */
int merge_text(GBytes *base, GBytes *mine, GBytes *agent, enum merge_favor favor, GBytes **result);
