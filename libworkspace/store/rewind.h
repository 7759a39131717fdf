#pragma once

#include "store/store.h"

/* Whole generations of rows. The cost follows the rows that differ, unless it says otherwise. */

/* As the first write of a generation: has the rows hold that held in an earlier one. */
int rows_rewind(struct store *store, int64_t generation);

/* Returns 1 if two generations, the earlier first, have rows with the same values, else 0. */
int rows_same(struct store *store, int64_t from, int64_t to);

/*
 * The paths whose entry or node was written after from, up to to. Sorted; the array owns them. They
 * are for people: of those past PATH_MAX, it has only the first megabytes.
 */
int rows_changed_paths(struct store *store, int64_t from, int64_t to, GPtrArray **out);

/* Returns 1 and a present path of a node, as a new string, or 0 if it has no name. */
int node_path(struct store *store, int64_t node, char **out);

/* Returns 1 if any row holds at present, else 0. */
int rows_exist(struct store *store);

/* Whether going through all rows, past ones included, takes long enough to be noticed. */
bool rows_are_many(struct store *store);

/*
 * As the only write of a generation: ends every row. It only notes the intent, and the next
 * store_open() or store_begin() does the work; a connection that is open already must call
 * rows_finish_ending() before it reads.
 */
int rows_end_all(struct store *store);
bool rows_are_ending(struct store *store);
int rows_finish_ending(struct store *store);

/* In a transaction: deletes the rows that ended by horizon, and hold in none of held (int64_t). */
int rows_drop_past(struct store *store, int64_t horizon, const GArray *held);

/* Outside a transaction: gives the disk back the room of dropped rows, if that is most of it. */
int rows_shrink(struct store *store);

/* The horizon of the latest rows_drop_past(), or 0. */
int64_t rows_horizon(struct store *store);
