#include "store/content.h"

#include "base/path.h"
#include "store/pools.h"
#include "store/sql.h"

#include <sys/mman.h>

#define POOL_COUNT (1 << 22)
#define SINGLE_SYNCS_MAX 16 /* more contents are synced with their whole file system */
#define BUCKET_SHIFT 10     /* a directory holds 1,024 contents */

char *content_path(const struct store *store, int64_t content)
{
	uint64_t pool = (uint64_t)content >> CONTENT_POOL_SHIFT;
	uint64_t serial = (uint64_t)content - (pool << CONTENT_POOL_SHIFT);

	return g_strdup_printf("%s/%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT,
			       store->content_dir, pool, serial >> BUCKET_SHIFT, serial);
}

int content_open(const struct store *store, int64_t content, int flags)
{
	g_autofree char *path = content_path(store, content);
	int fd = content ? open(path, flags | O_CLOEXEC, 0600) : memfd_create("empty", MFD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int content_create(const struct store *store, int64_t content)
{
	/* A writer that was killed may have left a file of this number, to which no row refers. */
	int flags = O_RDWR | O_CREAT | O_TRUNC;
	int fd = content_open(store, content, flags);

	if (fd != -ENOENT)
		return fd;
	g_autofree char *path = content_path(store, content);
	g_autofree char *bucket = path_parent(path);
	return g_mkdir_with_parents(bucket, 0700) < 0 ? -errno
						      : content_open(store, content, flags);
}

static int sync_directory(const char *path)
{
	scoped_fd dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return dir < 0 || (fsync(dir) < 0 && errno != EINVAL) ? -errno : 0;
}

int content_sync(const struct store *store, int64_t content, int fd)
{
	g_autofree char *path = content_path(store, content);
	g_autofree char *bucket = path_parent(path);
	g_autofree char *pool = path_parent(bucket);
	int rc = fsync(fd) < 0 ? -errno : sync_directory(bucket);

	return rc < 0 ? rc : sync_directory(pool);
}

int contents_sync(const struct store *store, int64_t first, int64_t end)
{
	int rc = 0;

	if (first >> CONTENT_POOL_SHIFT != end >> CONTENT_POOL_SHIFT)
		first = end >> CONTENT_POOL_SHIFT << CONTENT_POOL_SHIFT;
	if (end - first > SINGLE_SYNCS_MAX) {
		scoped_fd dir = open(store->content_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		return dir < 0 || syncfs(dir) < 0 ? -errno : 0;
	}
	for (int64_t content = first; rc == 0 && content < end; content++) {
		scoped_fd fd = content_open(store, content, O_RDONLY);

		if (fd != -ENOENT)
			rc = fd < 0 ? fd : content_sync(store, content, fd);
	}
	return rc;
}

void content_remove(const struct store *store, int64_t content)
{
	g_autofree char *path = content_path(store, content);

	unlink(path);
}

bool content_is_frozen(const struct counters *counters, int64_t content)
{
	return content < counters->thaw || content >= counters->next_content;
}

int content_new_pool(struct store *store)
{
	if (g_mkdir_with_parents(store->content_dir, 0700) < 0)
		return -errno;
	for (;;) {
		int pool = g_random_int_range(1, POOL_COUNT);
		g_autofree char *path = g_strdup_printf("%s/%d", store->content_dir, pool);

		if (mkdir(path, 0700) == 0) {
			store->counters.next_content = (int64_t)pool << CONTENT_POOL_SHIFT;
			store->counters.thaw = store->counters.next_content;
			return pools_add(store->dir, pool);
		}
		if (errno != EEXIST)
			return -errno;
	}
}

const char *content_home(const struct store *store)
{
	return store->content_dir;
}
