#pragma once

/*
 * Lists directories through the mount, which hands the kernel all their files at once where a
 * program would ask for them one by one. Its threads last as long as the process.
 */

void prefetch_prepare(const char *mountpoint);

/* For struct overlay_observer: the one lists at once, the other anew when the reading stops. */
void prefetch_add(const char *path);
void prefetch_add_later(const char *path);

void prefetch_note_read(void);

/* Drops what is to be listed later, which would keep the mount busy. */
void prefetch_give_up(void);
