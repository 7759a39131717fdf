#pragma once

#include "base/error.h"
#include "base/real.h"

/* Replaces single real files, outside any journal. */

/*
 * Gives the real regular file at path the data of source, in one durable rename. An existing file
 * keeps its permissions, owner and xattrs. A new one gets mode, and any missing parents get 0700.
 * Follows no symlink. Returns -ENOSPC if a large file would eat into the disk's reserve.
 *
 * If expected is not NULL and the real file does not match it, changes nothing and returns -ESTALE;
 * all zero expects no file. *written, if not NULL, gets the new file's fingerprint.
 */
int replace_real_file(const char *path, int source, uint32_t mode,
		      const struct fingerprint *expected, struct fingerprint *written,
		      struct ws_error *err);

/* Gives the new file fd the owner and xattrs of the real file at path, as far as the user may. */
void inherit_attributes(int fd, const char *path);

/* Renames without replacing anything: -EEXIST. */
int rename_to_free_name(int from_dir, const char *from, int to_dir, const char *to);
