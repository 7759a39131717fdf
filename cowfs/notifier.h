#pragma once

#include "requests.h"

/*
 * Sends invalidations to the kernel. The kernel may block one until a request is answered, so a
 * thread of its own sends them, and holds no lock meanwhile.
 */
int notifier_start(const struct served *served, int device, struct ws_error *err);

/* The observer's invalidation callback, which queues one. context is the struct served. */
void notifier_add(const struct invalidation *invalidation, void *context);

/* Waits until the kernel has handled all invalidations so far. The workers must be running. */
void notifier_wait(void);
