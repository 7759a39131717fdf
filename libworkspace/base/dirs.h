#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/statvfs.h>

/* Directory trees of cowfs's own making. */

/* Creates path and its missing parents, private to the user. */
int dirs_make(const char *path, struct ws_error *err);

/* Makes a new hidden directory in parent, and removes those that dead processes left there. */
int dirs_make_temporary(const char *parent, char **path, struct ws_error *err);

/* Removes path and all below it, at any depth, following no symlink and entering no mount. */
int dirs_remove(const char *path);

/*
 * Whether dirs_remove() failed with an error that open files cause: NFS and FUSE keep those under
 * another name until they are closed. A mount point or a new file gives the same errors.
 */
bool dirs_linger(int rc);

/* The disk space taken by path and all below it, in bytes. */
int64_t dirs_size(const char *path);

/* The disk space assumed for a file beyond its bytes. */
#define DIRS_FILE_COST 4096

/*
 * How many bytes may still be written to a disk. A reserve of space and of inodes is left for the
 * user. INT64_MAX if the disk does not tell its size.
 */
int64_t dirs_room(const struct statvfs *fs);

/* Held from the check of free space until fallocate() returns, which may take all of it. */
extern pthread_mutex_t fallocate_lock;

/* Whether a write that ends at this offset needs no room, since the file has no holes. */
bool file_is_allocated(int fd, int64_t end);
