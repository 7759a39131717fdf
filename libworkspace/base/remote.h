#pragma once

#include "base/real.h"

/*
 * A network or FUSE mount may stop answering, and a thread that waits for it cannot be woken. So
 * after remote_guard(), each call on such a mount runs in a thread of its own. A call for another
 * program waits as that program would outside. Any other is given up after a few seconds with
 * -EHOSTDOWN, and until its thread returns, further such calls on the mount fail at once.
 */
struct remote_mount;

/* Guards all such mounts, present and future, except those that hold a path of needed. */
int remote_guard(const char *const *needed);

/* The calling thread now serves a request of that thread, or with 0 of none that is known. */
void remote_set_requester(pid_t thread);

/* Between these, something may wait for the requests in progress, so no call waits for long. */
void remote_begin_hurry(void);
void remote_end_hurry(void);

/* Whether an f_type of statfs() is that of a network or FUSE file system. */
bool remote_is_magic(uint32_t magic);

/* The guarded mount that path is in, or NULL. It lasts as long as the process. */
struct remote_mount *remote_mount_of(const char *path);
bool remote_is_mount_point(const struct remote_mount *mount, const char *path);

/* Whether close() waits for the server even after a read. */
bool remote_close_may_hang(const struct remote_mount *mount);

/* Whether a call has been given up, and has not returned yet. */
bool remote_is_stuck(void);

/* The arguments and results of one call. */
struct remote_call {
	const char *path;
	int flags, source;
	size_t size;
	int64_t offset;
	bool is_listing, only_dirs, returns_fd;

	struct file_info info;
	GPtrArray *names;
	char *bytes;
};

/* Returns the result of work, which gets a copy of call and fills in its results. */
int remote_run(struct remote_mount *mount, int (*work)(struct remote_call *call),
	       struct remote_call *call);

/* These take a file on mount, which may be NULL. The first sets *bytes to a new buffer. */
ssize_t remote_read(struct remote_mount *mount, int fd, char **bytes, size_t size, int64_t offset);
void remote_close(struct remote_mount *mount, int fd);
