#pragma once

#include <glib.h>

/*
 * A file's extended attributes, packed into one value; NULL is the empty set. Each is its name,
 * a NUL, the value's size as 32 bits little-endian, and the value.
 */

struct xattr {
	const char *name;
	const void *value;
	size_t size;
};

/* Steps through a set; *cursor starts at 0. */
gboolean xattrs_next(GBytes *set, size_t *cursor, struct xattr *out);

gboolean xattrs_find(GBytes *set, const char *name, struct xattr *out);

/* A new set in which change.name has change.value, or is absent if that is NULL. */
GBytes *xattrs_with(GBytes *set, struct xattr change);

/* Reads those that the user may read. fd may be an O_PATH descriptor. */
int xattrs_read(int fd, GBytes **set);
