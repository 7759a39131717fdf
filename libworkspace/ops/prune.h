#pragma once

#include "session/workspace.h"

/* Deletes the contents that no workspace refers to. Forks share them, so this looks at all. */

/* Keeps out forks and other sweeps for as long as the returned descriptor is open. */
int prune_lock(const struct places *places, struct ws_error *err);

/* The pools (int) of a workspace and those left over, noted as left over until they are swept. */
int prune_plan(const struct ws_workspace *ws, GArray **out, struct ws_error *err);

/*
 * Hold the lock. A pool stays left over while the workspace that adds to it is mounted, since a
 * program may hold a file that never got a row, or while one that uses it cannot be read.
 */
int prune_pools(const struct places *places, const GArray *pools, struct ws_error *err);

/* Whether the workspace uses a pool that is left over. */
bool prune_is_owed(const struct ws_workspace *ws);

/* Sorts contents (int64_t) for contents_have(). */
void contents_sort(GArray *contents);
bool contents_have(const GArray *contents, int64_t content);
