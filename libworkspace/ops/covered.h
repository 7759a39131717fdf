#pragma once

#include "layer/layer.h"

/* Looks for changes to the real files that the layer covers, and that the view therefore lacks. */

struct covered_query {
	int64_t since;       /* earlier changes do not count */
	int64_t merged;      /* a real directory that is older may have been merged, not replaced */
	bool quick;          /* looks at a bounded number of paths, spread over all directories */
	GHashTable *skipped; /* paths that do not count, or NULL */
};

/* Returns 1 if there is such a change at or below path, else 0. Git directories do not count. */
int covered_has_changed(struct store *store, const struct policy *policy, const char *path,
			const struct covered_query *query);
