#pragma once

#include "gitstate/gitdir.h"

/* The refs of a git directory in the layer. Names and ids that come out of here are well-formed. */

/* The message of the reflog entries that sync writes. */
#define REFLOG_SYNC "cowfs sync"

struct head {
	char *ref; /* NULL if it is detached */
	char *id;  /* NULL if its branch has no commit yet */
};

int refs_head(struct gitdir *gitdir, enum side side, struct head *head, struct ws_error *err);
void head_clear(struct head *head);
#define scoped_head __attribute__((cleanup(head_clear))) struct head

/* *id is NULL if there is no such ref. */
int refs_resolve(struct gitdir *gitdir, enum side side, const char *name, char **id,
		 struct ws_error *err);

/* A table from name to id, in the view or as pinned. Symbolic refs are left out. */
int refs_list(struct gitdir *gitdir, enum side side, GHashTable **refs, struct ws_error *err);

/* The ids of the stashes, oldest first. */
int refs_stashes(struct gitdir *gitdir, enum side side, GPtrArray **ids, struct ws_error *err);

int refs_new_stashes(struct gitdir *gitdir, GString *ids, struct ws_error *err);

/* Whether the sandbox has changed HEAD or any ref. Starts no program. */
bool refs_touched(const struct gitdir *gitdir);

void id_lines_add(GString *ids, const char *id);
