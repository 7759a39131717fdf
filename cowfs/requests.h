#pragma once

#define FUSE_USE_VERSION 35

#include "overlay/overlay.h"

#include <fuse_lowlevel.h>
#include <stdatomic.h>

/* The view's FUSE handlers. Each turns a request into a call of overlay.h, and replies once. */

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
void reply_read(fuse_req_t req, int fd, size_t size, off_t offset);
void reply_lseek(fuse_req_t req, int fd, off_t offset, int whence);
void reply_statfs(fuse_req_t req, int rc, const struct statvfs *fs);
