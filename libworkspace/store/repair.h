#pragma once

#include "store/store.h"

/* The repairs run in a transaction, while no daemon does. They leave all contents frozen and
 * durable. */

/* Gives files the size of their contents, where a killed writer had not yet. */
int store_repair_sizes(struct store *store);

/*
 * Checks the unsynced contents after what may have been a power cut. A file that is not whole goes
 * back to an earlier state, or else its content is marked as damaged. Logs the present files as
 * "reverted" and "damaged" events, each with "paths".
 */
int store_repair_contents(struct store *store);

/* The paths that were reverted since the last call. Both arrays own their paths. */
GPtrArray *store_take_reverted(struct store *store);

/* Has store_find_damaged() list the node whenever its present content is missing. */
int store_note_damaged(struct store *store, int64_t node);

/* The present paths of the files that were found damaged, and that still are. */
GPtrArray *store_find_damaged(struct store *store);
