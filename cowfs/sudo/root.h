#pragma once

#include <sys/types.h>

/*
 * Makes this process appear as uid and gid, in a new user namespace that maps only the user. So it
 * gains power over nothing but the user's own files in the sandbox. Returns a negative errno.
 */
int become(uid_t uid, gid_t gid);
