#include "base/thread.h"

#include <assert.h>
#include <glib.h>
#include <signal.h>
#include <unistd.h>

#define STACK_SIZE ((size_t)1024 * 1024)

/* The mutexes that this thread holds, outermost first. */
static _Thread_local const pthread_mutex_t *held[16];
static _Thread_local size_t held_count;

bool mutex_is_held(const pthread_mutex_t *mutex)
{
	for (size_t i = 0; i < held_count; i++)
		if (held[i] == mutex)
			return true;
	return false;
}

bool mutex_any_is_held(void)
{
	return held_count > 0;
}

pthread_mutex_t *mutex_lock(pthread_mutex_t *mutex)
{
	assert(!mutex_is_held(mutex) && held_count < G_N_ELEMENTS(held));
	pthread_mutex_lock(mutex);
	held[held_count++] = mutex;
	return mutex;
}

void mutex_unlock(pthread_mutex_t *mutex)
{
	assert(held_count > 0 && held[held_count - 1] == mutex);
	held_count--;
	pthread_mutex_unlock(mutex);
}

int thread_start(pthread_t *thread, void *(*work)(void *), void *context)
{
	pthread_attr_t attributes;
	pthread_t detached;
	sigset_t all, before;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	if (!thread)
		pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int code = pthread_create(thread ? thread : &detached, &attributes, work, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return -code;
}

void thread_close_from(int first)
{
	if (close_range(first, ~0U, 0) == 0)
		return;

	/* Before Linux 5.9, closefrom() would wait for ever for the main thread's list to empty. */
	g_autoptr(GDir) dir = g_dir_open("/proc/thread-self/fd", 0, NULL);
	int last = -1;

	for (const char *name; dir && (name = g_dir_read_name(dir));)
		last = MAX(last, (int)g_ascii_strtoll(name, NULL, 10));
	g_clear_pointer(&dir, g_dir_close);
	for (int fd = first; fd <= last; fd++)
		close(fd);
}
