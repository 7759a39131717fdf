#pragma once

#include <stdbool.h>

/*
 * Whether a program has a real regular file open for writing, or holds a lock on it. Replacing such
 * a file loses what the program writes afterwards. For a database a reader counts too: it would
 * never see another row. On a network file system, and for another user's file, only locks are
 * seen.
 */
bool real_is_busy(const char *path);
bool real_is_busy_at(int dir, const char *name);

/* Whether the file starts with SQLite's header. */
bool file_is_database(int fd);
