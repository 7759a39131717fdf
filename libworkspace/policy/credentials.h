#pragma once

#include <stdbool.h>

/*
 * Whether the real file at path holds a credential, by its first MiB. One that is there and cannot
 * be read is taken to.
 */

bool file_holds_key(const char *path);

/* A token or password in a tool's settings. A reference to a variable is none. */
bool file_holds_login(const char *path);

/* Whether the name marks a file as one to copy and fill in, like .env.example. */
bool name_is_sample(const char *name);
