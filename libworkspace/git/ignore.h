#pragma once

#include "git/git.h"

/*
 * Asks git what it would ignore if the .gitignore files were others. They are put in a stand-in
 * work tree, which holds nothing else but directories. Paths are relative to its top.
 */
struct git_ignore;

/*
 * Builds the stand-in in the empty directory scratch, and removes that when it is freed. The
 * repository's own exclude files count too; repo may be NULL.
 */
struct git_ignore *git_ignore_new(const struct git_repo *repo, const char *scratch);
void git_ignore_free(struct git_ignore *ignore);
DEFINE_SCOPED(git_ignore, git_ignore_free)

/* Whether repo holds all of home and ignores any name in it by default, as for dotfiles. */
bool git_ignores_home(const struct git_repo *repo, const char *home);

/* Tells of a directory, after its parent; the first is "". rules is its .gitignore, or NULL. */
int git_ignore_add_dir(struct git_ignore *ignore, const char *dir, GBytes *rules,
		       struct ws_error *err);

/* Sets ignored[i] for each of paths, tracked or not, in one run of git. */
int git_ignore_check(struct git_ignore *ignore, GPtrArray *paths, bool *ignored,
		     struct ws_error *err);
