#pragma once

#include "session/workspace.h"

/*
 * Applies, undos and their recoveries take turns across all workspaces. Whoever gets a turn first
 * ends those that were interrupted, so no one meets half of another's work.
 */

/*
 * Waits for the turn, and takes ws_lock(). Call it before reading real files or refs. The turn ends
 * with the transaction, or with apply_unlock() or ws_close().
 */
int apply_lock(struct ws_workspace *ws, struct ws_error *err);

/* Ends the turn, but keeps ws_lock(). */
void apply_unlock(struct ws_workspace *ws);

/*
 * Completes or reverses each interrupted apply or undo, and tells ws->notify. While another has the
 * turn, that is left to it. Fails only for the one in ws.
 */
int apply_recover_all(struct ws_workspace *ws, struct ws_error *err);

/* The same without a workspace. */
void apply_recover_any(const struct places *places, void (*notify)(const char *line));
