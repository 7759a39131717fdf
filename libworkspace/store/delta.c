#include "store/delta.h"

#include "base/io.h"
#include "store/unsynced.h"

#include <string.h>

#define MAGIC UINT64_C(0x61746c6564776f63) /* "cowdelta" */
#define BLOCK 4096
#define CHUNK ((int64_t)256 * 1024)

/* On disk, each field of these is little-endian. */
struct stored_header {
	uint64_t magic, base, size, checksum;
};

struct delta_range {
	int64_t offset, length;
	int64_t is_hole; /* otherwise the bytes follow */
};

struct comparison {
	int source, base;
	GArray *ranges;     /* struct delta_range: where source differs */
	int64_t bytes_left; /* that the delta may still take; negative once it is too large */
	uint64_t checksum;
};

static void add_range(struct comparison *comparison, struct delta_range range)
{
	GArray *ranges = comparison->ranges;
	struct delta_range *last =
		ranges->len ? &g_array_index(ranges, struct delta_range, ranges->len - 1) : NULL;

	if (last && last->is_hole == range.is_hole && last->offset + last->length == range.offset) {
		last->length += range.length;
	} else {
		g_array_append_val(ranges, range);
		comparison->bytes_left -= (int64_t)sizeof(range);
	}
	if (!range.is_hole)
		comparison->bytes_left -= range.length;
}

static int compare_data(struct comparison *comparison, int64_t offset, int64_t end)
{
	g_autofree char *ours = g_malloc(CHUNK);
	g_autofree char *theirs = g_malloc(CHUNK);

	for (; offset < end && comparison->bytes_left >= 0; offset += CHUNK) {
		int64_t count = MIN(CHUNK, end - offset);
		ssize_t in_source = read_all_at(comparison->source, ours, count, offset);
		ssize_t in_base = read_all_at(comparison->base, theirs, count, offset);

		if (in_source != count || in_base < 0)
			return -EIO;
		comparison->checksum += checksum_bytes(ours, count, offset);
		for (int64_t at = 0; at < count; at += BLOCK) {
			int64_t length = MIN(BLOCK, count - at);

			if (at + length > in_base || memcmp(ours + at, theirs + at, length) != 0)
				add_range(comparison,
					  (struct delta_range){ offset + at, length, 0 });
		}
	}
	return 0;
}

/* Every hole of source becomes a range, so that it is a hole again whatever the base has there. */
static int compare(struct comparison *comparison, int64_t size)
{
	int rc = 0;

	for (int64_t at = 0; rc == 0 && at < size && comparison->bytes_left >= 0;) {
		off_t data = lseek(comparison->source, at, SEEK_DATA);

		if (data < 0 && errno != ENXIO)
			return -errno;
		data = data < 0 ? size : data;
		if (data > at)
			add_range(comparison, (struct delta_range){ at, data - at, 1 });
		at = data < size ? lseek(comparison->source, data, SEEK_HOLE) : size;
		rc = at < 0 ? -errno : compare_data(comparison, data, at);
	}
	return rc;
}

static int copy_bytes(int target, int64_t to, int source, int64_t from, int64_t length)
{
	g_autofree char *buffer = g_malloc(MIN(CHUNK, length));
	int rc = 0;

	for (int64_t done = 0; rc == 0 && done < length; done += CHUNK) {
		int64_t count = MIN(CHUNK, length - done);
		ssize_t got = read_all_at(source, buffer, count, from + done);

		if (got != count)
			return got < 0 ? (int)got : -EBADMSG;
		rc = write_all_at(target, buffer, count, to + done);
	}
	return rc;
}

/* Converts to the byte order of the disk, or back. */
static struct delta_range swap_range(struct delta_range range)
{
	return (struct delta_range){ GINT64_TO_LE(range.offset), GINT64_TO_LE(range.length),
				     GINT64_TO_LE(range.is_hole) };
}

static int write_ranges(int delta, int source, const GArray *ranges)
{
	int64_t at = sizeof(struct stored_header);
	int rc = 0;

	for (guint i = 0; rc == 0 && i < ranges->len; i++) {
		struct delta_range range = g_array_index(ranges, struct delta_range, i);
		struct delta_range stored = swap_range(range);
		int64_t length = range.is_hole ? 0 : range.length;

		rc = write_all_at(delta, &stored, sizeof(stored), at);
		at += (int64_t)sizeof(stored);
		if (rc == 0)
			rc = copy_bytes(delta, at, source, range.offset, length);
		at += length;
	}
	return rc;
}

int delta_write(int delta, int source, int base, int64_t base_content)
{
	g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct delta_range));
	struct file_info info;
	int rc = real_stat_at(source, "", &info);

	if (rc < 0)
		return rc;

	/* The size counts towards the checksum, to which zeros add nothing. */
	struct comparison comparison = { source, base, ranges, info.blocks * 512 / 2, info.size };
	rc = compare(&comparison, info.size);
	if (rc < 0 || comparison.bytes_left < 0)
		return rc;

	const struct stored_header header = { GUINT64_TO_LE(MAGIC), GUINT64_TO_LE(base_content),
					      GUINT64_TO_LE(info.size),
					      GUINT64_TO_LE(comparison.checksum) };
	rc = write_all_at(delta, &header, sizeof(header), 0) ?: write_ranges(delta, source, ranges);
	return rc < 0 ? rc : 1;
}

int delta_read_header(int delta, struct delta_header *out)
{
	struct stored_header stored = { 0 };
	ssize_t got = read_all_at(delta, &stored, sizeof(stored), 0);

	*out = (struct delta_header){ GINT64_FROM_LE(stored.base), GINT64_FROM_LE(stored.size),
				      GUINT64_FROM_LE(stored.checksum) };
	if (got < 0)
		return (int)got;
	return got == sizeof(stored) && GUINT64_FROM_LE(stored.magic) == MAGIC && out->size >= 0
		       ? 0
		       : -EBADMSG;
}

static int punch_hole(int fd, int64_t offset, int64_t length)
{
	int mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;

	return TEMP_FAILURE_RETRY(fallocate(fd, mode, offset, length)) < 0 ? -errno : 0;
}

int delta_apply(int target, int64_t size, int delta)
{
	int64_t at = sizeof(struct stored_header);
	int rc = 0;

	while (rc == 0) {
		struct delta_range range = { 0 };
		ssize_t got = read_all_at(delta, &range, sizeof(range), at);

		if (got <= 0)
			return (int)got;
		range = swap_range(range);
		if (got != sizeof(range) || range.offset < 0 || range.length <= 0)
			return -EBADMSG;
		/* Ranges ascend, so the rest lie beyond size too. */
		if (range.offset >= size)
			return 0;

		int64_t length = MIN(range.length, size - range.offset);
		at += got;
		rc = range.is_hole ? punch_hole(target, range.offset, length)
				   : copy_bytes(target, range.offset, delta, at, length);
		if (length < range.length)
			break;
		at += range.is_hole ? 0 : length;
	}
	return rc;
}

int delta_verify(int fd, const struct delta_header *header)
{
	uint64_t checksum;
	int rc = checksum_file(fd, 0, header->size, &checksum);

	return rc ?: checksum + header->size == header->checksum ? 0 : -EBADMSG;
}
