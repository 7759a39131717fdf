#pragma once

#include <stdbool.h>

/*
 * Runs cowfs-follow in the background when the user's git has written in a pinned repository. That
 * program locks and pauses the workspace like any command, and drops pins that hold no work.
 */

/* dir is the workspace's directory, whose name is the id. It must last as long as the process. */
void follower_prepare(const char *dir);

/* The observer's git_ran callback. Schedules a run if one could drop a pin. */
void follower_note(bool outside);
