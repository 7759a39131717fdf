#pragma once

#include <pthread.h>

/* Starts a thread with a small stack that takes no signal. With a NULL thread it is detached. */
int thread_start(pthread_t *thread, void *(*work)(void *), void *context);

/* closefrom() for a thread that has unshared its descriptors. */
void thread_close_from(int first);

static inline pthread_mutex_t *mutex_take(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void mutex_give_back(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define scoped_mutex __attribute__((cleanup(mutex_give_back), unused)) pthread_mutex_t *

/* Holds a mutex until the scope ends. ThreadSanitizer would not see a GMutex. */
#define HOLDING(mutex) scoped_mutex held = mutex_take(mutex)
