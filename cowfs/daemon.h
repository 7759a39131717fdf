#pragma once

/* What the files of cowfsd share. Each file starts with a description of its job. */

#define FUSE_USE_VERSION 35

#include "base/io.h"
#include "base/remote.h"
#include "base/thread.h"
#include "overlay/overlay.h"

#include <assert.h>
#include <fuse_lowlevel.h>
#include <stdatomic.h>

/* view.c */

struct view_setup {
	const char *dir, *content_dir; /* of the layer */
	const char *state;             /* as in struct places */
	const char *project;
	const char *mountpoint;
	const char *tmp_dir, *tmp_mountpoint;
	bool allow_other;
};

/* These two take the policy over. The process has one view, which lasts as long as it does. */
int view_mount(const struct view_setup *setup, struct policy *policy, struct ws_error *err);
int view_set_policy(struct policy *policy, struct ws_error *err);

/* Waits for the requests in progress, and commits all changes so far. */
int view_save(struct ws_error *err);

/* Stops serving requests and saves, so that a command can edit the store. Resumes on failure. */
int view_pause(struct ws_error *err);

/* Reloads the store and serves requests again. On return, programs see what the command changed. */
int view_resume(struct ws_error *err);

/* Prepares for one more run: invalidates what outside edits have changed, and restarts the log. */
void view_prepare_run(void);

/* Stops prefetching, and events for a while. Either would make an unmount fail as busy. */
void view_stop_own_use(void);

/* These call the overlay's functions of the same names. */
void view_restart_space(void);
void view_open_contents(GArray *contents);

/* Calls overlay_outward_links(). */
void view_outward_links(GStrvBuilder *paths);

/* Saves for the last time, and unmounts even if that fails. */
int view_unmount(struct ws_error *err);

/* requests.c */

/* The handlers' context. */
struct served {
	struct overlay *overlay;
	atomic_bool can_expire; /* the kernel can expire a dentry without unhashing it */
	bool keeps_negatives;   /* the kernel ignores invalidations of negative dentries */
};

extern const struct fuse_lowlevel_ops request_handlers;

/* The FUSE node id of a node, which is its address. */
static inline fuse_ino_t id_of(struct overlay *overlay, const struct node *node)
{
	return node == overlay_root(overlay) ? FUSE_ROOT_ID : (uintptr_t)node;
}

/* Replies that the /tmp mount uses too. A negative fd or rc is sent as the error. */
void reply_read(fuse_req_t req, struct remote_mount *mount, int fd, size_t size, off_t offset);
void reply_lseek(fuse_req_t req, int fd, off_t offset, int whence);
void reply_statfs(fuse_req_t req, int rc, const struct statvfs *fs);

/* connection.c */

/* Mounts a file system whose handlers get context. Its requests wait for workers_start(). */
int connection_mount(struct fuse_session **session, const struct fuse_lowlevel_ops *handlers,
		     void *context, const char *mountpoint, bool allow_other, struct ws_error *err);

/* Answers the kernel's first request, FUSE_INIT, which negotiates the protocol's features. */
int connection_init(struct fuse_session *session, struct fuse_buf *buffer, struct ws_error *err);

/* workers.c */

struct workers;

/* Answers FUSE_INIT, and starts the threads. They raise SIGTERM when the mount is gone. */
int workers_start(struct workers **out, struct fuse_session *session, struct ws_error *err);

/* Waits until the requests that are in progress have been served. */
void workers_drain(struct workers *all);

/* The same, and later requests wait in the kernel until workers_resume(). */
void workers_pause(struct workers *all);
void workers_resume(struct workers *all);

/* notifier.c */

int notifier_start(const struct served *served, int device, struct ws_error *err);

/* The observer's invalidation callback, which queues one. context is the struct served. */
void notifier_add(const struct invalidation *invalidation, void *context);

/* Waits until the kernel has handled all invalidations so far. The workers must be running. */
void notifier_wait(void);

/* prefetch.c */

void prefetch_prepare(const char *mountpoint);

/* The observer's callbacks. The first lists a directory at once. The others wait for a lull. */
void prefetch_add(const char *path);
void prefetch_add_later(const char *path);
void prefetch_add_stat(const char *path);

/* Call for each request, and for each read. They postpone the stats, and the later listings. */
void prefetch_note_request(uint32_t thread_id);
void prefetch_note_read(void);

/* Cancels the postponed work. */
void prefetch_cancel(void);

/* For a thread that uses the mount: closes its copies of the daemon's descriptors. */
bool prefetch_drop_descriptors(void);

/* preload.c */

/* setup must last as long as the process. */
void preload_prepare(const struct view_setup *setup);

/* Starts loading the project's tracked files in the background, from the beginning. */
void preload_start(void);

/*
 * Waits until the preloader has left the mount, which takes one step. The workers must run. Returns
 * whether it had work left.
 */
bool preload_stop(void);

/* A worker calls the first before each request. The second is about the request that it serves. */
void preload_note_request(uint32_t thread_id);
bool preload_is_caller(void);

/* follower.c */

/* dir is the workspace's directory, whose name is the id. It must last as long as the process. */
void follower_prepare(const char *dir);

/* The observer's git_ran callback. Schedules a run if one could drop a pin. */
void follower_note(bool outside);

/* tmp_mount.c */

/* Each does nothing if the mount is in that state already. */
int tmp_mount(const struct view_setup *setup, struct ws_error *err);
void tmp_unmount(const struct view_setup *setup);
