#pragma once

#include <stdbool.h>

/* Some file systems take several spellings of a name for the same file. */

/*
 * A new string that is equal for all spellings of a name: letter case, Unicode form, invisible
 * characters, and the trailing dots that FAT drops. NULL if that is the name itself.
 */
char *casefold_name(const char *name);

/*
 * Whether other spellings of the last component of path lead to the same file. Neither it nor its
 * directory has to exist. This reads the disk, so ask only when two spellings have met.
 */
bool casefold_applies(const char *path);
