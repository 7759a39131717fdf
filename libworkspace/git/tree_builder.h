#pragma once

#include "objects.h"

/*
 * A tree that is edited in memory. Only the directories on the way to its edits are read or
 * written, so the size of the repository does not matter. Paths are relative to its top.
 */
struct draft;

/* Starts from a commit's tree, or for NULL from nothing. repo must outlive the draft. */
struct draft *draft_new(const struct git_repo *repo, const char *commit, size_t digits);
void draft_free(struct draft *draft);
DEFINE_SCOPED(draft, draft_free)

/* Reads what the calls below need for these paths. */
int draft_load(struct draft *draft, const GPtrArray *paths, struct ws_error *err);

/* The file, symlink or submodule at path. */
struct leaf draft_get(const struct draft *draft, const char *path);

bool draft_in_submodule(const struct draft *draft, const char *path);

/* Returns false if a directory is at path, or a file on the way: make removals first. */
bool draft_set(struct draft *draft, const char *path, struct leaf leaf);

/* Stores the edited trees, and gives the id of the top one. The draft can be edited further. */
int draft_write(struct draft *draft, const char *scratch, char **id, struct ws_error *err);
