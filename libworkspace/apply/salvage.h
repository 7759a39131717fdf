#pragma once

#include "changes/libgit2.h"

#include <stdbool.h>

/* Repairs the private history, whose files a power cut may have left empty or full of NULs. */

/* Removes the files outside objects/ that were hit, so that git makes them anew. */
void salvage_files(const char *git_dir);

/*
 * Removes the loose objects that cannot be read. If the branch then lacks any, rebuilds it from all
 * commits that are left, without the files that are gone. Returns 1 in that case, or else 0 or a
 * libgit2 error. *tip is zero if there is no commit. Moves no branch.
 */
int salvage_branch(git_repository *repo, const char *branch, git_oid *tip);
