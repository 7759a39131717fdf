#pragma once

#include "gitstate/gitdir.h"

/* Changes that return a path to its pinned state although the real HEAD has moved on. */

/* Adds their touches, which the scan still owns. Starts no program unless that HEAD has moved. */
int reverts_find(struct gitdir *gitdir, GPtrArray *entries, struct ws_error *err);

/* Lets gitstate_find_reverts() still know them once the pin has gone. */
int reverts_note(struct store *store, const GPtrArray *entries);

int reverts_recall(const struct layer_diff *diff, GPtrArray *entries);
