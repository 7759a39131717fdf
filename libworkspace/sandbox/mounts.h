#pragma once

#include "sandbox.h"

/* The sandbox's file system: what is mounted where. */

/* Appends bubblewrap's arguments for it as new strings, and prepares the mount points in /tmp. */
int mounts_arguments(const struct sandbox_spec *spec, GPtrArray *arguments, struct ws_error *err);

/* Whether a resolved path is passed through. */
bool mounts_is_shared(const struct policy *policy, const char *path);

/* Whether a resolved path is in a root or a share, so that it means the same inside. */
bool mounts_has_workplace(const struct policy *policy, const char *path);

/* Whether a resolved path is in a system directory that every sandbox can read. */
bool mounts_is_system(const char *path);

/* Whether a resolved path is one of which each sandbox has its own, unless a root covers it. */
bool mounts_is_private(const char *path);
