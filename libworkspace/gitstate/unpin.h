#pragma once

#include "gitstate/gitdir.h"

/* Whether git is in the middle of something, and must not lose its directory. */

/* Whether a git process has its working directory in the mount. Sends the daemon no request. */
bool busy_in_mount(const char *mountpoint);

/*
 * A merge, rebase or the like, or a work tree of the sandbox's own. Locks count if it is mounted.
 */
bool busy_in_gitdir(const struct gitdir *gitdir, bool mounted);

int pins_drop(struct ws_workspace *ws, bool is_unasked, GPtrArray *warnings, struct ws_error *err);

/* Puts back what the layer had in a generation at each of paths that has since been unpinned. */
int gitstate_restore(struct ws_workspace *ws, int64_t generation, const GPtrArray *paths,
		     struct ws_error *err);
