#pragma once

#include "workspace/open.h"

/* Making checkpoints, outside or inside a sandbox. */

/*
 * Makes a checkpoint and returns its number. A NULL ws means the sandbox that this process is in.
 * label may be NULL. A hook's checkpoint is not flushed to disk, so that the agent does not wait.
 */
int64_t ws_checkpoint(struct ws_workspace *ws, const char *label, bool is_hook,
		      struct ws_error *err);

/* Reads the JSON that an agent gives to its hook from fd, and returns a new checkpoint label. */
char *ws_hook_label(int fd);
