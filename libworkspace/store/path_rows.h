#pragma once

#include "store/store.h"

/* Finds when the rows of a path were written, without reading those of other paths. */

/* It may read the store. It stops the iteration by returning an error. */
typedef int write_visitor(const char *path, int64_t generation, void *context);

/*
 * Visits each generation in which path's entry, node or base began or ended, or the entry of an
 * ancestor did; with below, the same for each path below it that apply would accept. The order is
 * arbitrary, and a pair may repeat. Rows that were dropped are missed.
 */
int path_rows_each_write(struct store *store, const char *path, bool below, write_visitor *visit,
			 void *context);
