#pragma once

/*
 * Lists directories through the mount, which hands the kernel all their files at once where a
 * program would ask for them one by one. Its threads last as long as the process.
 */

void primer_prepare(const char *mountpoint);

/* For struct tree_observer. */
void primer_add(const char *path);
