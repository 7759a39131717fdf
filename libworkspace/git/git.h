#pragma once

#include "base/scoped.h"
#include "base/spawn.h"

#include <stdbool.h>

/*
 * Finds repositories and runs the user's git in them. Never run it in the mounted view or the
 * layer: the sandbox controls the config there, and could make git start any program.
 */

struct git_repo {
	char *top;        /* the work tree */
	char *dir;        /* its git directory */
	char *common_dir; /* differs from dir in a linked work tree */
	char **env;       /* NULL, or NAME=VALUE for every call */
};

/* For a call of git that needs no repository, and must find none. */
extern const struct git_repo git_no_repo;

/*
 * The innermost real repository at or above path, which need not exist; NULL if there is none. Only
 * .git entries are looked for. Another user's repository counts only if it is a safe.directory.
 */
struct git_repo *git_repo_find(const char *path);

/* The real repository whose git directory is dir. If it has no work tree, top is dir. */
struct git_repo *git_repo_of_dir(const char *dir);

/* Describes a repository without looking at the disk. common_dir is set to dir. */
struct git_repo *git_repo_new(const char *top, const char *dir);

void git_repo_setenv(struct git_repo *repo, const char *name, const char *value);
void git_repo_free(struct git_repo *repo);
DEFINE_SCOPED(git_repo, git_repo_free)

struct git_call {
	const char *const *args;
	const GPtrArray *paths;  /* appended to args; may be NULL */
	const char *setting;     /* KEY=VALUE for "git -c"; may be NULL */
	const char *const *env;  /* NAME=VALUE, on top of this process's */
	const char *work_tree;   /* in place of the repository's; also the working directory */
	const char *index;       /* in place of the repository's */
	GBytes *input;           /* standard input */
	const GString *text;     /* in place of input */
	int input_fd, output_fd; /* as in struct spawn */
	bool answers_no;         /* exit status 1 is no error, and is returned */
	bool with_hooks;         /* leaves hooks and fsmonitor switched on */
	bool with_filters;       /* leaves filters on even if the command writes an index */
};

#define GIT_ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
/* A call that has nothing but arguments. */
#define GIT_CALL(...) (&(const struct git_call){ .args = GIT_ARGS(__VA_ARGS__) })

/*
 * Runs git with hooks, fsmonitor, maintenance and lazy fetching off, and without the inherited
 * variables that would select another repository. On failure, err quotes git's own message. output
 * may be NULL; *output is followed by a NUL.
 */
int git_run(const struct git_repo *repo, const struct git_call *call, GBytes **output,
	    struct ws_error *err);

/* Like git_run(), but gives the first line of the output, without its newline. */
int git_run_line(const struct git_repo *repo, const struct git_call *call, char **line,
		 struct ws_error *err);

/* Like git_run(), but splits the output at newlines. The last line may be empty. */
int git_run_lines(const struct git_repo *repo, const struct git_call *call, char ***lines,
		  struct ws_error *err);

/* Like git_run(), but splits the output of a "-z" command at NULs. The array owns the fields. */
int git_run_fields(const struct git_repo *repo, const struct git_call *call, GPtrArray **fields,
		   struct ws_error *err);

/* The environment that git gets for call, as a new vector. Hooks are started with it too. */
char **git_environment(const struct git_repo *repo, const struct git_call *call);

/* Resolves name to a commit id. *id is NULL if there is no such commit. */
int git_resolve(const struct git_repo *repo, const char *name, char **id, struct ws_error *err);

/* The ref that HEAD names, or "HEAD" if it is detached. */
int git_current_ref(const struct git_repo *repo, char **ref, struct ws_error *err);

/* Returns 1 if ancestor is reachable from commit, which includes being equal to it; else 0. */
int git_is_ancestor(const struct git_repo *repo, const char *ancestor, const char *commit,
		    struct ws_error *err);

/* A ref's name without "refs/heads/". */
const char *git_short_ref(const char *ref);
