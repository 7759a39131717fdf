#pragma once

#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/*
 * The one way to real files. Paths are absolute and of any length. No symlink is ever followed:
 * one on the way gives -ELOOP or -ENOTDIR.
 */

#define NS_PER_SECOND INT64_C(1000000000)
#define NS_PER_DAY (NS_PER_SECOND * 24 * 60 * 60)

/* Times are nanoseconds since 1970. */
struct file_info {
	uint32_t mode, uid, gid, nlink;
	uint64_t dev, ino, rdev;
	int64_t size, blocks;
	int64_t atime, mtime, ctime;
	int64_t btime; /* tells a reused inode number apart; 0 where the file system has none */
};

/* Enough of a stat to see that a file is unchanged. All zero matches no file. */
struct fingerprint {
	uint64_t ino;
	int64_t size, mtime, ctime;
	uint32_t nlink;
};

/* These two return a descriptor. *name is the last component of path. */
int real_open(const char *path, int flags);
int real_open_parent(const char *path, const char **name);

int real_stat(const char *path, struct file_info *info);

/* An empty name means dir itself, which may be any descriptor. */
int real_stat_at(int dir, const char *name, struct file_info *info);

int real_readlink(const char *path, char **target);

/* The names in a directory, in no order. The array owns them. */
int real_list(const char *path, GPtrArray **names);
int real_list_at(int dir, const char *name, GPtrArray **names);
int real_list_dirs(const char *path, GPtrArray **names); /* only its subdirectories */

/* Whether an error from these functions only means that nothing is at that path. */
bool real_is_missing(int rc);

/* Whether others can change the file system of fd without this kernel seeing it. */
bool real_is_remote(int fd);

struct fingerprint fingerprint_of(const struct file_info *info);
bool fingerprint_matches(const struct fingerprint *fingerprint, const struct file_info *info);

int64_t time_now(void);
int64_t time_from_parts(int64_t seconds, int64_t nanoseconds);
struct timespec time_to_timespec(int64_t time);

/*
 * Whether a program has a real regular file open for writing, or holds a lock on it. Replacing such
 * a file loses what the program writes afterwards. For a database a reader counts too: it would
 * never see another row. On a network file system, and for another user's file, only locks are
 * seen.
 */
bool real_is_busy(const char *path);
bool real_is_busy_at(int dir, const char *name);

/* Whether the file starts with SQLite's header. */
bool file_is_database(int fd);

/* File system types that the kernel's headers name only since Linux 5.17. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif
#ifndef CEPH_SUPER_MAGIC
#define CEPH_SUPER_MAGIC 0x00c36400
#endif
#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC 0xFF534D42
#define SMB2_SUPER_MAGIC 0xFE534D42
#endif
