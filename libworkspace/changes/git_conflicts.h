#pragma once

#include "changes/reconcile.h"

/*
 * Changes that would wipe the user's uncommitted work, which the sandbox has only put aside: in a
 * stash, or on a branch or detached HEAD that it has left.
 */

enum parked {
	NOT_PARKED,
	PARKED_ALONE,  /* the change does nothing else */
	PARKED_EDITED, /* the sandbox has changed the file since */
};

/* A set of them. Starts no program unless the sandbox has committed or changed a ref. */
int parked_find(const struct changes *changes, GHashTable **out, struct ws_error *err);

enum parked parked_state(GHashTable *parked, const struct change *change);

#define PARKED_REASON                                                                              \
	"the sandbox put your uncommitted work in a stash or in a commit that it has left; "       \
	"pop or merge that there"

/*
 * Finds the changes that return a path to its pinned state although the real HEAD has moved on:
 * they would take back the user's commits, so they are conflicts. *out is a set of the
 * struct change pointers. Starts no program unless a HEAD has moved.
 */
int gitstate_find_reverts(const struct changes *changes, GHashTable **out, struct ws_error *err);

#define GITSTATE_REVERT_REASON "it takes back what you have committed since"

/* As conflict_describe(), but it names such a switch where that may be the cause. */
const char *branch_describe_conflict(struct ws_workspace *ws, const char *path,
				     enum conflict conflict);
