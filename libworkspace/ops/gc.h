#pragma once

#include "session/workspace.h"

/* Thins old checkpoints, and frees what neither they nor undo need. */

/* Whether history_gc() has work to do. It costs a few small reads. */
bool history_needs_gc(struct ws_workspace *ws);

/* Does nothing while another verb holds ws_lock(), or while the workspace is mounted. */
int history_gc(struct ws_workspace *ws, struct ws_error *err);

/* Makes the next history_gc() due. */
int gc_soon(struct store *store);
