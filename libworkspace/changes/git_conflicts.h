#pragma once

#include "changes/reconcile.h"

/*
 * Conflicts that only git's state reveals.
 *
 * A change is stashed if it would wipe uncommitted work of the user's that the sandbox only set
 * aside: in a stash, or in a commit on a branch or detached HEAD that it then left.
 */

enum stashed {
	NOT_STASHED,
	STASHED_ONLY,       /* the change does nothing else */
	STASHED_AND_EDITED, /* the sandbox has changed the file since */
};

/* Makes a table for stashed_state(). Runs git only if the sandbox committed or moved a ref. */
int stashed_find(const struct changes *changes, GHashTable **out, struct ws_error *err);

enum stashed stashed_state(GHashTable *stashed, const struct change *change);

#define STASHED_REASON                                                                             \
	"the sandbox put your uncommitted work in a stash or in a commit that it has left; "       \
	"pop or merge that there"

/*
 * Makes the set of the changes (struct change) that would undo commits of the user's: see
 * gitstate/reverts.h. Starts no program unless a real HEAD has moved.
 */
int changes_find_reverts(const struct changes *changes, GHashTable **out, struct ws_error *err);

#define REVERT_REASON "it takes back what you have committed since"

/* Like conflict_describe(), but names the user's switch of branch where that may be the cause. */
const char *branch_describe_conflict(struct ws_workspace *ws, const char *path,
				     enum conflict conflict);
