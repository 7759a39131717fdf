#pragma once

#include "store/rows.h"

/* One state of a path: in the view, in its base, or among the real files. */
struct version {
	uint32_t mode; /* 0: nothing is there */
	int64_t size, mtime;

	/* A regular file's data is in content or, if that is 0, in the file at origin. */
	int64_t content;
	const char *origin;
	struct fingerprint fingerprint; /* of the real file that it was read from, or zero */

	const char *target; /* of a symlink */
	int64_t node;       /* its row in the layer, or 0; hard links share it */
};

/* The version of a path where nothing is. */
extern const struct version no_version;

/* Whether it is a regular file or a symlink. */
bool version_has_content(const struct version *version);

/*
 * Opens a regular file's data for reading. Returns -ESTALE if the data was only at the origin, and
 * that file is gone or no longer matches the fingerprint.
 */
int version_open(struct store *store, const struct version *version);

/* Whether its content was damaged by a power cut, or deleted by something other than cowfs. */
bool version_is_lost(const struct store *store, const struct version *version);
#define VERSION_LOST "its content is missing from the store, or damaged"

/* Returns how many of the file's bytes lie in holes. Small files count as having none. */
int64_t version_holes(struct store *store, const struct version *version);
/* The limit on holes for one commit or comparison, since git and checksums read them in full. */
#define HOLES_MAX ((int64_t)1024 * 1024 * 1024)
/* Reads a file's data or a symlink's target, with a NUL after it. -EFBIG past MERGE_SIZE_MAX. */
int version_read(struct store *store, const struct version *version, GBytes **out);

/* Returns 1 if both have the same type and bytes, else 0. Permissions do not count. */
int version_same_data(struct store *store, const struct version *a, const struct version *b);

/* Whether both have the same mode and data. Data that cannot be read counts as different. */
bool versions_agree(struct store *store, const struct version *a, const struct version *b);

/* Whether both have the same mode, and data that is known to be equal without reading it. */
bool version_identical(const struct version *a, const struct version *b);

/* Converts a base row. The version's strings are put in strings. */
struct version version_of_base(const struct base_row *row, GStringChunk *strings);

/* Looks up the real file at path; mode 0 if there is none. Its strings are put in strings. */
int version_of_real(struct version *out, const char *path, GStringChunk *strings);

/* Reads the extended attributes (base/xattrs.h) that a version of the view had at generation. */
int version_xattrs(struct store *store, int64_t generation, const struct version *version,
		   GBytes **set);
