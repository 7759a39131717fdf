#pragma once

#include "git/git.h"

/*
 * Asks git what it would ignore under a given set of .gitignore files. They are written to a
 * temporary work tree, which holds nothing else but directories. Paths are relative to its top.
 */
struct git_ignore;

/*
 * The work tree is built in the empty directory scratch, which git_ignore_free() removes. The
 * exclude files of repo count too; repo may be NULL.
 */
struct git_ignore *git_ignore_new(const struct git_repo *repo, const char *scratch);
void git_ignore_free(struct git_ignore *ignore);
DEFINE_SCOPED(git_ignore, git_ignore_free)

/* Whether repo's work tree contains home and ignores "*", as a dotfiles repository does. */
bool git_ignores_home(const struct git_repo *repo, const char *home);

/* Creates dir, with rules (may be NULL) as its .gitignore. Add "" first, and parents first. */
int git_ignore_add_dir(struct git_ignore *ignore, const char *dir, GBytes *rules,
		       struct ws_error *err);

/* Sets ignored[i] for each of paths, tracked or not, in one run of git. */
int git_ignore_check(struct git_ignore *ignore, GPtrArray *paths, bool *ignored,
		     struct ws_error *err);
