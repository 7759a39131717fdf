#pragma once

#include "session/workspace.h"

/* One writer at a time: how a verb reads and changes a layer that may be mounted. */

/* Makes the daemon commit all that running programs have written to the store. */
int ws_flush(struct ws_workspace *ws, struct ws_error *err);

/* Ends the current generation and returns it. Later writes do not change what it holds. */
int64_t ws_freeze(struct ws_workspace *ws, struct ws_error *err);

/*
 * Makes the rows durable, with the frozen ones among contents (int64_t), or with all frozen
 * contents for NULL. Running programs go on meanwhile.
 */
int ws_sync(struct ws_workspace *ws, const GArray *contents, struct ws_error *err);

/*
 * Flushes, and holds every request to the mount until ws_resume(). Never span a prompt, editor,
 * hook or signing. When ws_resume() returns, running programs see what was changed.
 */
int ws_pause(struct ws_workspace *ws, struct ws_error *err);
int ws_resume(struct ws_workspace *ws, struct ws_error *err);

/* Changes the store; generation is the edit's own, and the one before it is the state before the
 * edit. */
typedef int ws_editor(struct ws_workspace *ws, int64_t generation, void *context,
		      struct ws_error *err);

/*
 * Runs editor in one durable transaction, which is dropped if it fails. Pauses around it, unless
 * the workspace is paused already. An editor that fails without a message gets the store's.
 */
int ws_edit(struct ws_workspace *ws, ws_editor *editor, void *context, struct ws_error *err);
