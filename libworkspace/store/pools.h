#pragma once

#include "store/store.h"

/*
 * Who uses which contents. A layer's directory names its pools in plain files, so that its space
 * can be freed also when its database cannot be read.
 */

/* The pools (int) that a directory names. */
int pools_read(const char *dir, GArray **pools);
int pools_add(const char *dir, int pool);
void pools_remove(const char *dir, int pool);

/* Has dir name all of pools, durably. */
int pools_add_all(const char *dir, const GArray *pools);

/* Appends the contents (int64_t) that the rows of the present, or else the other rows, refer to. */
int contents_read(struct store *store, bool present, GArray *contents);

/*
 * In an edit that met these counters: appends the contents that were not frozen, and that it drops.
 */
int contents_let_go(struct store *store, const struct counters *met, GArray *contents);

/* The first generation in which a file that ended in generation had a content, or 0. */
int64_t contents_ended_since(struct store *store, int64_t generation);

typedef bool content_filter(int64_t content, void *context);

/* Deletes each content of a pool that is not to be spared. Returns how many are left. */
int64_t pool_prune(const char *content_dir, int pool, content_filter *spare, void *context);

int pool_delete(const char *content_dir, int pool);
