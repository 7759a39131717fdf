#pragma once

#include "base/places.h"

#include <glib.h>
#include <stdbool.h>

/* Recognizes a workspace's project at another path. */

/* Records in the workspace's directory what the project is now. A failure is ignored. */
void identity_save(const char *workspace_dir, const char *project);

bool identity_is_saved(const char *workspace_dir);

/* A new array with the identities of the current directory and its ancestors. */
GArray *identities_around_cwd(void);

/* The path among around to which the project of the workspace with that id has moved, or NULL. */
const char *identity_find_moved(const struct places *places, const char *id, const GArray *around);
