/*
 * Lists directories through the daemon's own mount. One READDIRPLUS fills the kernel's caches for
 * all the files that a program would look up one by one. The threads last as long as the process.
 */

#include "daemon.h"

#include "base/real.h"

#include <sched.h>

/* Each thread's requests queue with those of the program's threads, of which git has 20. */
#define THREADS_MAX 16

/* The oldest paths are dropped beyond this, since the program has left those directories. */
#define WAITING_MAX 32

/* Listing a larger directory for the sake of a few files would cost too much. */
#define DIRECTORY_BYTES_MAX ((int64_t)128 * 1024)

/* Postponed listings start after this long without a read. */
#define LULL_US 5000

/* Bounds the postponed listings, for a program that never stops reading. */
#define LATER_MAX 16384

static struct {
	const char *mountpoint;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t added;
	GQueue paths; /* the latest first */
	guint threads, idle;
} prefetcher = { .lock = PTHREAD_MUTEX_INITIALIZER, .added = PTHREAD_COND_INITIALIZER };

static struct {
	_Atomic int64_t read_at;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t added;
	GQueue paths; /* the oldest first, as a second search would need them */
	bool has_thread;
} later = { .lock = PTHREAD_MUTEX_INITIALIZER, .added = PTHREAD_COND_INITIALIZER };

void prefetch_prepare(const char *mountpoint)
{
	prefetcher.mountpoint = mountpoint;
}

static char *await_path(void)
{
	HOLDING(&prefetcher.lock);
	prefetcher.idle++;
	while (g_queue_is_empty(&prefetcher.paths))
		pthread_cond_wait(&prefetcher.added, &prefetcher.lock);
	prefetcher.idle--;
	return g_queue_pop_head(&prefetcher.paths);
}

/* Closes this thread's copy of the FUSE device, or its request hangs if the daemon is killed. */
static bool drop_descriptors(void)
{
	if (unshare(CLONE_FILES) < 0)
		return false;
	thread_close_from(STDERR_FILENO + 1);
	return true;
}

static void *prefetch_thread(G_GNUC_UNUSED void *context)
{
	if (!drop_descriptors())
		return NULL;
	for (;;) {
		g_autofree char *path = await_path();
		g_autoptr(GPtrArray) names = NULL;
		struct file_info info;

		if (real_stat(path, &info) == 0 && info.size <= DIRECTORY_BYTES_MAX)
			real_list(path, &names);
	}
}

void prefetch_add(const char *path)
{
	HOLDING(&prefetcher.lock);
	g_queue_push_head(&prefetcher.paths, g_strconcat(prefetcher.mountpoint, path, NULL));
	if (prefetcher.paths.length > WAITING_MAX)
		g_free(g_queue_pop_tail(&prefetcher.paths));
	if (prefetcher.paths.length > prefetcher.idle && prefetcher.threads < THREADS_MAX)
		prefetcher.threads += thread_start(NULL, prefetch_thread, NULL) == 0;
	pthread_cond_signal(&prefetcher.added);
}

static char *await_later_path(void)
{
	HOLDING(&later.lock);

	while (g_queue_is_empty(&later.paths))
		pthread_cond_wait(&later.added, &later.lock);
	return g_queue_pop_head(&later.paths);
}

static void list_anew(const char *path)
{
	scoped_fd dir = real_open(path, O_RDONLY | O_DIRECTORY);
	g_autoptr(GPtrArray) names = NULL;
	struct file_info info;

	/* Drop the kernel's cached listing first. The last stat refreshes the cached atime. */
	if (dir >= 0 && posix_fadvise(dir, 0, 0, POSIX_FADV_DONTNEED) == 0 &&
	    real_list_at(dir, ".", &names) == 0)
		real_stat_at(dir, "", &info);
}

static void *relist_thread(G_GNUC_UNUSED void *context)
{
	if (!drop_descriptors())
		return NULL;
	for (;;) {
		g_autofree char *path = await_later_path();

		while (g_get_monotonic_time() < later.read_at + LULL_US)
			g_usleep(LULL_US);
		list_anew(path);
	}
}

void prefetch_add_later(const char *path)
{
	HOLDING(&later.lock);

	later.has_thread = later.has_thread || thread_start(NULL, relist_thread, NULL) == 0;
	if (later.paths.length < LATER_MAX)
		g_queue_push_tail(&later.paths, g_strconcat(prefetcher.mountpoint, path, NULL));
	pthread_cond_signal(&later.added);
}

void prefetch_note_read(void)
{
	later.read_at = g_get_monotonic_time();
}

void prefetch_cancel(void)
{
	HOLDING(&later.lock);

	g_queue_clear_full(&later.paths, g_free);
}
