#pragma once

#define FUSE_USE_VERSION 35

#include "overlay/overlay.h"

#include <fuse_lowlevel.h>
#include <stdatomic.h>

/* The kernel's requests as calls to the tree. Handlers translate, and reply once. */

/* What the handlers serve. */
struct served {
	struct overlay *overlay;
	atomic_bool can_expire; /* whether the kernel can mark a name stale without dropping it */
	bool keeps_missing;     /* whether it ignores notices about missing names */
};

extern const struct fuse_lowlevel_ops request_handlers;

static inline fuse_ino_t id_of(struct overlay *overlay, const struct node *node)
{
	return node == overlay_root(overlay) ? FUSE_ROOT_ID : (uintptr_t)node;
}

/* Replies that the /tmp mount uses too. A negative fd or rc is sent as the error. */
void reply_read(fuse_req_t req, int fd, size_t size, off_t offset);
void reply_lseek(fuse_req_t req, int fd, off_t offset, int whence);
void reply_statfs(fuse_req_t req, int rc, const struct statvfs *fs);
