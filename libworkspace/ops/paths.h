#pragma once

/* Sets of paths that own their strings. */

#include <glib.h>

GHashTable *paths_new(void);
/* Adds path and the directories above it. The set must have those for all that it holds. */
void paths_add_with_parents(GHashTable *paths, const char *path);
