#pragma once

#include "requests.h"

/* Mounts a file system whose handlers get context. Its requests wait for workers_start(). */
int mounting_start(struct fuse_session **session, const struct fuse_lowlevel_ops *handlers,
		   void *context, const char *mountpoint, bool allow_other, struct ws_error *err);

/* Answers the kernel's first request, which settles the protocol's features. */
int handshake(struct fuse_session *session, struct fuse_buf *buffer, struct ws_error *err);
