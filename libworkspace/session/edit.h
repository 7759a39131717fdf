#pragma once

#include "session/workspace.h"

/* How a verb reads and changes the layer while the daemon may have it mounted. */

/* Makes the daemon, if there is one, commit all that programs have written. It does not fsync. */
int ws_flush(struct ws_workspace *ws, struct ws_error *err);

/* Ends the current generation and returns its number. Later writes do not change that state. */
int64_t ws_freeze(struct ws_workspace *ws, struct ws_error *err);

/*
 * Makes the store's rows durable, and the frozen contents among those listed (int64_t), or all
 * frozen contents for NULL. Does not pause the mount.
 */
int ws_fsync(struct ws_workspace *ws, const GArray *contents, struct ws_error *err);

/*
 * Takes the write lock, flushes, and blocks all requests to the mount until ws_resume(). Pauses
 * nest. None may span a prompt, an editor, a hook or signing.
 */
int ws_pause(struct ws_workspace *ws, struct ws_error *err);

/* When the outermost call returns, running programs see what was changed during the pause. */
int ws_resume(struct ws_workspace *ws, struct ws_error *err);

/* Changes the store in the new generation. generation - 1 is the state before the edit. */
typedef int ws_editor(struct ws_workspace *ws, int64_t generation, void *context,
		      struct ws_error *err);

/*
 * Pauses the mount and calls editor in one durable transaction, which is rolled back if editor
 * fails. If editor sets no message, err gets the store's.
 */
int ws_edit(struct ws_workspace *ws, ws_editor *editor, void *context, struct ws_error *err);
