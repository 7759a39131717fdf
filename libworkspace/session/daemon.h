#pragma once

#include "session/control.h"
#include "session/workspace.h"

/* How a verb starts, uses and stops the daemon that serves the view. */

/* One run's reference to the mount, which stays until the last is dropped. */
struct mount_hold {
	int socket;       /* becomes readable only if the daemon dies */
	char *mountpoint; /* real path /a/b is at mountpoint/a/b */
	char *tmp;        /* the workspace's own /tmp, as the daemon serves it */

	/* The rules of the runs that were there first, or NULL if this one is alone. */
	struct policy *joined;
};

/* Starts the daemon if need be, and adds the policy's path rules to the view. */
int ws_join(struct ws_workspace *ws, const struct policy *policy, const char *command,
	    struct mount_hold *run, struct ws_error *err);

/* Saves all that was written, and unmounts after the last run. Fails if that was not saved. */
int ws_leave(struct ws_workspace *ws, struct mount_hold *run, struct ws_error *err);

struct mount_options {
	const char *dir; /* NULL: below the runtime directory */
	bool allow_other;
};

/* Keeps the view mounted until daemon_unmount(). */
int daemon_mount(struct ws_workspace *ws, const struct policy *policy,
		 const struct mount_options *options, char **mountpoint, struct ws_error *err);
int daemon_unmount(struct ws_workspace *ws, struct ws_error *err);

struct ws_activity {
	char *mountpoint;    /* NULL if nothing is mounted */
	GPtrArray *commands; /* of the runs in progress */
};

int ws_activity(struct ws_workspace *ws, struct ws_activity *activity, struct ws_error *err);
void ws_activity_clear(struct ws_activity *activity);
#define scoped_activity __attribute__((cleanup(ws_activity_clear))) struct ws_activity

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
