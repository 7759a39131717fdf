#pragma once

#include "apply/select.h"
#include "commit/commit.h"
#include "session/workspace.h"
#include "store/log.h"

/*
 * Writes changes to the real files and commits them, all or nothing. In order:
 *
 *   apply_lock()
 *   ws_freeze(), and changes_load() at that generation or at a checkpoint's
 *   apply_select(), or picks of the caller's own
 *   apply_plan()
 *   apply_execute()
 *
 * The log's "apply" event has the keys "changes" (how many), "message", "summaries" (a line for
 * each repository), "commits", "data" (its directory below undo/) and "taken" (the generation that
 * it read). An "undo" event has "undoes" (an event's id) and "what" (its type) in place of the
 * last.
 */

struct apply_options {
	struct commit_options commit; /* its favor and dry_run hold for the files too */
	const char *const *scope;     /* as in struct commit_request */
	struct progress progress;
};

#define scoped_report __attribute__((cleanup(apply_report_clear))) struct apply_report

struct plan;

/*
 * Meets each of picks (struct pick) with the real files, and adds the directories that they need.
 * Changes nothing real. changes and what options points to must outlive the plan.
 */
int apply_plan(struct plan **out, const struct changes *changes, const GArray *picks,
	       const struct apply_options *options, struct ws_error *err);
void plan_free(struct plan *plan);
DEFINE_SCOPED(plan, plan_free)

/* The struct plan_conflict that the favor does not settle. A plan that has any cannot be run. */
const GArray *plan_conflicts(const struct plan *plan);

/* Whether a picked change stays pending, since it would wipe work that the sandbox put aside. */
bool plan_leaves(const struct plan *plan, const struct change *change);

/* Appends a struct plan_loss for each real file of which the plan removes what git lacks. */
int plan_find_losses(struct plan *plan, GArray *losses, struct ws_error *err);

/* Runs a plan, once. It may start an editor, hooks and signing. report must start zeroed. */
int apply_execute(struct plan *plan, struct apply_report *report, struct ws_error *err);

/*
 * Reverses an "apply" event: restores the files around later edits, drops or reverts the commits
 * and makes the changes pending again. Marks the event undone and logs an "undo" event. Hold
 * apply_lock(). progress may be NULL.
 */
int apply_undo(struct ws_workspace *ws, const struct event *event, const struct progress *progress,
	       struct apply_report *report, struct ws_error *err);

/*
 * Completes or reverses an apply or undo that was interrupted; *note is then a new line for people,
 * else NULL. Call it in a turn: see lock.h.
 */
int apply_recover(struct ws_workspace *ws, char **note, struct ws_error *err);

/* Whether an apply or undo is at work in the workspace of that id, or was interrupted there. */
bool apply_is_unfinished(const struct places *places, const char *id);

/*
 * Before a workspace is removed: recovers the real files alone, which needs no store. If it fails,
 * the workspace may hold files of the user's. Hold ws_lock().
 */
int apply_abandon(struct ws_workspace *ws, struct ws_error *err);

/* Removes what was kept to undo applies older than UNDO_DAYS. */
void apply_expire(const struct ws_workspace *ws);

/*
 * Applies, undos and their recoveries take turns across all workspaces. Whoever gets a turn first
 * ends those that were interrupted, so no one meets half of another's work.
 */

/*
 * Waits for the turn, and takes ws_lock(). Call it before reading real files or refs. The turn ends
 * with the transaction, or with apply_unlock() or ws_close().
 */
int apply_lock(struct ws_workspace *ws, struct ws_error *err);

/* Ends the turn, but keeps ws_lock(). */
void apply_unlock(struct ws_workspace *ws);

/*
 * Completes or reverses each interrupted apply or undo, and tells ws->notify. While another has the
 * turn, that is left to it. Fails only for the one in ws.
 */
int apply_recover_all(struct ws_workspace *ws, struct ws_error *err);

/* The same without a workspace. */
void apply_recover_any(const struct places *places, void (*notify)(const char *line));
