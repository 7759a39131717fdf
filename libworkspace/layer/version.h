#pragma once

#include "store/rows.h"

/* What is at a path at one time: in the view, at its base, or among the real files. */
struct version {
	uint32_t mode; /* 0: nothing is there */
	int64_t size, mtime;

	/* A regular file's bytes are in content, else at origin, else there are none. */
	int64_t content;
	const char *origin;
	struct fingerprint fingerprint; /* of the real file that this is or was; zero if none */

	const char *target; /* of a symlink */
	int64_t node;       /* its row in the layer, or 0; hard links share it */
};

/* Whether it is a regular file or a symlink. */
bool version_has_content(const struct version *version);

/*
 * Opens a regular file's bytes. -ESTALE if they were only at its origin, and that has gone or no
 * longer matches a print.
 */
int version_open(struct store *store, const struct version *version);

/* Whether its content was damaged by a power cut, or deleted by something other than cowfs. */
bool version_is_lost(const struct store *store, const struct version *version);
#define VERSION_LOST "its content is missing from the store, or damaged"

/* How many of its bytes lie in holes. */
int64_t version_holes(struct store *store, const struct version *version);
/* Git and checksums read every byte of a hole. This is the most for one commit or comparison. */
#define HOLES_MAX ((int64_t)1024 * 1024 * 1024)
/* A regular file's bytes or a symlink's target, then a NUL. -EFBIG past MERGE_SIZE_MAX. */
int version_read(struct store *store, const struct version *version, GBytes **out);

/* Returns 1 if both have the same type and bytes, else 0. Permissions do not count. */
int version_same_data(struct store *store, const struct version *a, const struct version *b);

/* Whether two versions are the same to a reader. Bytes that cannot be read are not. */
bool versions_agree(struct store *store, const struct version *a, const struct version *b);

/* Whether a and b are one stored state, so that they are equal without reading them. */
bool version_identical(const struct version *a, const struct version *b);

struct version version_of_base(const struct base_row *row, GStringChunk *strings);

/* What is really at path now; mode 0 if nothing. The version's strings are put in strings. */
int version_of_real(struct version *out, const char *path, GStringChunk *strings);

/* The extended attributes (base/xattrs.h) that a version in the view had at that generation. */
int version_xattrs(struct store *store, int64_t generation, const struct version *version,
		   GBytes **set);
