#pragma once

#include "base/scoped.h"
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

/*
 * A step of changes_load(). What git has come to track is not ignored or scratch, and what a sparse
 * checkout took off the disk moves from list to off_disk.
 */
void index_correct_changes(struct changes *changes);

/* Finds, among many texts, the one most like another, in time that does not grow with them. */
struct similar;

/* Larger files are not worth comparing. */
#define SIMILAR_FILE_MAX ((int64_t)1024 * 1024)

struct similar *similar_new(void);
void similar_free(struct similar *similar);
DEFINE_SCOPED(similar, similar_free)

void similar_add(struct similar *similar, GBytes *text, void *owner);

/* The owner of a text that shares half its lines with this one, or NULL. Each goes once. */
void *similar_take(struct similar *similar, GBytes *text);

/*
 * Git directories that are not called .git. They have no pin and are applied as files, so all of
 * the change to one is flagged, is one unit, and cannot go once the user has changed it too.
 */

/* Two steps of changes_load(). */
void flag_bare_repositories(struct changes *changes);
void tie_bare_repositories(struct changes *changes);
