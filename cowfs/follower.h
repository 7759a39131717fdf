#pragma once

#include <stdbool.h>

/*
 * Runs cowfs-follow when the user's git has worked in a pinned git directory. That program acts as
 * a verb does, with the locks and the pause. The thread lasts as long as the process.
 */

/* dir is the workspace's. */
void follower_prepare(const char *dir);

/* For struct overlay_observer. */
void follower_note(bool outside);
