#pragma once

#include "layer/diff.h"

/*
 * An absolute path with its symlinks resolved as the view has them; it need not exist. A symlink
 * that the sandbox made or changed stands for itself if it comes last, or replaced a directory.
 */
char *resolve_in_view(const struct layer_diff *diff, const char *path);

/* Where the view's symlink at path leads. */
char *resolve_target(const struct layer_diff *diff, const char *path, const char *target);
