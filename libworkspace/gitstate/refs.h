#pragma once

#include "git/refs.h"
#include "gitstate/gitdir.h"

/* Reads the refs of a git directory in the layer. All names and ids returned are well-formed. */

/* The message of the reflog entries that sync writes. */
#define REFLOG_SYNC "cowfs sync"

struct head {
	char *ref; /* NULL if it is detached */
	char *id;  /* NULL if its branch has no commit yet */
};

/* Reads one side's HEAD into head. -EINVAL if it is damaged. */
int refs_head(struct gitdir *gitdir, enum gitdir_side side, struct head *head,
	      struct ws_error *err);
void head_clear(struct head *head);
#define scoped_head __attribute__((cleanup(head_clear))) struct head

/* Looks a ref up, loose or packed. *id is a new string, or NULL if there is no such ref. */
int refs_resolve(struct gitdir *gitdir, enum gitdir_side side, const char *name, char **id,
		 struct ws_error *err);

/* Makes a table from ref name to id, without symbolic refs. side must not be SIDE_REAL. */
int refs_list(struct gitdir *gitdir, enum gitdir_side side, GHashTable **refs,
	      struct ws_error *err);

/*
 * Makes an array with a struct ref_update, from the pinned id to the view's, for each ref that the
 * sandbox has changed. They are in order of name, but deletions come last.
 */
int refs_changed(struct gitdir *gitdir, GPtrArray **changed, struct ws_error *err);

/* Makes an array of the ids of the stashes, oldest first. */
int refs_stashes(struct gitdir *gitdir, enum gitdir_side side, GPtrArray **ids,
		 struct ws_error *err);

/* Returns how many stashes the sandbox has added, and appends their ids to ids unless NULL. */
int refs_new_stashes(struct gitdir *gitdir, GString *ids, struct ws_error *err);

/* Whether the sandbox has changed HEAD or any ref. Starts no program. */
bool refs_touched(const struct gitdir *gitdir);

/* Appends id as a line, for git's --stdin. Does nothing if id is NULL. */
void id_lines_add(GString *ids, const char *id);
