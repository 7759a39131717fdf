#pragma once

#include "session/control.h"
#include "session/workspace.h"

/*
 * Starts, queries and stops cowfsd, the daemon that mounts a workspace's view. The daemon's record
 * is a file in the workspace's directory that names its socket and mount point. The daemon keeps
 * the record locked while it lives, so an unlocked record that is not empty means that it died.
 */

/* One run's reference to the mount. The daemon exits when the last reference is dropped. */
struct mount_ref {
	int socket;            /* becomes readable only if the daemon dies */
	char *mountpoint;      /* real path /a/b is at mountpoint/a/b */
	char *tmp;             /* the workspace's /tmp, in the daemon's second mount */
	struct policy *joined; /* the policy that was in force already; NULL if there was none */
};

/* Adds a run to the mount, starting the daemon if need be, and merges policy into the view's. */
int ws_join(struct ws_workspace *ws, const struct policy *policy, const char *command,
	    struct mount_ref *ref, struct ws_error *err);

/* Drops the reference. Fails if the daemon could not commit all that the run wrote. */
int ws_leave(struct ws_workspace *ws, struct mount_ref *ref, struct ws_error *err);

/* Keeps the view mounted on dir, or for NULL in the runtime directory, until daemon_unmount(). */
int daemon_mount(struct ws_workspace *ws, const struct policy *policy, const char *dir,
		 bool allow_other, char **mountpoint, struct ws_error *err);

/* -EBUSY if no run is in progress and other programs use the mount. */
int daemon_unmount(struct ws_workspace *ws, struct ws_error *err);

struct ws_activity {
	char *mountpoint; /* NULL if nothing is mounted */
	char *command;    /* of the first run in progress, or NULL */
};

/* Asks the daemon, if there is one, where the view is mounted and what runs in it. */
int ws_activity(struct ws_workspace *ws, struct ws_activity *activity, struct ws_error *err);
void ws_activity_clear(struct ws_activity *activity);
#define scoped_activity __attribute__((cleanup(ws_activity_clear))) struct ws_activity

/*
 * Calls control_ask() on a new connection, which is returned in connection unless that is NULL.
 * -ESRCH, with no message, if no daemon runs. Only the write lock keeps one from starting next.
 */
int daemon_ask(struct ws_workspace *ws, const char *const *request, int *connection, char ***values,
	       struct ws_error *err);

/* Makes the kernel write its dirty pages of both mounts back to the daemon, and waits for that. */
void daemon_write_back(const struct ws_workspace *ws);

/* After a killed daemon or a power cut: removes the dead mounts and repairs the layer. */
int daemon_clear_dead(struct ws_workspace *ws, struct ws_error *err);

/* Where the view is mounted, or NULL. Sends no request, so it works during a pause. */
char *daemon_mountpoint(const struct ws_workspace *ws);

/* The path of the daemon's socket, or NULL. */
char *daemon_socket(const struct ws_workspace *ws);
