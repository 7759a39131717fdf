#pragma once

#include "base/scoped.h"
#include "base/spawn.h"

#include <stdbool.h>

/* The user's git, on real repositories. Never point it at the view or the layer. */

struct git_repo {
	char *top;        /* the work tree */
	char *dir;        /* its git directory */
	char *common_dir; /* differs from dir in a linked work tree */
	char **env;       /* NULL, or NAME=VALUE for every call */
};

/*
 * The innermost real repository at or above path, which need not exist; NULL if there is none.
 * It goes by .git entries alone. Another user's counts only if git takes it as a safe.directory.
 */
struct git_repo *git_repo_find(const char *path);

/* The real repository that has this git directory. If it names no work tree, top is dir. */
struct git_repo *git_repo_of_dir(const char *dir);

/* A repository of cowfs's own making, or one that is only in the view. */
struct git_repo *git_repo_new(const char *top, const char *dir);

void git_repo_setenv(struct git_repo *repo, const char *name, const char *value);
void git_repo_free(struct git_repo *repo);
DEFINE_SCOPED(git_repo, git_repo_free)

struct git_call {
	const char *const *args;
	const char *const *env; /* NAME=VALUE, on top of this process's */
	const char *work_tree;  /* in place of the repository's; also the working directory */
	const char *index;      /* in place of the repository's */
	GBytes *input;
	const GString *text;     /* in place of input */
	int input_fd, output_fd; /* as in struct spawn */
	bool answers_no;         /* exit status 1 is an answer, and is returned */
	bool with_hooks;
	bool with_filters; /* for a command that writes an index; others always have them */
};

#define GIT_ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * Runs git with hooks, fsmonitor, maintenance and lazy fetching off, and with no inherited variable
 * that would choose another repository. A failure's message is git's own. output may be NULL; a NUL
 * follows it.
 */
int git_run(const struct git_repo *repo, const struct git_call *call, GBytes **output,
	    struct ws_error *err);

/* The same for a one-line answer, without its newline. */
int git_run_line(const struct git_repo *repo, const struct git_call *call, char **line,
		 struct ws_error *err);

/* The same for an answer whose fields each end in NUL. The array owns them. */
int git_run_fields(const struct git_repo *repo, const struct git_call *call, GPtrArray **fields,
		   struct ws_error *err);

/* The environment of such a call, for a hook or an editor that is started in its place. */
char **git_environment(const struct git_repo *repo, const struct git_call *call);

/* The commit that name stands for; *id is NULL if there is none. */
int git_resolve(const struct git_repo *repo, const char *name, char **id, struct ws_error *err);

/* The ref that HEAD names, or "HEAD" if it is detached. */
int git_current_ref(const struct git_repo *repo, char **ref, struct ws_error *err);

/* Returns 1 if ancestor is commit or comes before it, else 0. */
int git_is_ancestor(const struct git_repo *repo, const char *ancestor, const char *commit,
		    struct ws_error *err);

/* A ref's name without "refs/heads/". */
const char *git_short_ref(const char *ref);
