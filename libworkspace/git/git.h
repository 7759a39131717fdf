#pragma once

#include "base/scoped.h"
#include "base/spawn.h"

#include <stdbool.h>

/* The user's git, on real repositories. Never point it at the view or the layer. */

struct git_repo {
	char *top;        /* the work tree */
	char *dir;        /* its git directory */
	char *common_dir; /* differs from dir in a linked work tree */
};

/*
 * The innermost real repository at or above path, which need not exist; NULL if there is none.
 * It goes by .git entries alone and starts no program.
 */
struct git_repo *git_repo_find(const char *path);
void git_repo_free(struct git_repo *repo);
DEFINE_SCOPED(git_repo, git_repo_free)

struct git_call {
	const char *const *args;
	const char *const *env; /* NAME=VALUE, on top of this process's */
	const char *work_tree;  /* in place of the repository's; also the working directory */
	const char *index;      /* in place of the repository's */
	GBytes *input;
	int input_fd, output_fd; /* as in struct spawn */
	bool answers_no;         /* exit status 1 is an answer, and is returned */
	bool with_hooks;
};

#define GIT_ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * Runs git with hooks and fsmonitor off, and with no inherited variable that would choose another
 * repository. A failure's message is git's own. output may be NULL; a NUL follows it.
 */
int git_run(const struct git_repo *repo, const struct git_call *call, GBytes **output,
	    struct ws_error *err);

/* The same for a one-line answer, without its newline. */
int git_run_line(const struct git_repo *repo, const struct git_call *call, char **line,
		 struct ws_error *err);
