#pragma once

#include "policy/policy.h"
#include "store/store.h"

#include <sys/statvfs.h>

/*
 * The view as a file system: the layer in memory over the real files, saved in the background.
 * Calls are safe from any thread. As the kernel does, the caller checks permissions, and makes no
 * two changes to one directory at once.
 */
struct overlay;
struct node;

/* What a cache of the tree must drop. The node may be gone, and only names the cached one. */
struct invalidation {
	const struct node *node;
	const char *name; /* in the directory node; NULL for node's own attributes and data */
	bool gently;      /* name may still be a directory that programs are in, or a mount point */
	bool moved;       /* name was a directory that has another one now */
};

/* Its functions must not block or call back. */
struct overlay_observer {
	void (*invalidation)(const struct invalidation *invalidation, void *context);
	void *context;

	/* The real files of the directory at this path are being looked up one by one. */
	void (*suggest_listing)(const char *path);

	/* Many of them were read, after which the kernel asks for the attributes of each again. */
	void (*suggest_relisting)(const char *path);

	/* Git is at work in a pinned git directory: the user's, or else the sandbox's. */
	void (*git_ran)(bool outside);
};

struct overlay_rules {
	const struct policy *policy; /* must last until it is replaced */
	int64_t max_size;            /* of the layer's files; 0 for none */
	bool trace;                  /* logs which real files are read */
};

/* Inode numbers on the file system of the directory home are shown as they are. */
int overlay_open(struct overlay **out, const struct store *store, const char *home,
		 const struct overlay_rules *rules, const struct overlay_observer *observer,
		 struct ws_error *err);

/* Does not save. */
void overlay_close(struct overlay *overlay);

/* Commits all that has changed. */
int overlay_save(struct overlay *overlay, bool durable, struct ws_error *err);

/* The last save, when no node is in use any more. It frees the contents of deleted files. */
int overlay_finish(struct overlay *overlay, struct ws_error *err);

/*
 * Removes the content files that were made in advance. Call it before another writer has the store,
 * with no other call in progress.
 */
void overlay_drop_prealloc(struct overlay *overlay);

/* These two need a saved tree, and no other call in progress. */
int overlay_set_rules(struct overlay *overlay, const struct overlay_rules *rules);
int overlay_reload(struct overlay *overlay, struct ws_error *err);

/* Says that the notices of a reload have been acted on. */
void overlay_reloaded(struct overlay *overlay);

/* Gives notice of all outside edits up to now. */
void overlay_catch_up(struct overlay *overlay);

/* Has paths be logged again that an earlier run asked for. */
void overlay_restart_log(struct overlay *overlay);

struct node *overlay_root(struct overlay *overlay);

struct found {
	struct node *node; /* held until overlay_forget() */
	struct file_info info;

	/* Whether a notice will come before the name or the info is out of date. */
	bool name_cacheable, info_cacheable;
	bool name_is_volatile, info_is_volatile; /* not to be cached at all */
	bool hidden; /* with -ENOENT: something is there that the rules hide */
};

int overlay_lookup(struct overlay *overlay, struct node *dir, const char *name,
		   struct found *found);
void overlay_forget(struct overlay *overlay, struct node *node, uint64_t count);

/* Fills in info and info_cacheable. */
int overlay_getattr(struct overlay *overlay, struct node *node, struct found *found);

enum attr_field {
	SET_MODE = 1 << 0,
	SET_UID = 1 << 1,
	SET_GID = 1 << 2,
	SET_SIZE = 1 << 3,
	SET_ATIME = 1 << 4,
	SET_MTIME = 1 << 5,
};

int overlay_setattr(struct overlay *overlay, struct node *node, unsigned fields,
		    const struct file_info *values, struct found *found);

int overlay_readlink(struct overlay *overlay, struct node *node, char **target);

/* The set is as in base/xattrs.h. A NULL value removes; flags are those of setxattr(). */
int overlay_xattrs(struct overlay *overlay, struct node *node, GBytes **set);
int overlay_set_xattr(struct overlay *overlay, struct node *node, const char *name,
		      const void *value, size_t size, int flags);

struct new_file {
	uint32_t mode, uid, gid;
	uint64_t rdev;
	const char *target;
};

int overlay_create(struct overlay *overlay, struct node *dir, const char *name,
		   const struct new_file *file, struct found *found);
int overlay_link(struct overlay *overlay, struct node *node, struct node *dir, const char *name,
		 struct found *found);
int overlay_unlink(struct overlay *overlay, struct node *dir, const char *name);
int overlay_rmdir(struct overlay *overlay, struct node *dir, const char *name);

/* flags are those of renameat2(). */
int overlay_rename(struct overlay *overlay, struct node *dir, const char *name,
		   struct node *new_dir, const char *new_name, unsigned flags);

/*
 * Takes one name, with the hold on its node, or returns false to stop before it. "." and "..", and
 * files that were found before and have not changed, come without a node. next resumes the listing
 * after the name, whatever changes meanwhile.
 */
typedef bool overlay_lister(const char *name, const struct found *found, int64_t next,
			    void *context);

/* position is 0 or an earlier next. */
int overlay_list(struct overlay *overlay, struct node *dir, int64_t position, overlay_lister *take,
		 void *context);

/* A descriptor from which to read a file's bytes, until it is given back. */
struct open_file;
int overlay_borrow_file(struct overlay *overlay, struct node *node, struct open_file **file);
void overlay_return_file(struct overlay *overlay, struct open_file *file);

enum write_kind {
	WRITE_AT,
	WRITE_APPEND, /* the offset is only where the caller believes the file to end */
	WRITE_MAPPED, /* a page of a mapping, which may be older than a reload */
};

ssize_t overlay_write(struct overlay *overlay, struct node *node, const void *data, size_t size,
		      int64_t offset, enum write_kind kind);
int overlay_fallocate(struct overlay *overlay, struct node *node, int mode, int64_t offset,
		      int64_t length);
int overlay_fsync(struct overlay *overlay, struct node *node);
int overlay_statfs(struct overlay *overlay, struct statvfs *fs);
