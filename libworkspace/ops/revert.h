#pragma once

#include "session/workspace.h"

/* Takes back one edit path by path, around the work that was done since. */

struct revert_report {
	GPtrArray *conflicts; /* paths that changed since, and do not merge; the array owns them */
	bool left_git;        /* a repository's state changed since, and stays as it is */
};

/*
 * In the edit of generation, reverts the one of undone. Where both changed a file that is ignored
 * or scratch, the later one stays; other conflicts fail with -EEXIST before anything is written.
 */
int revert_edit(struct ws_workspace *ws, int64_t undone, int64_t generation,
		struct revert_report *report, struct ws_error *err);
