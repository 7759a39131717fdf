#include "base/thread.h"

#include <signal.h>

#define STACK_SIZE ((size_t)1024 * 1024)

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
