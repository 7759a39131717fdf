#pragma once

/* inotify events for the changes that no program made through the mount. */

#include "daemon.h"

#include "overlay/watchers.h"

/* events.c */

/* Starts the thread that raises them. */
int events_start(struct overlay *overlay, struct ws_error *err);

/* The observer's callback, which queues a change. setup must last as long as the process. */
void events_prepare(const struct view_setup *setup);
void events_add(const struct view_change *change);

/* Waits until the thread has left the mount and the overlay. The workers must run. */
void events_pause(void);
void events_resume(void);

/* Leaves the mount alone for a moment, so that an unmount does not find it busy. */
void events_rest(void);

/* event_calls.c */

/* Starts the thread that calls through the mount. Call it while the view is mounted. */
int event_calls_start(const char *mountpoint, struct overlay *overlay);

/* Has it raise events of overlay_events_of(), or a rescan's IN_ATTRIB, and waits for that. */
void event_calls_raise(const struct view_change *change, uint32_t mask);

/* Whether the request comes from that thread. If so, these answer it and change nothing. */
bool event_calls_is_caller(fuse_req_t req);
int event_calls_lookup(struct node *dir, const char *name, struct found *found);
int event_calls_getattr(struct node *node, struct found *found);
int event_calls_create(struct node *dir, const char *name, uint32_t mode, struct found *found);
int event_calls_remove_or_rename(void);

/* Whether a call needs to look up this name, so that the kernel must not cache it as missing. */
bool event_calls_forbid_negative(const char *name);
