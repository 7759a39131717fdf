#pragma once

#include "requests.h"

/* Sets up a FUSE connection: the mount, and the INIT request. */

/* Mounts a file system whose handlers get context. Its requests wait for workers_start(). */
int connection_mount(struct fuse_session **session, const struct fuse_lowlevel_ops *handlers,
		     void *context, const char *mountpoint, bool allow_other, struct ws_error *err);

/* Answers the kernel's first request, FUSE_INIT, which negotiates the protocol's features. */
int connection_init(struct fuse_session *session, struct fuse_buf *buffer, struct ws_error *err);
