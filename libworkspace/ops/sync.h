#pragma once

#include "rebase.h"

/*
 * Merges the user's newer edits into the layer, and moves the sandbox's commits onto the user's.
 * The event has "merged", "conflicts", "moved" and "paths".
 */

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

struct sync_report {
	GArray *files; /* struct synced, by path */
	struct rebase_report git;
	int64_t checkpoint; /* has the state before, or is 0 */
};

void sync_report_clear(struct sync_report *report);
#define scoped_sync_report __attribute__((cleanup(sync_report_clear))) struct sync_report

/* report must start zeroed. */
int history_sync(struct ws_workspace *ws, struct sync_report *report, struct ws_error *err);
