#pragma once

#include "session/workspace.h"

/* They are also exit codes. */
enum follow_outcome {
	FOLLOW_DONE = 0,
	FOLLOW_HELD = 3, /* a pin is behind, and has work of the sandbox's */
	FOLLOW_BUSY,     /* a git or a verb is running, so try again */
};

/*
 * For a workspace that is in use: drops each pin that the real repository has left behind, if the
 * sandbox has neither moved HEAD nor staged anything. Returns an enum follow_outcome.
 */
int gitstate_follow(struct ws_workspace *ws, struct ws_error *err);

/*
 * Lets each pinned git directory follow the real one again, unless it holds work of the sandbox's
 * own. Call it at the start of a run, before an undo, and after an apply, discard or sync is in the
 * log. What the sandbox made outlasts the pin. If something cannot, a checkpoint is made, and new
 * strings that name both are added to warnings, which may be NULL.
 */
int gitstate_unpin(struct ws_workspace *ws, GPtrArray *warnings, struct ws_error *err);

/* The branch that the project was on when its pending work began, as a new string; or NULL. */
int gitstate_starting_branch(struct ws_workspace *ws, char **branch, struct ws_error *err);

/* "from branch 'a' to 'b'" as a new string, if the user has left that branch; else NULL. */
char *branch_describe_switch(struct ws_workspace *ws);
