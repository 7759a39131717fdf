#pragma once

#include "session/control.h"
#include "session/mount.h"

/*
 * Finding, starting and clearing up after a workspace's daemon. Its record, a file in the
 * workspace, names its socket and mount point and is locked for as long as it lives.
 */

/*
 * As control_ask(), on a new connection, which stays open if connection is not NULL. -ESRCH, with
 * no message, if no daemon runs: only the write lock keeps that true.
 */
int daemon_ask(struct ws_workspace *ws, const char *const *request, int *connection, char ***values,
	       struct ws_error *err);

/* Hold the write lock. Returns a connection, on which to ask for a join or a hold. */
int daemon_start(struct ws_workspace *ws, const struct mount_options *options,
		 struct ws_error *err);

/* Makes the kernel write dirty mapped pages back to the daemon. */
void daemon_collect_pages(const struct ws_workspace *ws);

/* Unmounts and repairs what a killed daemon or a power cut left. */
int daemon_clear_dead(struct ws_workspace *ws, struct ws_error *err);

/* With lazily it succeeds also while programs use the mount. */
int fuse_unmount_at(const char *mountpoint, bool lazily, struct ws_error *err);

/* Where the view is mounted, or NULL. Sends no request, so it works during a pause. */
char *daemon_mountpoint(const struct ws_workspace *ws);

/* Where a run that has joined finds the workspace's /tmp. NULL if the daemon has ended. */
char *daemon_tmp(const struct ws_workspace *ws);
