#pragma once

#include "gitstate/gitdir.h"

/*
 * How git reads what the sandbox committed: a git directory of our own that has the sandbox's
 * object files and borrows the real ones. It has no refs, hooks or includes, and its config and
 * alternates are ours, so nothing in it can make git run a program.
 */

/* gitdir owns the shadow. */
int shadow_open(struct gitdir *gitdir, const struct git_repo **shadow, struct ws_error *err);

/* Puts one side's index into the shadow. *path may then name no file, which is an empty index. */
int shadow_index(struct gitdir *gitdir, enum side side, char **path, struct ws_error *err);

/* A second such directory, with one side's reftables as its refs. */
int shadow_reftable(struct gitdir *gitdir, enum side side, struct git_repo **out,
		    struct ws_error *err);

/* Copies the list of the commits at which the view's history is cut off to a git directory. */
int shadow_copy_shallow(const struct gitdir *gitdir, const char *dir, struct ws_error *err);

/* Copies the sandbox's Git LFS objects to a git directory, each checked against its name. */
int shadow_copy_lfs(const struct gitdir *gitdir, const char *dir, struct ws_error *err);
