#pragma once

#include "layer/layer.h"
#include "layer/version.h"
#include "session/workspace.h"

/*
 * Copies the files that the policy marks keep to the real disk while a run lasts. Once copied, a
 * file leaves the layer and follows the real one again.
 */
struct keeper;

/*
 * Catches up on what an earlier run left behind, and goes on in a thread with a handle of its own.
 * joined holds the rules of the runs that were there first, and may be NULL.
 */
int keeper_start(struct keeper **out, const struct ws_workspace *ws, const struct policy *policy,
		 const struct policy *joined, struct ws_error *err);

/* Copies the rest; call it once all writes are saved. What cannot be copied stays a change. */
int keeper_finish(struct keeper *keeper, struct ws_error *err);

void keeper_free(struct keeper *keeper);
DEFINE_SCOPED(keeper, keeper_free)

/* Copies at once what a killed run left behind, by the rules of the latest runs. */
int keep_catch_up(struct ws_workspace *ws, struct ws_error *err);

/* Which files of the layer are to be kept. */

/* A new array of the policy's keep patterns, each split into its components. */
GPtrArray *keep_patterns(const struct policy *policy);

/* Returns 1, and its version, if the layer holds a file at path that may go to the real disk. */
int keep_wants(struct store *store, struct layer *layer, const struct policy *policy,
	       const char *path, struct version *version);

/*
 * Fills a new table from each such path to a struct version, which has no strings. It looks only
 * where the patterns lead, so the rest of the layer costs nothing.
 */
int keep_find(struct store *store, const struct policy *policy, const GPtrArray *patterns,
	      GHashTable **found);

/*
 * Brings the real file at path up to the view's version of it, after which the layer can drop its
 * own. If both have changed, the outcome is as if both had written to one file: what each appended
 * is there, and otherwise the later write stands. -ESTALE if the real file changes meanwhile.
 */
int keep_copy(struct ws_workspace *ws, const char *path, const struct version *view,
	      struct ws_error *err);

/*
 * Earlier versions of the kept files that the sandbox cut short. They are private files in the
 * state directory, and outlive the workspace. Each has a "cut" event, with "path", "saved" (the
 * copy), "from" (its size) and "to" (the size that the file was cut to).
 */

/*
 * In an edit, before view replaces real at path: if that cuts the file short, saves it durably and
 * logs that. No version gives way to a later one: past the limits this fails with -EDQUOT.
 */
int cut_save(struct ws_workspace *ws, const char *path, const struct version *real,
	     const struct version *view, struct ws_error *err);

/*
 * Logs the versions of path that were saved since view was written. A kill may have come between
 * replacing the real file and committing the log.
 */
int cut_log_saved(struct ws_workspace *ws, const char *path, const struct version *view,
		  struct ws_error *err);

/* Removes the versions that are past their time. */
void cuts_expire(const struct places *places);

/* The "cut" events after the event since, if not 0, and all that this has never returned. */
int cuts_take_news(struct store *store, int64_t since, GPtrArray **events);
