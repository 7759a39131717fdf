#pragma once

#include "gitstate/gitdir.h"

/* Drops pins (gitdir.h), so that the sandbox sees the user's repositories as they are now. */

/* Whether a git process has its working directory in the mount. Sends the daemon no request. */
bool busy_in_mount(const char *mountpoint);

/*
 * Whether the sandbox has a merge, rebase or the like in progress, or has added a work tree. If the
 * workspace is mounted, a lock file counts too.
 */
bool busy_in_gitdir(const struct gitdir *gitdir, bool mounted);

/*
 * Drops each pin that holds no unapplied work, and the layer's copy of each imported repository.
 * The sandbox's refs and reflogs are preserved. If some cannot be, makes a checkpoint and adds new
 * strings that explain this to warnings, which may be NULL. Does nothing while git runs in the
 * view.
 *
 * is_automatic is for the middle of a run. A pin then also stays if the sandbox has moved HEAD or
 * if there would be a warning, and a running git gives -EBUSY.
 */
int pins_drop(struct ws_workspace *ws, bool is_automatic, GPtrArray *warnings,
	      struct ws_error *err);

/* For undo: restores each git directory in paths that was unpinned since generation. */
int pins_restore(struct ws_workspace *ws, int64_t generation, const GPtrArray *paths,
		 struct ws_error *err);
