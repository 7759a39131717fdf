#pragma once

#include "gitstate/gitdir.h"

/*
 * A safe repo is a temporary git directory through which git reads what the sandbox committed. It
 * has the sandbox's object files, and the real objects as an alternate. cowfs writes its config,
 * and it has no refs or hooks, so nothing in it can make git run a program.
 */

/* Creates gitdir->safe_repo, unless it exists. */
int safe_repo_open(struct gitdir *gitdir, struct ws_error *err);

/* Puts one side's index into the safe repo at *path. A missing index gives a missing file. */
int safe_repo_index(struct gitdir *gitdir, enum gitdir_side side, char **path,
		    struct ws_error *err);

/* Creates another safe repo, with one side's reftables as its refs. The caller frees it. */
int safe_repo_reftable(struct gitdir *gitdir, enum gitdir_side side, struct git_repo **out,
		       struct ws_error *err);

/* Copies the valid lines of the view's "shallow" file to the git directory dir. */
int gitdir_copy_shallow(const struct gitdir *gitdir, const char *dir, struct ws_error *err);

/*
 * Copies a version to path, in a git directory, through a temporary name. Returns 1, and
 * copies nothing, if its SHA-256 is not sum. With durably, the data is synced before the rename.
 */
int copy_checked(struct store *store, const struct version *version, const char *sum,
		 const char *path, mode_t mode, bool durably);

/* Copies the sandbox's Git LFS objects to the git directory dir, but none with a wrong hash. */
int gitdir_copy_lfs(const struct gitdir *gitdir, const char *dir, struct ws_error *err);
