#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/statvfs.h>

/* Directory trees of cowfs's own making. */

/* Creates path and its missing parents, private to the user. */
int dirs_make(const char *path, struct ws_error *err);

/* Makes a new hidden directory in parent, and removes those that dead processes left there. */
int dirs_make_temporary(const char *parent, char **path, struct ws_error *err);

/* Removes path and all below it, at any depth, following no symlink and entering no mount. */
int dirs_remove(const char *path);

/* The disk space taken by path and all below it, in bytes. */
int64_t dirs_size(const char *path);

/* How many bytes of a disk cowfs leaves free for the user. */
int64_t dirs_reserve(const struct statvfs *fs);
