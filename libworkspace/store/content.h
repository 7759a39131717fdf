#pragma once

#include "store/store.h"

/*
 * File contents: files named by number. The high bits are a pool, to which only one layer
 * adds; forks share pools. Number 0 is the empty content, and has no file.
 *
 * These use no connection, and are safe from any thread unless they say otherwise.
 */

#define CONTENT_POOL_SHIFT 40

char *content_path(const struct store *store, int64_t content);

/*
 * Returns a descriptor. A packed content (pack.h) is rebuilt for each O_RDONLY, which fails with
 * -ENOSPC without room and with -EIO if it is damaged. O_PATH only tells whether it exists.
 */
int content_open(const struct store *store, int64_t content, int flags);

/* The disk space that a content takes, plain or packed. 0 if it is missing. */
int64_t content_disk_size(const struct store *store, int64_t content);

/* Creates the empty file for a number taken from counters->next_content. Returns a descriptor. */
int content_create(const struct store *store, int64_t content);

/* The same as a hard link to the open file fd. Such a content must never be written or cut. */
int content_link(const struct store *store, int64_t content, int fd);

/* The loose objects that are linked in each of git's 256 directories. Git packs them at 27. */
#define KEPT_LOOSE_MAX 32

/* The bytes of git's objects that are copied where no link can be made, as to another disk. */
#define KEPT_COPIES_MAX ((int64_t)64 * 1024 * 1024)

/* Syncs only the names of the contents from first up to end, which is all that links need. */
int contents_sync_names(const struct store *store, int64_t first, int64_t end);

/* Syncs an open content and the directories that name it. */
int content_sync(const struct store *store, int64_t content, int fd);

/* Syncs contents (int64_t), as far as they exist. */
int contents_sync(const struct store *store, const GArray *contents);

/* Syncs the contents that this connection has allocated, from number first on. */
int contents_sync_new(struct store *store, int64_t first);

/* Syncs the whole file system, which also waits for what other programs wrote. */
int contents_sync_disk(const struct store *store);

enum damage {
	DAMAGE_LOST, /* bytes that were written are missing */
	DAMAGE_TORN, /* it has all that was fsynced, overwritten with a part of what came later */
};

/* Renames a content's file, so that content_open() fails as it does for a missing one. */
int content_mark_damaged(const struct store *store, int64_t content, enum damage damage);

/* For the mount: also opens a torn content, from which a database can recover. Fails with -EIO. */
int content_open_in_view(const struct store *store, int64_t content, int flags);

/* Not for a content that a checkpoint has had, or that was frozen and present: it may be a base. */
void content_remove(const struct store *store, int64_t content);

/* The disk space of one pool's contents from first up to end. Links to real files take none. */
int64_t contents_disk_size(const struct store *store, int64_t first, int64_t end);

bool content_is_frozen(const struct counters *counters, int64_t content);

/* In a transaction: freezes all contents, and starts a new pool for later ones. */
int content_new_pool(struct store *store);

/* The directory that holds all pools. */
const char *content_home(const struct store *store);

/*
 * A layer's directory has a marker file for each pool that the layer uses, so that its space can
 * be freed even if its database cannot be read.
 */

/* A new array of the pools (int) that dir has markers for. */
int pools_read(const char *dir, GArray **pools);
int pools_add(const char *dir, int pool);
void pools_remove(const char *dir, int pool);

/* Adds a marker for each of pools, and syncs them. */
int pools_add_all(const char *dir, const GArray *pools);

/* Appends the contents (int64_t) of the present rows or, if present is false, of past rows. */
int contents_read(struct store *store, bool present, GArray *contents);

/* Appends the writable contents that the current edit drops. before is from the edit's start. */
int contents_dropped(struct store *store, const struct counters *before, GArray *contents);

/* Of the files whose rows ended in generation: the oldest generation that holds data, or 0. */
int64_t contents_ended_since(struct store *store, int64_t generation);

typedef bool content_filter(int64_t content, void *context);

/*
 * Deletes each content of a pool for which is_needed is false, and first gives the deltas that
 * depend on it another base. Returns how many files are left.
 */
int64_t pool_prune(const char *content_dir, int pool, content_filter *is_needed, void *context);

int pool_delete(const char *content_dir, int pool);
