#include "base/xattrs.h"

#include "base/io.h"

#include <errno.h>
#include <linux/limits.h>
#include <sys/xattr.h>

gboolean xattrs_next(GBytes *set, size_t *cursor, struct xattr *out)
{
	size_t total = 0;
	const char *data = set ? g_bytes_get_data(set, &total) : NULL;
	uint32_t size;

	if (*cursor >= total)
		return FALSE;
	size_t size_at = *cursor + strnlen(data + *cursor, total - *cursor) + 1;
	size_t value_at = size_at + sizeof(size);
	if (value_at > total)
		return FALSE;
	memcpy(&size, data + size_at, sizeof(size));
	size = GUINT32_FROM_LE(size);
	if (size > total - value_at)
		return FALSE;
	*out = (struct xattr){ data + *cursor, data + value_at, size };
	*cursor = value_at + size;
	return TRUE;
}

gboolean xattrs_find(GBytes *set, const char *name, struct xattr *out)
{
	for (size_t cursor = 0; xattrs_next(set, &cursor, out);)
		if (strcmp(out->name, name) == 0)
			return TRUE;
	return FALSE;
}

static void append(GByteArray *packed, struct xattr xattr)
{
	uint32_t size = GUINT32_TO_LE(xattr.size);

	g_byte_array_append(packed, (const void *)xattr.name, strlen(xattr.name) + 1);
	g_byte_array_append(packed, (const void *)&size, sizeof(size));
	g_byte_array_append(packed, xattr.value, xattr.size);
}

static GBytes *finish(GByteArray *packed)
{
	return packed->len ? g_bytes_new(packed->data, packed->len) : NULL;
}

GBytes *xattrs_with(GBytes *set, struct xattr change)
{
	g_autoptr(GByteArray) packed = g_byte_array_new();
	struct xattr kept;

	for (size_t cursor = 0; xattrs_next(set, &cursor, &kept);)
		if (strcmp(kept.name, change.name) != 0)
			append(packed, kept);
	if (change.value)
		append(packed, change);
	return finish(packed);
}

int xattrs_read(int fd, GBytes **set)
{
	struct fd_path path = fd_path(fd);
	ssize_t length = listxattr(path.text, NULL, 0);

	*set = NULL;
	if (length <= 0)
		return length == 0 || errno == ENOTSUP ? 0 : -errno;

	g_autoptr(GByteArray) packed = g_byte_array_new();
	g_autofree char *names = g_malloc(XATTR_LIST_MAX);
	g_autofree char *value = g_malloc(XATTR_SIZE_MAX);

	length = listxattr(path.text, names, XATTR_LIST_MAX);
	if (length < 0)
		return -errno;
	for (const char *name = names; name < names + length; name += strlen(name) + 1) {
		ssize_t size = getxattr(path.text, name, value, XATTR_SIZE_MAX);

		if (size >= 0)
			append(packed, (struct xattr){ name, value, size });
	}
	*set = finish(packed);
	return 0;
}
