#pragma once

#include "requests.h"

/*
 * Tells the kernel what to drop from its caches. That blocks behind waiting requests, so it has a
 * thread of its own, which lasts as long as the process.
 */
int notifier_start(const struct served *served, int device, struct ws_error *err);

/* For struct overlay_observer. */
void notifier_add(const struct invalidation *invalidation, void *context);

/* Waits until the kernel has acted on all notices so far. Requests must be served meanwhile. */
void notifier_wait(void);
