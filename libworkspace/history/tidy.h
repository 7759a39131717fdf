#pragma once

#include "session/workspace.h"

/* Thins old checkpoints, and frees what neither they nor undo need. */

/* The starts of so many of the latest runs are kept, however old they are. */
#define RUN_STARTS_KEPT 10

/* In the workspace's directory: what is only waiting to be removed. */
#define TRASH "trash"

/* Whether history_tidy() has work to do. It costs a few small reads. */
bool history_needs_tidying(struct ws_workspace *ws);

/* Does nothing while another verb holds ws_lock(), and frees no contents while it is mounted. */
int history_tidy(struct ws_workspace *ws, struct ws_error *err);

/*
 * In an edit: removes the automatic checkpoints that hold contents which it dropped, unless undo
 * needs them, and has the next history_tidy() free those.
 */
int tidy_let_go(struct store *store, int64_t generation);
