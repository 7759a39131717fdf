#pragma once

#include "base/places.h"

#include <stdbool.h>

/* What workspaces are called, and which one belongs to the current directory. */

bool name_is_valid(const char *name);

/* -EINVAL, with the rule, for one that is not valid. */
int name_check(const char *name, struct ws_error *err);

/* The name of a project's default workspace, as a new string. */
char *name_of_project(const char *project);

/* The project of the current directory. */
int project_find(const struct places *places, char **project, struct ws_error *err);
