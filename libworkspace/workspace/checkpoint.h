#pragma once

#include "workspace/open.h"

/* Making checkpoints, outside or inside a sandbox. */

struct ws_checkpoint_options {
	const char *label; /* may be NULL */

	/*
	 * Reads the JSON that an agent gives to its hook from standard input, and takes the label
	 * from that. The checkpoint is not synced to disk, so that the agent does not wait.
	 */
	bool is_hook;

	/* Only in a sandbox. Except for a prompt, makes no checkpoint if nothing has changed. */
	bool report;
};

/*
 * Makes a checkpoint and returns its number, or 0 if none was needed. A NULL ws means the sandbox
 * that this process is in. With options->report, *report gets what the agent should be told, in
 * the form that its hook must print, or stays NULL. That text is escaped already.
 */
int64_t ws_checkpoint(struct ws_workspace *ws, const struct ws_checkpoint_options *options,
		      char **report, struct ws_error *err);
