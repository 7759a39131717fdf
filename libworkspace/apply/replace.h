#pragma once

#include "base/error.h"
#include "base/real.h"

/* One real file at a time, outside any journal. Needs nothing but base/. */

/*
 * Gives the real regular file at path the bytes of source, in one durable rename. A file that is
 * replaced keeps its permissions, owner and xattrs; a new one gets those of mode, and private
 * parents as needed. Follows no symlink. A large one is not given the disk's reserve: -ENOSPC.
 *
 * -ESTALE, and nothing changes, if expected is not NULL and the real file does not match it (all
 * zero expects no file). *written, if not NULL, gets the new file's print.
 */
int replace_real_file(const char *path, int source, uint32_t mode,
		      const struct fingerprint *expected, struct fingerprint *written,
		      struct ws_error *err);

/* Gives the new file fd the owner and xattrs of the real file at path, as far as the user may. */
void inherit_attributes(int fd, const char *path);

/* Renames without replacing anything: -EEXIST. */
int rename_to_free_name(int from_dir, const char *from, int to_dir, const char *to);
