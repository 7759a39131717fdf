#include "primer.h"

#include "base/real.h"
#include "base/thread.h"

#include <sched.h>

/* Each waits in line with the program's threads, of which git has 20. */
#define THREADS_MAX 16

/* A program has long left a directory that has waited behind more. */
#define WAITING_MAX 32

/* Listing a larger one for the sake of a few files would cost too much. */
#define DIRECTORY_BYTES_MAX ((int64_t)128 * 1024)

static struct {
	const char *mountpoint;
	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t added;
	GQueue paths; /* the latest first */
	guint threads, idle;
} primer = { .lock = PTHREAD_MUTEX_INITIALIZER, .added = PTHREAD_COND_INITIALIZER };

void primer_prepare(const char *mountpoint)
{
	primer.mountpoint = mountpoint;
}

static char *await_path(void)
{
	pthread_mutex_lock(&primer.lock);
	primer.idle++;
	while (g_queue_is_empty(&primer.paths))
		pthread_cond_wait(&primer.added, &primer.lock);
	primer.idle--;

	char *path = g_queue_pop_head(&primer.paths);
	pthread_mutex_unlock(&primer.lock);
	return path;
}

static void *keep_priming(G_GNUC_UNUSED void *context)
{
	/* If the daemon is killed, only the closing of the device ends a wait for its answer. */
	if (unshare(CLONE_FILES) < 0)
		return NULL;
	closefrom(STDERR_FILENO + 1);
	for (;;) {
		g_autofree char *path = await_path();
		g_autoptr(GPtrArray) names = NULL;
		struct file_info info;

		if (real_stat(path, &info) == 0 && info.size <= DIRECTORY_BYTES_MAX)
			real_list(path, &names);
	}
}

void primer_add(const char *path)
{
	pthread_mutex_lock(&primer.lock);
	g_queue_push_head(&primer.paths, g_strconcat(primer.mountpoint, path, NULL));
	if (primer.paths.length > WAITING_MAX)
		g_free(g_queue_pop_tail(&primer.paths));
	if (primer.paths.length > primer.idle && primer.threads < THREADS_MAX)
		primer.threads += thread_start(NULL, keep_priming, NULL) == 0;
	pthread_cond_signal(&primer.added);
	pthread_mutex_unlock(&primer.lock);
}
