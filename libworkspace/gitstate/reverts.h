#pragma once

#include "gitstate/gitdir.h"

/*
 * Finds reverts: changes that put a path back to its state in the pinned commit, although the user
 * has committed another state since. Applying one would undo the user's commit.
 */

/* Adds the diff entries of the reverts. Starts no program unless the real HEAD has moved. */
int reverts_find(struct gitdir *gitdir, GPtrArray *entries, struct ws_error *err);

/* Records such entries in the store, since they cannot be found once the pin is dropped. */
int reverts_save(struct store *store, const GPtrArray *entries);

/* Adds the diff entries that reverts_save() recorded and that have not changed since. */
int reverts_load(const struct layer_diff *diff, GPtrArray *entries);
