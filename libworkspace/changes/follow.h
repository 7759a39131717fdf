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
