#pragma once

#include <pthread.h>

/* Starts a thread with a small stack that takes no signal. With a NULL thread it is detached. */
int thread_start(pthread_t *thread, void *(*work)(void *), void *context);
