#pragma once

#include "base/places.h"

#include <stdbool.h>

/* What workspaces are called, and which one belongs to the current directory. */

bool name_is_valid(const char *name);

/* -EINVAL, with the rule, for one that is not valid. */
int name_check(const char *name, struct ws_error *err);

/*
 * Two projects may use one name, so a name has a full form: NAME=HASH, with a hash of the project's
 * path. These return new strings. project is NULL where it cannot be read.
 */
char *name_in_full(const char *name, const char *project);
char *name_in_short(const char *name);

/* The name of a project's default workspace, as a new string. */
char *name_of_project(const char *project);

/* The project of the current directory. */
int project_find(const struct places *places, char **project, struct ws_error *err);

/* Whether the current directory is in project, and in no other repository. */
bool project_is_here(const struct places *places, const char *project);

/* Whether the current directory is in another project: a repository, or one with a workspace. */
bool project_is_foreign(const struct places *places, const char *project);
