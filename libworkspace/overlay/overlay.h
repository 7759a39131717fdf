#pragma once

#include "policy/policy.h"
#include "store/store.h"

#include <sys/statvfs.h>

/*
 * The view as a file system. The workspace's layer is the upper, cached in memory and written back
 * to the store in the background; the real files are the lower. Calls are safe from any thread. The
 * caller must do what the kernel does: check permissions, and serialise changes to a directory.
 */
struct overlay;
struct node;
struct view_change;

/* What the kernel must drop from its caches. node may be freed already: use only its address. */
struct invalidation {
	const struct node *node;
	const char *name; /* in the directory node; NULL for node's own attributes and data */
	bool gently;      /* name may be a working directory or a mount point: only expire it */
	bool outright;    /* name was renamed or deleted: do not just expire it */
};

/* Optional callbacks. They run under the overlay's lock, and must not block or call the overlay. */
struct overlay_observer {
	void (*invalidation)(const struct invalidation *invalidation, void *context);
	void *context;

	/* A program is looking up the real files of this directory one by one. */
	void (*suggest_listing)(const char *path);

	/* Many files in this directory were read, which made the kernel drop their attributes. */
	void (*suggest_relisting)(const char *path);

	/* The same for one file, or for a directory that was listed. */
	void (*suggest_stat)(const char *path);

	/* Git has written in a pinned git directory. outside says that it may be the user's git. */
	void (*git_ran)(bool outside);

	/* An outside edit or a command may have changed a name in the view; see watchers.h. */
	void (*changed)(const struct view_change *change);
};

struct overlay_rules {
	const struct policy *policy; /* must last until it is replaced */
	int64_t max_size;            /* see space.c; 0 for none */
	bool trace;                  /* logs which real files are read */
};

/* Opens its own connections to store. Files on home's device show their real inode numbers. */
int overlay_open(struct overlay **out, const struct store *store, const char *home,
		 const struct overlay_rules *rules, const struct overlay_observer *observer,
		 struct ws_error *err);

/* Frees the overlay, and discards any changes that were not saved. */
void overlay_close(struct overlay *overlay);

/* Commits all changes so far to the store. With durable, also syncs the commit to the disk. */
int overlay_save(struct overlay *overlay, bool durable, struct ws_error *err);

/* Saves for the last time, and frees the contents of deleted files. Use no node afterwards. */
int overlay_finish(struct overlay *overlay, struct ws_error *err);

/*
 * Removes the preallocated content files. Call it before a command edits the store, with no other
 * call in progress.
 */
void overlay_drop_prealloc(struct overlay *overlay);

/*
 * Replace the rules, or read what a command has changed in the store, and send the invalidations.
 * Both need a saved overlay, and no other call in progress.
 */
int overlay_set_rules(struct overlay *overlay, const struct overlay_rules *rules);
int overlay_reload(struct overlay *overlay, struct ws_error *err);

/* Call when the kernel has handled a reload's invalidations. Mapped writes are accepted again. */
void overlay_reloaded(struct overlay *overlay);

/* Sends the invalidations for all outside edits up to now. */
void overlay_catch_up(struct overlay *overlay);

/* Forgets which hidden paths were logged, so that a new run logs its attempts too. */
void overlay_restart_log(struct overlay *overlay);

/* Adds the real symlinks that were read since then, and whose targets are in no root. */
void overlay_outward_links(struct overlay *overlay, GStrvBuilder *paths);

/* Lets a new run add rules.max_size bytes to the disk, whatever earlier runs have added. */
void overlay_restart_space(struct overlay *overlay);

/* Appends the contents (int64_t) of deleted files that may still be open, and may have no row. */
void overlay_open_contents(struct overlay *overlay, GArray *contents);

struct node *overlay_root(struct overlay *overlay);

/* The result of a lookup, or of a call that returns attributes. */
struct found {
	struct node *node; /* held until overlay_forget() */
	struct file_info info;

	/* Whether it may be cached until it is invalidated; otherwise only briefly. */
	bool name_cacheable, info_cacheable;
	bool name_is_volatile, info_is_volatile; /* not to be cached at all */
	bool hidden; /* with -ENOENT: something is there that the rules hide */
};

int overlay_lookup(struct overlay *overlay, struct node *dir, const char *name,
		   struct found *found);
void overlay_forget(struct overlay *overlay, struct node *node, uint64_t count);

/* Logs a program's attempt at a name that a lookup has found hidden. */
void overlay_log_hidden(struct overlay *overlay, struct node *dir, const char *name);

/* Fills in found->info and its cache flags, but not found->node. */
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

/* Extended attributes, packed as in base/xattrs.h. A NULL value removes; flags are setxattr()'s. */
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
 * Receives one name and the hold on its node, or returns false to refuse it and end the listing.
 * ".", ".." and files whose attributes the kernel has cached come without a node. next is the
 * position that resumes the listing after this name, whatever changes meanwhile.
 */
typedef bool overlay_lister(const char *name, const struct found *found, int64_t next,
			    void *context);

/* Calls take for each name after position, which is 0 or an earlier next. */
int overlay_list(struct overlay *overlay, struct node *dir, int64_t position, overlay_lister *take,
		 void *context);

/* Returns a descriptor for reading a file's data. It is valid until overlay_return_file(). */
struct open_file;
int overlay_borrow_file(struct overlay *overlay, struct node *node, struct open_file **file);
void overlay_return_file(struct overlay *overlay, struct open_file *file);

/* The mount to pass to remote_read(). */
struct remote_mount *overlay_file_mount(const struct open_file *file);

/* Borrows for a read that no program made, and leaves the cache of descriptors to programs. */
int overlay_borrow_once(struct overlay *overlay, struct node *node, struct open_file **file);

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
