/*
 * Lists directories through the daemon's own mount. One READDIRPLUS fills the kernel's caches for
 * all the files that a program would look up one by one. Also refreshes the attributes that reads
 * have made the kernel drop. The threads last as long as the process.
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

/* Refreshes start after this long without a read, or without any request. */
#define LULL_US 5000

/* Bounds each queue of refreshes, for a program that never stops reading. */
#define LATER_MAX 65536

static struct {
	const char *mountpoint;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t added;
	GQueue paths; /* the latest first */
	guint threads, idle;
} prefetcher = { .lock = PTHREAD_MUTEX_INITIALIZER, .added = PTHREAD_COND_INITIALIZER };

static struct {
	atomic_uint thread_id;
	_Atomic int64_t read_at, request_at; /* of the latest ones from anyone else */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t added;
	GQueue listings, stats; /* paths, the oldest first, as a second search would need them */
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

/* With a copy of the FUSE device, this thread's request would hang if the daemon is killed. */
bool prefetch_drop_descriptors(void)
{
	if (unshare(CLONE_FILES) < 0)
		return false;
	thread_close_from(STDERR_FILENO + 1);
	return true;
}

static void *prefetch_thread(G_GNUC_UNUSED void *context)
{
	if (!prefetch_drop_descriptors())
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
	if (preload_is_caller())
		return;
	HOLDING(&prefetcher.lock);
	g_queue_push_head(&prefetcher.paths, g_strconcat(prefetcher.mountpoint, path, NULL));
	if (prefetcher.paths.length > WAITING_MAX)
		g_free(g_queue_pop_tail(&prefetcher.paths));
	if (prefetcher.paths.length > prefetcher.idle && prefetcher.threads < THREADS_MAX)
		prefetcher.threads += thread_start(NULL, prefetch_thread, NULL) == 0;
	pthread_cond_signal(&prefetcher.added);
}

/* Waits for work, and returns its path unless it is not due yet. */
static char *take_later_path(bool *is_listing)
{
	HOLDING(&later.lock);

	while (!later.listings.length && !later.stats.length)
		pthread_cond_wait(&later.added, &later.lock);
	/* A listing saves a program many requests. A stat saves one, so it must delay none. */
	*is_listing = later.listings.length > 0;
	if (g_get_monotonic_time() < (*is_listing ? later.read_at : later.request_at) + LULL_US)
		return NULL;
	return g_queue_pop_head(*is_listing ? &later.listings : &later.stats);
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

static void *refresh_thread(G_GNUC_UNUSED void *context)
{
	if (!prefetch_drop_descriptors())
		return NULL;
	later.thread_id = gettid();
	for (;;) {
		bool is_listing;
		g_autofree char *path = take_later_path(&is_listing);
		struct file_info info;

		if (!path)
			g_usleep(LULL_US);
		else if (is_listing)
			list_anew(path);
		else
			real_stat(path, &info);
	}
}

static void postpone(GQueue *queue, const char *path)
{
	/* The preloader refreshes what it reads. */
	if (preload_is_caller())
		return;
	HOLDING(&later.lock);

	later.has_thread = later.has_thread || thread_start(NULL, refresh_thread, NULL) == 0;
	if (queue->length < LATER_MAX)
		g_queue_push_tail(queue, g_strconcat(prefetcher.mountpoint, path, NULL));
	pthread_cond_signal(&later.added);
}

void prefetch_add_later(const char *path)
{
	postpone(&later.listings, path);
}

void prefetch_add_stat(const char *path)
{
	postpone(&later.stats, path);
}

void prefetch_note_request(uint32_t thread_id)
{
	if (thread_id != later.thread_id)
		later.request_at = g_get_monotonic_time();
}

void prefetch_note_read(void)
{
	later.read_at = g_get_monotonic_time();
}

void prefetch_cancel(void)
{
	HOLDING(&later.lock);

	g_queue_clear_full(&later.listings, g_free);
	g_queue_clear_full(&later.stats, g_free);
}

#ifdef __SANITIZE_THREAD__
/*
 * ThreadSanitizer assumes one descriptor table. Some threads have their own, so it reports false
 * races on equal descriptor numbers. A "race:" line also hides real races below that function.
 */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
	return "race_top:interceptor_close\n"
	       "race:apart_thread\n"
	       "race:spawn_job_thread\n"
	       "race:detach_descriptors\n";
}
#endif
