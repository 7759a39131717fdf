#pragma once

#include "session/workspace.h"

/*
 * One lock for all workspaces, since they share the real files; see apply/lock.h. It fails as
 * ws_lock() does.
 */
int ws_lock_applying(struct ws_workspace *ws, bool wait, struct ws_error *err);
void ws_unlock_applying(struct ws_workspace *ws);

/* Passes a line to ws->notify. */
void ws_notify(const struct ws_workspace *ws, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * The write lock is held to change the layer, and to start or join its daemon. It comes after
 * ws_lock(), is held only briefly, and nests.
 */
int ws_lock_writing(struct ws_workspace *ws, struct ws_error *err);
void ws_unlock_writing(struct ws_workspace *ws);
