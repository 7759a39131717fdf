#pragma once

#include "store/content.h"

/*
 * For the files of store/ only. A packed content is stored as a delta (delta.h) in place of its
 * plain file. These use no connection. Invariants:
 *
 * 1. A base is in the same pool and has a higher number, so each chain ends, at a plain file.
 * 2. A base is frozen, durable and not on the unsynced list. So is a packed content.
 * 3. One form of a content is durable before the other is deleted. If both exist, the plain counts.
 * 4. Chains are read under a shared flock of the pool's directory, and changed under an exclusive
 *    one. It is taken after the database's write lock, never before.
 */

#define DELTA_SUFFIX ".delta"
#define UNFINISHED_SUFFIX ".new" /* outlasts the exclusive lock only after a kill */

char *delta_path(const struct store *store, int64_t content);

bool content_is_plain(const struct store *store, int64_t content);

/* Returns the locked descriptor. operation is as for flock(). */
int pool_lock(const struct store *store, int pool, int operation);

/* For content_open(), which has found no plain file. */
int packed_open(const struct store *store, int64_t content, bool only_path);

/*
 * Returns a nameless and synced delta of one plain content against another. Fails with -ECANCELED
 * if that would save little, as on a file system on which the two share blocks already.
 */
int packed_prepare(const struct store *store, int64_t content, int64_t base);

/* Replaces the plain file with that delta. -EAGAIN if the pool is locked or either file is gone. */
int packed_install(const struct store *store, int64_t content, int64_t base, int delta);

/* At most how many bytes unpacking takes. 0 if the content is plain, or cannot be rebuilt. */
int64_t packed_room_needed(const struct store *store, int64_t content);

/* Makes the content a plain file. If it is damaged, marks it so and fails with -EBADMSG. */
int packed_unpack(const struct store *store, int64_t content);

/*
 * With the pool locked, for a needed content that has a delta: makes it independent of contents
 * that are not needed. Where that fails, as on a full disk, adds those to the set kept (int64_t).
 */
int packed_detach(const struct store *store, int64_t content, content_filter *is_needed,
		  void *context, GHashTable *kept);

/* Fails with -ENOSPC if writing so many bytes would eat into the disk's reserve. */
int packed_check_room(const struct store *store, int64_t bytes);
