#pragma once

#include "requests.h"

/* The threads that take requests from the kernel. */
struct workers;

/* They raise SIGTERM when the mount is gone. They last as long as the process. */
int workers_start(struct workers **out, struct fuse_session *session, struct ws_error *err);

/* Waits for the requests that have been taken so far. */
void workers_settle(struct workers *all);

/* The same, and further requests wait in the kernel until workers_resume(). */
void workers_pause(struct workers *all);
void workers_resume(struct workers *all);
