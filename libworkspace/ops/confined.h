#pragma once

#include "ops/history.h"

/*
 * What a handle from ws_open_confined() may learn of the history, and take back. Its policy keeps
 * hidden files from it: see policy_conceals(). For any other handle these calls allow everything.
 */

/* confined.c */

/* Removes the events and keys that the run may not know. */
void confined_filter_log(const struct ws_workspace *ws, GPtrArray *events);

/* Like checkpoint_lookup(), among the labels that the run may know. */
int confined_lookup(struct ws_workspace *ws, const char *name, struct checkpoint *out,
		    struct ws_error *err);

/* Fails if the state at the checkpoint may hold what an earlier run's rules showed to it. */
int confined_check_readable(struct ws_workspace *ws, const struct checkpoint *checkpoint,
			    struct ws_error *err);

/* Fails unless the checkpoint is the run's start, or was made at its request. */
int confined_check_own(struct ws_workspace *ws, int64_t checkpoint, struct ws_error *err);

/* confined_rollback.c */

/* Like ws_lock(), but a run waits behind the user's verbs, and waits and holds it only briefly. */
int confined_lock(struct ws_workspace *ws, struct ws_error *err);

/* Fails if there are too many. Each is matched against every change while the view is paused. */
int confined_check_operands(const struct ws_workspace *ws, const char *const *paths,
			    struct ws_error *err);

/* In a rollback's edit, after it has written: fails unless it took back only the run's own work. */
int confined_check_rollback(struct ws_workspace *ws, const struct checkpoint *target,
			    int64_t generation, struct ws_error *err);

/* Fails if the diff has left out something at or below one of the sorted paths. */
int confined_check_paths(const struct layer_diff *diff, const GPtrArray *paths,
			 struct ws_error *err);
