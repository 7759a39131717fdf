#pragma once

#include "session/workspace.h"

/* Keeps a workspace in step with the user's git: tracks the project's branch, and drops pins. */

/* These are also the exit codes of cowfs-follow. */
enum follow_outcome {
	FOLLOW_DONE = 0,
	FOLLOW_WAS_STALE = 3, /* a pin was out of date, whether or not it was dropped */
	FOLLOW_BUSY,          /* a git or a verb is running, so try again */
};

/*
 * For a mounted workspace: drops each pin that is older than the real repository, unless the
 * sandbox has moved HEAD or staged something. Returns an enum follow_outcome.
 */
int follow_git_during_run(struct ws_workspace *ws, struct ws_error *err);

/*
 * Records the project's branch, and calls pins_drop(). Call it at the start of a run, before an
 * undo, and once an apply, discard or sync is in the log.
 */
int follow_git(struct ws_workspace *ws, GPtrArray *warnings, struct ws_error *err);

/* The branch that the project was on when its pending work began, as a new string; or NULL. */
int starting_branch_load(struct ws_workspace *ws, char **branch, struct ws_error *err);
