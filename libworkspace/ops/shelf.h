#pragma once

#include "session/workspace.h"

/* The workspace's /tmp is no part of the layer. A discard sets it aside, for undo to bring back. */

/* Whether /tmp holds more than the empty directories on which a run mounts. */
bool shelf_is_needed(const struct ws_workspace *ws);

/* Empties /tmp, in one rename. generation is the discard's. */
int shelf_put(const struct ws_workspace *ws, int64_t generation, struct ws_error *err);

/* Brings back what it can. A name that has been taken since stays as it is. */
void shelf_restore(const struct ws_workspace *ws, int64_t generation);

/* Removes what was set aside, but for the discards among events (struct event) that undo needs. */
int shelf_clear(const struct ws_workspace *ws, const GPtrArray *events, struct ws_error *err);
