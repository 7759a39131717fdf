#pragma once

#include "store/store.h"
#include <stddef.h>
#include <stdint.h>

/*
 * A checksum that can follow writes at any offset. A file's is the sum of those of its parts, and
 * zeros add nothing. It finds writes that missed the disk, and is no defence against forgery.
 */

uint64_t checksum_bytes(const void *data, size_t size, int64_t offset);

/* That of the bytes of a file from offset up to end, or up to its own end. Holes cost nothing. */
int checksum_file(int fd, int64_t offset, int64_t end, uint64_t *out);

/*
 * The contents that may not be on the disk yet, or may still be written in place. A row can reach
 * the disk before its content, so each such content is listed with its checksum, in the commit of
 * that row. A content that is not listed is durable. repair.h reads the list after a power cut.
 */

/* The first size bytes of a content have this checksum. */
struct content_state {
	int64_t content, size;
	uint64_t checksum;
};

/* A larger copy is not read for its checksum: as a reflink it costs nothing otherwise. */
#define CHECKED_COPY_MAX ((int64_t)256 * 1024 * 1024)

struct unsynced {
	struct content_state written;
	struct content_state fsynced; /* as of its latest fsync; zero if it had none */
	bool is_unchecked; /* it began as such a copy, so its checksums only show changes */
};

/* Returns 1, or 0 if the content is not listed. */
int unsynced_get(struct store *store, int64_t content, struct unsynced *out);

/* All struct unsynced. */
int unsynced_read(struct store *store, GArray **out);

/* Whether contents are listed that were written before the disk was last mounted. */
bool unsynced_are_in_doubt(struct store *store);

/* For a daemon that ends: syncs the unchecked contents, or even a clean reboot would lose them. */
int unsynced_sync_unchecked(struct store *store);

/* The rest are for use in a transaction. Lists struct unsynced; the last for a content counts. */
int unsynced_put(struct store *store, const GArray *list);

/* Takes contents (int64_t) off the list, or all of them. */
int unsynced_remove(struct store *store, const GArray *contents);
int unsynced_clear(struct store *store);

/* Syncs all listed contents, which must be frozen, and clears the list. */
int unsynced_sync(struct store *store);
