#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/*
 * A workspace's /tmp as a file system: a real directory, passed through but for the writes that
 * would eat into the disk's reserve. The root holds only that directory, so that a discard can put
 * another in its place. Calls are safe from any thread. The caller checks permissions.
 */
struct tmp;
struct tmp_node;

/* It lasts as long as the process, whose limit on descriptors it raises. */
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

/* Makes a file of any type. Only a symlink has a target. */
int tmp_make(struct tmp *tmp, struct tmp_name name, mode_t mode, const char *target,
	     struct tmp_found *found);

/* Makes a regular file, and returns a descriptor as tmp_open() does. */
int tmp_create(struct tmp *tmp, struct tmp_name name, mode_t mode, int flags,
	       struct tmp_found *found);
int tmp_link(struct tmp *tmp, struct tmp_node *node, struct tmp_name name, struct tmp_found *found);

/* flags are those of unlinkat() and renameat2(). */
int tmp_remove(struct tmp *tmp, struct tmp_name name, int flags);
int tmp_rename(struct tmp *tmp, struct tmp_name from, struct tmp_name to, unsigned flags);

/* These return a descriptor: one with O_PATH, and one to keep for a program's open(). */
int tmp_reach(struct tmp *tmp, const struct tmp_node *node);
int tmp_open(struct tmp *tmp, const struct tmp_node *node, int flags);

/* -ENOSPC unless so many bytes can be written. */
int tmp_check_room(const struct tmp *tmp, int64_t bytes);
int tmp_statfs(const struct tmp *tmp, struct statvfs *fs);
