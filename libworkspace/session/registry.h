#pragma once

#include "session/workspace.h"

/*
 * Names, finds, creates and removes workspaces. Each is a directory in STATE/workspaces. Two
 * projects may use one name, so a name also has a full form: NAME=HASH, with a hash of the
 * project's path. A workspace's id is the name of its directory: the short name, or the full one if
 * another project took the short one first. All strings that are returned are new.
 */

/* The file in a workspace's directory that holds the path of its project. */
#define PROJECT_FILE "project"

/* Convert between the two forms. project is NULL if PROJECT_FILE is unreadable. */
char *name_in_full(const char *name, const char *project);
char *name_in_short(const char *name);

/* The name of a project's default workspace. */
char *name_of_project(const char *project);

/* Finds the project of the current directory: as a rule, the top of its git work tree. */
int project_find(const struct places *places, char **project, struct ws_error *err);

/* Lists the ids of all workspaces, sorted. The array owns them. */
int ws_ids(const struct places *places, GPtrArray **ids, struct ws_error *err);

/*
 * Finds the id for a short or full name: the current project's workspace of that name, or else the
 * only one. *id is NULL if there is none. -ENOTUNIQ if there are several.
 */
int ws_resolve(const struct places *places, const char *name, char **id, struct ws_error *err);

/* Reads a workspace's PROJECT_FILE. NULL if it is missing or damaged. */
char *ws_read_project(const struct places *places, const char *id);

/* The paths of a workspace's directory, of the contents that all share, and of its /tmp. */
char *ws_directory(const struct places *places, const char *id);
char *ws_content_home(const struct places *places);
char *ws_tmp(const struct ws_workspace *ws);

/* Creates a workspace atomically. fill puts a store into dir. -EEXIST if the name is in use. */
typedef int ws_filler(const char *dir, void *context, struct ws_error *err);
int ws_create(const struct places *places, const char *name, const char *project, ws_filler *fill,
	      void *context, struct ws_error *err);

/* Gives a workspace that is not mounted another project. Only ws_close() may follow. */
int ws_set_project(struct ws_workspace *ws, const char *project, struct ws_error *err);

/* Closes the store and removes the directory, but not the contents. -EBUSY while it is mounted. */
int ws_remove(struct ws_workspace *ws, struct ws_error *err);
