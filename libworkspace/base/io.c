#include "base/io.h"

#include "base/scoped.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#define CHUNK ((int64_t)256 * 1024)
#define STREAM (-1) /* in place of an offset */

int write_all_at(int fd, const void *data, size_t size, int64_t offset)
{
	for (size_t done = 0; done < size;) {
		const char *from = (const char *)data + done;
		ssize_t count = offset == STREAM
					? write(fd, from, size - done)
					: pwrite(fd, from, size - done, offset + (off_t)done);

		if (count < 0 && errno != EINTR)
			return -errno;
		done += MAX(count, 0);
	}
	return 0;
}

int write_all(int fd, const void *data, size_t size)
{
	return write_all_at(fd, data, size, STREAM);
}

int write_file(const char *path, const void *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0)
		return -errno;
	int rc = write_all(fd, data, size);

	return close(fd) < 0 && rc == 0 ? -errno : rc;
}

ssize_t read_all_at(int fd, void *data, size_t size, int64_t offset)
{
	size_t done = 0;

	while (done < size) {
		char *to = (char *)data + done;
		ssize_t count = offset == STREAM ? read(fd, to, size - done)
						 : pread(fd, to, size - done, offset + (off_t)done);

		if (count == 0)
			break;
		if (count < 0 && errno != EINTR)
			return -errno;
		done += MAX(count, 0);
	}
	return (ssize_t)done;
}

ssize_t read_all(int fd, void *data, size_t size)
{
	return read_all_at(fd, data, size, STREAM);
}

int read_to_end(int fd, size_t limit, GBytes **out)
{
	g_autoptr(GString) data = g_string_new(NULL);
	char chunk[65536];
	ssize_t count;

	do {
		count = read_all(fd, chunk, sizeof(chunk));
		if (count < 0)
			return (int)count;
		if (data->len + count > limit)
			return -EFBIG;
		g_string_append_len(data, chunk, count);
	} while (count == sizeof(chunk));
	*out = g_string_free_to_bytes(g_steal_pointer(&data));
	return 0;
}

/* Where data next starts at or after offset, or size if only a hole is left. */
static int64_t next_data(int fd, int64_t offset, int64_t size)
{
	off_t found = lseek(fd, offset, SEEK_DATA);

	if (found < 0)
		return errno == ENXIO ? size : offset;
	return MIN(found, size);
}

static int copy_by_hand(int target, int source, int64_t from, int64_t to)
{
	g_autofree char *buffer = g_malloc(CHUNK);

	while (from < to) {
		ssize_t count = read_all_at(source, buffer, MIN(CHUNK, to - from), from);

		if (count <= 0)
			return (int)count;
		int rc = write_all_at(target, buffer, count, from);
		if (rc < 0)
			return rc;
		from += count;
	}
	return 0;
}

static int copy_range(int target, int source, int64_t from, int64_t to)
{
	while (from < to) {
		off_t out = from;

		if (copy_file_range(source, &from, target, &out, to - from, 0) <= 0)
			return copy_by_hand(target, source, from, to);
	}
	return 0;
}

int copy_data(int target, int source, int64_t size)
{
	bool cloned = ioctl(target, FICLONE, source) == 0;

	for (int64_t at = cloned ? size : next_data(source, 0, size); at < size;) {
		off_t hole = lseek(source, at, SEEK_HOLE);
		int64_t end = hole > at ? MIN(hole, size) : size;
		int rc = copy_range(target, source, at, end);

		if (rc < 0)
			return rc;
		at = next_data(source, end, size);
	}
	return ftruncate(target, size) < 0 ? -errno : 0;
}

int copy_to_new(const char *path, mode_t mode, int source)
{
	scoped_fd target = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	struct stat st;

	if (target < 0 || fstat(source, &st) < 0)
		return -errno;
	int rc = copy_data(target, source, st.st_size);

	return close(take_fd(&target)) < 0 && rc == 0 ? -errno : rc;
}

int same_start(int a, int b, int64_t size)
{
	int64_t chunk = MIN(size, CHUNK);
	g_autofree char *left = g_malloc(chunk);
	g_autofree char *right = g_malloc(chunk);

	for (int64_t at = 0; at < size; at += chunk) {
		int64_t in_a = next_data(a, at, size), in_b = next_data(b, at, size);

		at = MIN(in_a, in_b);
		ssize_t got_a = read_all_at(a, left, MIN(chunk, size - at), at);
		ssize_t got_b = read_all_at(b, right, MIN(chunk, size - at), at);

		if (got_a < 0 || got_b < 0)
			return (int)MIN(got_a, got_b);
		if (got_a != got_b || memcmp(left, right, got_a) != 0)
			return 0;
	}
	return 1;
}

int same_data(int a, int b)
{
	struct stat st_a, st_b;

	if (fstat(a, &st_a) < 0 || fstat(b, &st_b) < 0)
		return -errno;
	return st_a.st_size == st_b.st_size ? same_start(a, b, st_a.st_size) : 0;
}

struct fd_path fd_path(int fd)
{
	struct fd_path path;

	g_snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

bool file_has_sha256(const char *path, const char *expected)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
	g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
	g_autofree char *sum =
		bytes ? g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes) : NULL;

	return !g_strcmp0(sum, expected);
}
