#pragma once

#include "apply/select.h"
#include "commit/commit.h"
#include "session/workspace.h"
#include "store/log.h"

/*
 * Writes changes to the real files and commits them, all or nothing. The caller takes
 * apply_lock_and_recover(), loads the changes of a frozen generation, and picks some of them
 * (select.h).
 *
 * The log's "apply" event has the keys "changes" (how many), "message", "summaries" (a line for
 * each repository), "commits", "data" (its directory below undo/) and "taken" (the generation that
 * it read). In place of the last, an "undo" event has "undoes" (an event's id) and "what" (its
 * type).
 */

struct plan;

struct apply_options {
	struct commit_options commit; /* its favor and dry_run also govern the files */
	const char *const *scope;     /* as in struct commit_request */
	struct progress progress;

	/* Sees the plan before it runs. An error stops the apply; conflicts must give one. */
	int (*check)(struct plan *plan, void *context, struct ws_error *err);
	void *context;
};

#define scoped_report __attribute__((cleanup(apply_report_clear))) struct apply_report

/*
 * Applies each struct pick. It may start an editor, hooks and signing. report and *out must start
 * zeroed. *out gets the plan: free it even after a failure, and before changes and options.
 */
int apply_changes(struct plan **out, const struct changes *changes, const GArray *picks,
		  const struct apply_options *options, struct apply_report *report,
		  struct ws_error *err);
void plan_free(struct plan *plan);
DEFINE_SCOPED(plan, plan_free)

/* Returns a struct plan_conflict for each unresolved conflict. A plan that has any cannot run. */
const GArray *plan_conflicts(const struct plan *plan);

/* Whether a picked change stays pending, because it would wipe work that the sandbox stashed. */
bool plan_skips_stashed(const struct plan *plan, const struct change *change);

/* Appends a struct plan_loss for each real file that would lose content that git lacks. */
int plan_find_losses(struct plan *plan, GArray *losses, struct ws_error *err);

/*
 * Reverses an "apply" event: restores the files, keeping later edits, drops or reverts the commits,
 * and makes the changes pending again. Logs an "undo" event. Hold apply_lock_and_recover().
 * progress may be NULL.
 */
int apply_undo(struct ws_workspace *ws, const struct event *event, const struct progress *progress,
	       struct apply_report *report, struct ws_error *err);

/*
 * Call before removing a workspace, with ws_lock() held. Recovers the real files from an
 * interrupted apply, without the store. If it fails, the workspace's directory may hold files of
 * the user's.
 */
int apply_abandon(struct ws_workspace *ws, struct ws_error *err);

/* Rewrites the paths in the undo records, after the user has moved a real directory. */
int apply_move_records(const struct ws_workspace *ws, const char *from, const char *to,
		       struct ws_error *err);

/* Deletes the undo records from before the time oldest. */
void apply_expire(const struct ws_workspace *ws, int64_t oldest);

/*
 * Waits for apply.lock, which all workspaces share, and for ws_lock(). Then recovers every
 * interrupted apply or undo. Call it before reading real files or refs. The transaction releases
 * apply.lock, and so do ws_unlock_applying() and ws_close().
 */
int apply_lock_and_recover(struct ws_workspace *ws, struct ws_error *err);

/*
 * Completes or rolls back each interrupted apply or undo, and reports it to ws->notify. Does
 * nothing while another process holds apply.lock. Fails only if ws itself cannot be recovered.
 */
int apply_recover_all(struct ws_workspace *ws, struct ws_error *err);

/* Whether an apply or undo is at work in the workspace with that id, or was interrupted there. */
bool apply_is_unfinished(const struct places *places, const char *id);

/* Does the same without a workspace. */
void apply_recover_any(const struct places *places, void (*notify)(const char *line));

/* Calls the progress callback, if there is one. */
void progress_tell(const struct progress *progress, const char *activity, size_t done,
		   size_t total);

/* Announces work that cannot be counted, if that many files or bytes will take long. */
void progress_expect(const struct progress *progress, const char *activity, size_t files,
		     int64_t bytes);

/* Ends the current activity, so that the caller can clear its progress display. */
void progress_pause(const struct progress *progress);
