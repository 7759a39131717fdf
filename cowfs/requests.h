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

/* replies.c */

struct fuse_entry_param entry_of(struct overlay *overlay, const struct found *found);
void reply_entry(fuse_req_t req, int rc, const struct found *found);
void reply_attr(fuse_req_t req, int rc, const struct found *found);
void reply_statfs(fuse_req_t req, int rc, const struct statvfs *fs);

/* op_names.c */

void op_lookup(fuse_req_t req, fuse_ino_t dir, const char *name);
void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t count);
void op_mknod(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode, dev_t rdev);
void op_mkdir(fuse_req_t req, fuse_ino_t dir, const char *name, mode_t mode);
void op_symlink(fuse_req_t req, const char *target, fuse_ino_t dir, const char *name);
void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t dir, const char *name);
void op_unlink(fuse_req_t req, fuse_ino_t dir, const char *name);
void op_rmdir(fuse_req_t req, fuse_ino_t dir, const char *name);
void op_rename(fuse_req_t req, fuse_ino_t dir, const char *name, fuse_ino_t new_dir,
	       const char *new_name, unsigned flags);
void op_readdirplus(fuse_req_t req, fuse_ino_t dir, size_t size, off_t position,
		    struct fuse_file_info *file);

/* op_attrs.c */

void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);
void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *st, int asked,
		struct fuse_file_info *file);
void op_readlink(fuse_req_t req, fuse_ino_t id);
void op_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t room);
void op_listxattr(fuse_req_t req, fuse_ino_t id, size_t room);
void op_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value, size_t size,
		 int flags);
void op_removexattr(fuse_req_t req, fuse_ino_t id, const char *name);
void op_statfs(fuse_req_t req, fuse_ino_t id);

/* op_data.c */

void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file);
void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file);
void op_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
	      struct fuse_file_info *file);
void op_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t length,
		  struct fuse_file_info *file);
void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence, struct fuse_file_info *file);
void op_fsync(fuse_req_t req, fuse_ino_t id, int only_data, struct fuse_file_info *file);
