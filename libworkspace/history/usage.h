#pragma once

#include "session/workspace.h"

/* The disk space that a workspace takes, in bytes. What forks share counts for each of them. */
struct usage {
	int64_t present; /* the layer's files, their bases, and /tmp */
	int64_t past;    /* what only checkpoints and undo hold, and the database */
};

int usage_measure(struct ws_workspace *ws, struct usage *usage, struct ws_error *err);
