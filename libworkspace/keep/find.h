#pragma once

#include "layer/layer.h"

/* Which files of the layer are to be kept. */

/* A new array of the policy's keep patterns, each split into its components. */
GPtrArray *keep_patterns(const struct policy *policy);

/* Returns 1, and its version, if the layer holds a file at path that may go to the real disk. */
int keep_wants(struct store *store, struct layer *layer, const struct policy *policy,
	       const char *path, struct version *version);

/*
 * Fills a new table from each such path to a struct version, which has no strings. It looks only
 * where the patterns lead, so the rest of the layer costs nothing.
 */
int keep_find(struct store *store, const struct policy *policy, const GPtrArray *patterns,
	      GHashTable **found);
