#pragma once

#include "changes/changes.h"

/* The steps of changes_load(), in their order. Only for this directory. */

int flag_ignored(struct changes *changes, struct ws_error *err);

/* The policy knows only the project's git config, so flag_ignored() calls this for nested ones. */
void flag_git_places(struct changes *changes, const struct git_repo *repo);

/* Adds autorun, secret and scratch. */
void flag_by_policy(struct changes *changes);

/* Joins deletions and additions of one file. */
void find_renames(struct changes *changes);

/* These make units. */
void find_moves(struct changes *changes);
void find_packages(struct changes *changes);

/* What follows a git directory in path: "" for the directory itself, NULL outside any. */
const char *changes_below_git(const struct changes *changes, const char *path);
