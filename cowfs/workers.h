#pragma once

#include "requests.h"

/* The pool of threads that read and serve the requests of one FUSE connection. */
struct workers;

/* Answers FUSE_INIT, and starts the threads. They raise SIGTERM when the mount is gone. */
int workers_start(struct workers **out, struct fuse_session *session, struct ws_error *err);

/* Waits until the requests that are in progress have been served. */
void workers_drain(struct workers *all);

/* The same, and later requests wait in the kernel until workers_resume(). */
void workers_pause(struct workers *all);
void workers_resume(struct workers *all);
