#pragma once

#include "changes/changes.h"
#include "gitstate/gitdir.h"

/* Reports what the sandbox did with git: its commits, refs, stashes and new repositories. */

/* Why the net change, which is what people review, lacks a file's content that a commit has. */
enum unreviewed_reason {
	UNREVIEWED_SECRET,
	UNREVIEWED_IGNORED,
	UNREVIEWED_DELETED,     /* the view has no such file */
	UNREVIEWED_UNCHANGED,   /* the view has the real file: the user's own work, or taken back */
	UNREVIEWED_OVERWRITTEN, /* the view has other contents */
	UNREVIEWED_REASONS
};

struct unreviewed {
	char *path; /* relative to the repository's top */
	enum unreviewed_reason reason;
};

/*
 * Lists the files in deltas, from deltas_in_commits(), whose content the net change lacks. Returns
 * a new array of struct unreviewed, in path order.
 */
GPtrArray *unreviewed_find(struct gitdir *gitdir, const struct changes *changes,
			   const GPtrArray *deltas);

/* The reason as one word, for scripts. */
const char *unreviewed_name(enum unreviewed_reason reason);

/* A format for a repository's top and one such line. */
#define UNREVIEWED_WARNING "Beyond the net change, the commits in '%s' hold %s"

/* Makes an array with a struct gitstate_work for each repository that has any work. */
int git_work_list(const struct changes *changes, GPtrArray **out, struct ws_error *err);

/* An inventory (git_inventory.c) is a new array of untrusted phrases, such as "2 stashes". */

/*
 * Lists what git_work_list() omits and no apply takes: refs of other kinds, commits that only
 * the reflog has, and other files under .git.
 */
GPtrArray *inventory_list(const struct changes *changes);

/* Lists those and the commits, branches, tags and stashes, for a verb that may drop them. */
GPtrArray *inventory_list_all(struct ws_workspace *ws);

/* Lists the phrases of an earlier inventory_list_all() that no longer apply. before owns them. */
GPtrArray *inventory_list_lost(struct ws_workspace *ws, const GPtrArray *before);

/* Joins the first few phrases with commas, in a new string. */
char *inventory_join(const GPtrArray *phrases);

/* The set of the created repositories' config and .git files. An import writes its own instead. */
GHashTable *created_superseded(const struct changes *changes);

/* Whether a created repository's files are all ignored or scratch, as a package manager's are. */
bool created_is_disposable(const struct gitdir *gitdir, const struct changes *changes);

/* A new array of the pending index entries of all pinned repositories, with absolute paths. */
GPtrArray *index_list_pending(const struct changes *changes);
