#pragma once

#include "git/git.h"

/* Reads and writes a real repository's refs, many in one run of git. */

/* A new table from each ref's name to its id. */
int git_list_refs(const struct git_repo *repo, GHashTable **refs, struct ws_error *err);

/* Appends the id of each ref to ids, one on each line. */
int git_list_tips(const struct git_repo *repo, GString *ids, struct ws_error *err);

/* Adds to names each branch, even unborn, that a work tree is on, is rebasing or is bisecting. */
int git_list_checked_out(const struct git_repo *repo, GHashTable *names, struct ws_error *err);

struct ref_update {
	char *name;
	char *old_id, *new_id; /* NULL: the ref does not exist */
};

/* An empty array that owns its struct ref_update. */
GPtrArray *ref_updates_new(void);
void ref_updates_add(GPtrArray *updates, const char *name, const char *old_id, const char *new_id);

/* Peels each update's new id to a commit id, or to "" if it leads to no commit. */
int ref_updates_peel(const struct git_repo *repo, const GPtrArray *updates, char ***commits,
		     struct ws_error *err);

/* Makes all updates durably, or none if a ref is not at its old id. reason goes to the reflog. */
int ref_updates_commit(const struct git_repo *repo, const GPtrArray *updates, const char *reason,
		       struct ws_error *err);
