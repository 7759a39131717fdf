#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/*
 * A workspace's /tmp as a passthrough file system over a real directory. It refuses writes that
 * would use up the disk's reserve. Its root has that directory as its only name, so that a discard
 * can replace the directory. Calls are safe from any thread. The caller checks permissions.
 */
struct tmp;
struct tmp_node;

/* Serves dir until the process ends. Raises the process's limit on descriptors. */
struct tmp *tmp_new(const char *dir);
struct tmp_node *tmp_root(struct tmp *tmp);

struct tmp_name {
	struct tmp_node *dir;
	const char *text;
};

struct tmp_found {
	struct tmp_node *node; /* held until tmp_forget() */
	struct stat st;
};

int tmp_lookup(struct tmp *tmp, struct tmp_name name, struct tmp_found *found);
void tmp_forget(struct tmp *tmp, struct tmp_node *node, uint64_t count);

/* Creates a file of any type. target is NULL except for a symlink. */
int tmp_make(struct tmp *tmp, struct tmp_name name, mode_t mode, const char *target,
	     struct tmp_found *found);

/* Creates a regular file, and returns a descriptor as tmp_open() does. */
int tmp_create(struct tmp *tmp, struct tmp_name name, mode_t mode, int flags,
	       struct tmp_found *found);
int tmp_link(struct tmp *tmp, struct tmp_node *node, struct tmp_name name, struct tmp_found *found);

/* flags are those of unlinkat() and renameat2(). */
int tmp_remove(struct tmp *tmp, struct tmp_name name, int flags);
int tmp_rename(struct tmp *tmp, struct tmp_name from, struct tmp_name to, unsigned flags);

/* These return a new descriptor: one with O_PATH, and one for a program's open(). */
int tmp_open_path(struct tmp *tmp, const struct tmp_node *node);
int tmp_open(struct tmp *tmp, const struct tmp_node *node, int flags);

/* Returns -ENOSPC unless this many bytes can be written without using the disk's reserve. */
int tmp_check_room(const struct tmp *tmp, int64_t bytes);
int tmp_statfs(const struct tmp *tmp, struct statvfs *fs);
