#pragma once

#include "store/store.h"

/* Comparing, restoring and dropping generations. Most calls read only the rows that differ. */

/* Makes the present rows equal to an earlier generation's. Call it first in a generation. */
int rows_rewind(struct store *store, int64_t generation);

/* Returns 1 if two generations, the earlier first, have rows with the same values, else 0. */
int rows_same(struct store *store, int64_t from, int64_t to);

/*
 * A new sorted array of the paths whose entry or node changed between two generations. It is for
 * display: paths longer than PATH_MAX are left out once they add up to 16 MiB.
 */
int rows_changed_paths(struct store *store, int64_t from, int64_t to, GPtrArray **out);

enum row_kind {
	ROWS_OTHER_ENTRY, /* whose entry the other generation, earlier or later, lacks */
	ROWS_OTHER_NODE,  /* whose node was written since the other generation, which is earlier */
	ROWS_COPIED_UP,   /* whose node has an origin */
	ROWS_SYMLINK,
	ROWS_GIT_NAME, /* that are named .git or .gitattributes */
};

/*
 * Visits the paths of one kind in a generation, in no order and reading no other rows. origin is
 * set for ROWS_COPIED_UP. The visitor stops the iteration by returning an error.
 */
typedef int path_visitor(const char *path, const char *origin, void *context);
int rows_each_path(struct store *store, enum row_kind kind, int64_t other, int64_t generation,
		   path_visitor *visit, void *context);

/* Returns 1 and a present path of a node, as a new string, or 0 if it has no name. */
int node_path(struct store *store, int64_t node, char **out);

/* Returns 1 if the layer is not empty at present, else 0. */
int rows_exist(struct store *store);

/* Whether going through all rows, past ones included, takes long enough to be noticed. */
bool rows_are_many(struct store *store);

/* Whether more than count of the present entries were written after generation since. */
bool rows_added_exceed(struct store *store, int64_t since, int64_t count);

/*
 * As the only write of a generation: ends every row. It only notes the intent, and the next
 * store_open() or store_begin() does the work; a connection that is open already must call
 * rows_finish_ending() before it reads.
 */
int rows_end_all(struct store *store);
bool rows_are_ending(struct store *store);
int rows_finish_ending(struct store *store);

/* Deletes the rows that ended by horizon, unless a generation in held (int64_t) has them. */
int rows_drop_past(struct store *store, int64_t horizon, const GArray *held);

/* The sizes of the file versions that ended after from and by to, and that no checkpoint has. */
int64_t rows_unheld_size(struct store *store, int64_t from, int64_t to);

/* Outside a transaction: vacuums the database if most of it is free pages. */
int rows_shrink(struct store *store);

/* The horizon of the latest rows_drop_past(), or 0. */
int64_t rows_horizon(struct store *store);
