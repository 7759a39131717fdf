#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread with a small stack that takes no signal. With a NULL thread it is detached. */
int thread_start(pthread_t *thread, void *(*work)(void *), void *context);

/* closefrom() for a thread that has unshared its descriptors. */
void thread_close_from(int first);

/*
 * Lock and unlock a mutex, and record for each thread which mutexes it holds. A thread must unlock
 * them in the reverse order. pthread_cond_wait() needs no wrapper. mutex_lock() returns mutex.
 */
pthread_mutex_t *mutex_lock(pthread_mutex_t *mutex);
void mutex_unlock(pthread_mutex_t *mutex);

/* Whether the calling thread holds the mutex. For assertions. */
bool mutex_is_held(const pthread_mutex_t *mutex);
bool mutex_any_is_held(void);

static inline void mutex_unlock_scoped(pthread_mutex_t **mutex)
{
	mutex_unlock(*mutex);
}

#define scoped_mutex __attribute__((cleanup(mutex_unlock_scoped), unused)) pthread_mutex_t *

/* Holds a mutex until the scope ends. ThreadSanitizer would not see a GMutex. */
#define HOLDING(mutex) scoped_mutex held = mutex_lock(mutex)
