#pragma once

#include "session/workspace.h"

/*
 * The write lock is held to change the layer, and to start or join its daemon. It comes after
 * ws_lock(), is held only briefly, and nests.
 */
int ws_lock_writing(struct ws_workspace *ws, struct ws_error *err);
void ws_unlock_writing(struct ws_workspace *ws);
