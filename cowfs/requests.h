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

static inline struct overlay *overlay_of(fuse_req_t req)
{
	return ((struct served *)fuse_req_userdata(req))->overlay;
}

/* The kernel knows a node by its address. */
static inline struct node *node_of(fuse_req_t req, fuse_ino_t id)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return id == FUSE_ROOT_ID ? overlay_root(overlay_of(req)) : (struct node *)(uintptr_t)id;
}

static inline fuse_ino_t id_of(struct overlay *overlay, const struct node *node)
{
	return node == overlay_root(overlay) ? FUSE_ROOT_ID : (uintptr_t)node;
}

void reply_statfs(fuse_req_t req, int rc, const struct statvfs *fs);
