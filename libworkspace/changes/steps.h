#pragma once

#include "changes/changes.h"
#include "git/staging.h"

/* The steps of changes_load(), in their order. Only for this directory. */

int flag_ignored(struct changes *changes, struct ws_error *err);
void flag_autorun(struct changes *changes);

/* Joins deletions and additions of one file. */
void find_renames(struct changes *changes);

/* Needs behind to be set. */
int flag_destroys(struct changes *changes, GPtrArray *some, struct ws_error *err);

/* A real repository's index, which is read once and belongs to changes. */
int changes_index(struct changes *changes, const struct git_repo *repo, const struct staging **out,
		  struct ws_error *err);

/* What follows a git directory in path: "" for the directory itself, NULL outside any. */
const char *changes_below_git(const struct changes *changes, const char *path);
