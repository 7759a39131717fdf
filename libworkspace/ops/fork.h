#pragma once

#include "session/workspace.h"

/*
 * Makes the workspace called name from the present state of ws, whose programs keep running. The
 * two share contents. Checkpoints, undo, /tmp and kept files stay behind. Both get a "fork" event
 * with "name" and "from".
 */
int history_fork(struct ws_workspace *ws, const char *name, struct ws_error *err);

/* The id of the latest event from before a workspace was forked, or 0. */
int64_t fork_point(struct store *store);
