#pragma once

/*
 * Lists directories through the mount, which hands the kernel all their files at once where a
 * program would ask for them one by one. Its threads last as long as the process.
 */

void primer_prepare(const char *mountpoint);

/* For struct tree_observer: the one lists at once, the other anew when the reading stops. */
void primer_add(const char *path);
void primer_add_later(const char *path);

void primer_note_read(void);

/* Drops what is to be listed later, which would keep the mount busy. */
void primer_give_up(void);
