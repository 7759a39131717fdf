/*
 * Each byte of an empty file stands for one watch, and a process locks a block of them at a time.
 * The kernel drops the locks of a process that is killed.
 */

#include "base/watch_quota.h"

#include "base/path.h"
#include "base/thread.h"

#include <assert.h>
#include <fcntl.h>

/* Bounds the locks that the kernel has to search. */
#define BLOCKS_MAX 256

static struct {
	pthread_mutex_t lock; /* guards the rest */
	int fd;               /* -1 if the quota is not shared */
	GArray *starts; /* off_t: the blocks that this process holds; NULL before the first use */
	off_t total, block_size, used;
} quota = { .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };

void watch_quota_share(const char *dir)
{
	g_autofree char *path = path_join(dir, "watches");
	HOLDING(&quota.lock);

	assert(!quota.starts);
	quota.fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
}

static off_t user_limit(void)
{
	static const char *const files[] = { "/proc/sys/fs/inotify/max_user_watches",
					     "/proc/sys/user/max_inotify_watches" };
	guint64 limit = G_MAXINT;

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *text = NULL;

		if (g_file_get_contents(files[i], &text, NULL, NULL))
			limit = MIN(limit, g_ascii_strtoull(text, NULL, 10));
	}
	return (off_t)limit;
}

static struct flock block_at(off_t start, short type)
{
	return (struct flock){ .l_type = type, .l_start = start, .l_len = quota.block_size };
}

/* Returns the start of a block that no process holds, or -1. */
static off_t find_block(void)
{
	for (off_t start = 0; start + quota.block_size <= quota.total;) {
		struct flock other = block_at(start, F_WRLCK);

		/* Unlike F_OFD_GETLK, this also reports the locks that quota.fd holds. */
		if (fcntl(quota.fd, F_GETLK, &other) < 0 || other.l_len == 0)
			return -1;
		if (other.l_type == F_UNLCK)
			return start;
		start = other.l_start + other.l_len;
	}
	return -1;
}

static bool add_block(void)
{
	off_t start = (off_t)quota.starts->len * quota.block_size;

	if (quota.fd < 0 && start + quota.block_size > quota.total)
		return false;
	while (quota.fd >= 0) {
		start = find_block();
		struct flock block = block_at(start, F_WRLCK);

		if (start >= 0 && fcntl(quota.fd, F_OFD_SETLK, &block) == 0)
			break;
		/* EAGAIN means that another process was faster. */
		if (start < 0 || errno != EAGAIN)
			return false;
	}
	g_array_append_val(quota.starts, start);
	return true;
}

bool watch_quota_take(void)
{
	HOLDING(&quota.lock);

	if (!quota.starts) {
		quota.starts = g_array_new(false, false, sizeof(off_t));
		quota.total = user_limit() / 2;
		quota.block_size = quota.total / BLOCKS_MAX + 1;
	}
	if (quota.used == quota.starts->len * quota.block_size && !add_block())
		return false;
	quota.used++;
	return true;
}

void watch_quota_give_back(void)
{
	HOLDING(&quota.lock);

	assert(quota.used > 0);
	guint last = quota.starts->len - 1;

	if (--quota.used > last * quota.block_size)
		return;
	struct flock block = block_at(g_array_index(quota.starts, off_t, last), F_UNLCK);

	if (quota.fd >= 0)
		fcntl(quota.fd, F_OFD_SETLK, &block);
	g_array_set_size(quota.starts, last);
}
