#pragma once

#include "session/workspace.h"
#include "store/checkpoints.h"

/* Marks states of the layer, and finds them again. */

#define LABEL_BYTES_MAX 200

/* Of the checkpoints that the sandbox made, only so many of the newest are kept. */
#define INSIDE_CHECKPOINTS_MAX 200

/*
 * Marks the present state; it copies nothing. label may be NULL. The user's and the sandbox's get
 * an event in the log, with the keys "checkpoint", "label" and "inside".
 */
int checkpoint_make(struct ws_workspace *ws, enum checkpoint_kind kind, const char *label,
		    struct checkpoint *out, struct ws_error *err);

/* Finds a checkpoint by number, or else by label; 0 is the empty layer. -ENOENT if none. */
int checkpoint_lookup(struct store *store, const char *name, struct checkpoint *out,
		      struct ws_error *err);

/* The same, returning its generation. */
int64_t checkpoint_find(struct store *store, const char *name, struct ws_error *err);
