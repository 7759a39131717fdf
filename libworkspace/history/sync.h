#pragma once

#include "session/workspace.h"

/* Merges the user's newer edits into the layer. The event has "merged", "conflicts" and "paths". */

enum sync_outcome {
	SYNC_MERGED,
	SYNC_MARKED,  /* the view has conflict markers */
	SYNC_STUCK,   /* a conflict that markers cannot show: all is as it was */
	SYNC_DROPPED, /* an ignored or scratch tree gave way to the user's newer one */
	SYNC_LEFT,    /* such a tree stays, since the sandbox's is newer */
};

struct synced {
	enum sync_outcome outcome;
	char *path;
	const char *why; /* of a conflict: a few words for people */
};

/* *out is a new array of struct synced, by path. *checkpoint has the state before, or is 0. */
int history_sync(struct ws_workspace *ws, GArray **out, int64_t *checkpoint, struct ws_error *err);
