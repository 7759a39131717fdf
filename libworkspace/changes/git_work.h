#pragma once

#include "changes/changes.h"

/* What the sandbox did with git: its pinned git directories, its commits, its new repositories. */

/*
 * Lets each pinned git directory follow the real one again, unless it holds work of the sandbox's
 * own. Call it at the start of a run, before an undo, and after an apply, discard or sync is in the
 * log. What the sandbox made outlasts the pin. If something cannot, a checkpoint is made, and new
 * strings that name both are added to warnings, which may be NULL.
 */
int gitstate_unpin(struct ws_workspace *ws, GPtrArray *warnings, struct ws_error *err);

/*
 * The same in the middle of a run. A pin also stays if the sandbox has moved HEAD at all, or if
 * there would be a warning. -EBUSY while a git runs in the view.
 */
int gitstate_unpin_unasked(struct ws_workspace *ws, struct ws_error *err);

/* Puts back what the layer had in a generation at each of paths that has since been unpinned. */
int gitstate_restore(struct ws_workspace *ws, int64_t generation, const GPtrArray *paths,
		     struct ws_error *err);

/* The branch that the project was on when its pending work began, as a new string; or NULL. */
int gitstate_starting_branch(struct ws_workspace *ws, char **branch, struct ws_error *err);

/*
 * Finds the changes that return a path to its pinned state although the real HEAD has moved on:
 * they would take back the user's commits, so they are conflicts. *out is a set of the
 * struct change pointers. Starts no program unless a HEAD has moved.
 */
int gitstate_find_reverts(const struct changes *changes, GHashTable **out, struct ws_error *err);

#define GITSTATE_REVERT_REASON "it takes back what you have committed since"

struct gitstate_commit {
	char *id, *subject;
};

/* One repository's share of it. All text is the sandbox's. */
struct gitstate_work {
	char *top;
	bool created;        /* cloned or initialised inside; the rest is then empty */
	char *branch;        /* the sandbox's current one; NULL if HEAD is detached */
	GPtrArray *commits;  /* struct gitstate_commit on it that are not applied, oldest first */
	GPtrArray *branches; /* names of the other branches that were made or committed to */
	GPtrArray *tags;     /* names of those that were made or moved */
	int stashes;

	GPtrArray *unshown;         /* struct unshown: what commits hold beyond the net change */
	GPtrArray *unshown_in_refs; /* the same for the further commits of branches and tags */
	bool lacks_objects;         /* the layer keeps only some of the user's from a gc */
	bool has_switched;          /* commits are on another branch than the user's */
};

/* A struct gitstate_work for each repository that has any. The array owns them. */
int gitstate_list_work(const struct changes *changes, GPtrArray **out, struct ws_error *err);

/* "tag v1", or "tags v1, v2, v3 and 4 more", as a new string. There must be one. */
char *gitstate_describe_tags(const GPtrArray *tags);
