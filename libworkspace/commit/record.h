#pragma once

#include "commit.h"
#include "git/git.h"

struct commits *commits_new(void);
void commits_warn(struct commits *commits, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a record for repo, whose prepared files are in dir. */
struct commit_record *record_add(struct commits *commits, const struct git_repo *repo,
				 const char *dir);

struct git_repo *record_repo(const struct commit_record *record);

/*
 * Returns 1 if the user has worked in an imported repository since the apply, which ended at time.
 * undone is the time of the latest undo, or 0.
 */
int import_was_used(const struct commit_record *record, int64_t time, int64_t undone,
		    struct ws_error *err);

/* A new directory for one record, in parent. */
int record_make_dir(const char *parent, char **dir, struct ws_error *err);

/* "branch 'main'" or "the detached HEAD", as a new string. */
char *describe_ref(const char *ref);

/* "'a'", or "'a' and 2 more files", as a new string. */
char *describe_paths(const GPtrArray *paths);

/* As many digits of an id as people need. */
#define SHORT_ID "%.10s"
