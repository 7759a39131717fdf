#pragma once

#include "base/places.h"
#include "session/workspace.h"
#include <stdbool.h>

/*
 * The user's workspaces, each a directory in the state directory. That directory's name is the
 * workspace's id: its name, in full if another project had the short one first.
 */

/* In that directory: the path of its project, and nothing else. */
#define PROJECT_FILE "project"

/* Sorted. The array owns them. */
int ws_ids(const struct places *places, GPtrArray **ids, struct ws_error *err);

char *ws_directory(const struct places *places, const char *id);

/* A new string; NULL if it cannot be read. */
char *ws_read_project(const struct places *places, const char *id);

/*
 * The workspace that a short or full name means in the current directory: the current project's,
 * or else the only one. *id is a new string, or NULL if there is none. -ENOTUNIQ for several.
 */
int ws_resolve(const struct places *places, const char *name, char **id, struct ws_error *err);

/* New paths: the directory of all contents, and the /tmp of a workspace. */
char *ws_content_home(const struct places *places);
char *ws_tmp(const struct ws_workspace *ws);

/* As ws_open() with WS_EXISTING, but without a store, so it works on a damaged workspace. */
int ws_locate(struct ws_workspace **out, const char *name, struct ws_error *err);

/* The same two by id, which means one workspace in every directory. */
int ws_open_id(struct ws_workspace **out, const char *id, struct ws_error *err);
int ws_locate_id(struct ws_workspace **out, const char *id, struct ws_error *err);

/* Puts a layer into the new directory dir. */
typedef int ws_filler(const char *dir, void *context, struct ws_error *err);

/* Makes a workspace, whole or not at all. -EEXIST if the project has one of that name. */
int ws_create(const struct places *places, const char *name, const char *project, ws_filler *fill,
	      void *context, struct ws_error *err);

/* Closes the store and removes the directory, but not the contents. -EBUSY while it is mounted. */
int ws_remove(struct ws_workspace *ws, struct ws_error *err);

/* When the layer or its log was last written. */
int64_t ws_last_use(const struct ws_workspace *ws);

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
