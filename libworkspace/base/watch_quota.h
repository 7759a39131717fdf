#pragma once

#include <stdbool.h>

/*
 * Keeps the inotify watches of all the user's daemons within half of the user's limit, since
 * editors need watches too. A process has one quota, which any thread may use.
 */

/* Shares the quota with the processes that name the same directory. Call it first, or never. */
void watch_quota_share(const char *dir);

/* Returns whether one more watch may be added. If so, give it back when the watch ends. */
bool watch_quota_take(void);
void watch_quota_give_back(void);
