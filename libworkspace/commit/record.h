#pragma once

#include "commit.h"
#include "git/git.h"

struct commits *commits_new(void);
void commits_warn(struct commits *commits, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a record for repo, whose prepared files are in dir. */
struct commit_record *record_add(struct commits *commits, const struct git_repo *repo,
				 const char *dir);

struct git_repo *record_repo(const struct commit_record *record);

/* A new directory for one record, in parent. */
int record_make_dir(const char *parent, char **dir, struct ws_error *err);

/* "branch 'main'" or "the detached HEAD", as a new string. */
char *describe_ref(const char *ref);

/* "'a'", or "'a' and 2 more files", as a new string. */
char *describe_paths(const GPtrArray *paths);

/* As many digits of an id as people need. */
#define SHORT_ID "%.10s"
