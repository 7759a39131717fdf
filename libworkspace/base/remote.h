#pragma once

#include "base/real.h"

/*
 * A network or FUSE mount may stop answering, and a thread that waits for it cannot be woken. So
 * after remote_guard(), each call on such a mount runs in a thread of its own, and the caller waits
 * only so long. Until that thread returns, all calls on the mount fail with -EHOSTDOWN.
 */
struct remote_mount;

/* Guards all such mounts, present and future, except those that hold a path of needed. */
int remote_guard(const char *const *needed);

/* The guarded mount that path is in, or NULL. It lasts as long as the process. */
struct remote_mount *remote_mount_of(const char *path);
bool remote_is_mount_point(const struct remote_mount *mount, const char *path);

/* Whether a call has been given up, and has not returned yet. */
bool remote_is_stuck(void);

/* The arguments and results of one call. */
struct remote_call {
	const char *path;
	int flags, source;
	size_t size;
	int64_t offset;
	bool only_dirs, returns_fd;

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
