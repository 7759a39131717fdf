#pragma once

#include "layer/layer.h"

/* Finds changes to real files that the view does not show, because the layer covers them. */

struct covered_query {
	int64_t since;       /* changes before this time do not count */
	int64_t merged;      /* a real directory made before this time counts as no replacement */
	bool quick;          /* checks a bounded number of paths, spread over all directories */
	GHashTable *skipped; /* paths that do not count, or NULL */
};

/* Returns 1 if there is such a change at or below path, else 0. Git directories do not count. */
int covered_has_changed(struct store *store, const struct policy *policy, const char *path,
			const struct covered_query *query);
