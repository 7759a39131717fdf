#pragma once

#include "store/store.h"

/* Which checkpoints go by themselves. docs/history.md states the rule. */

/* In a transaction: removes those that are due. */
int expire_by_age(struct store *store);

/*
 * In a purging edit: removes the automatic ones that hold what it dropped, unless undo needs them.
 */
int expire_for_purge(struct store *store, int64_t generation);
