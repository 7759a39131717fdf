#pragma once

#include "layer/diff.h"
#include "session/workspace.h"

/* Drops changes. The "discard" event has "paths", "changes", "purged" and "checkpoint". */

struct discard_request {
	const char *const *paths; /* as typed, and NULL-terminated; without any, all */
	bool keep_ignored;
	bool purge;
};

struct discard_report {
	bool dropped;    /* false if there was nothing to do */
	int64_t changes; /* how many; -1 for a whole layer, which is not read */
	int64_t spared;
	bool lingers; /* of a purge: some of the space could not be freed yet */
};

/* Drops some of the layer: it needs paths or keep_ignored. */
int discard_some(struct ws_workspace *ws, const struct discard_request *request,
		 struct discard_report *report, struct ws_error *err);

/* In an edit: has the sorted paths of scan follow the real files again. */
int discard_follow(struct ws_workspace *ws, const struct layer_diff *diff, const GPtrArray *paths,
		   struct ws_error *err);

/*
 * Drops the whole layer and empties its /tmp, in a time that does not depend on their size. Close
 * the workspace next, and call history_gc() on a new handle to do the bulk of the work.
 */
int discard_all(struct ws_workspace *ws, struct discard_report *report, struct ws_error *err);

/* Removes a workspace with its history and space. It needs no store, so a damaged one can go. */
int discard_for_good(struct ws_workspace *ws, struct ws_error *err);
