#pragma once

/*
 * Lists directories through the daemon's own mount. One READDIRPLUS fills the kernel's caches for
 * all the files that a program would look up one by one. The threads last as long as the process.
 */

void prefetch_prepare(const char *mountpoint);

/* The observer's callbacks. The first lists a directory at once, the second when reads pause. */
void prefetch_add(const char *path);
void prefetch_add_later(const char *path);

/* Call for each read request. It postpones the listings of prefetch_add_later(). */
void prefetch_note_read(void);

/* Cancels the postponed listings, which would keep the mount busy. */
void prefetch_cancel(void);
