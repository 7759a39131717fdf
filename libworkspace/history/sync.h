#pragma once

#include "session/workspace.h"

/* Merges the user's newer edits into the layer. The event has "merged" and "conflicts". */

enum sync_outcome {
	SYNC_MERGED,
	SYNC_MARKED, /* the view has conflict markers */
	SYNC_STUCK,  /* a conflict that markers cannot show: all is as it was */
};

struct synced {
	enum sync_outcome outcome;
	char *path;
	const char *why; /* of a conflict: a few words for people */
};

/* *out is a new array of struct synced, by path. */
int history_sync(struct ws_workspace *ws, GArray **out, struct ws_error *err);
