#pragma once

#include "layer/diff.h"

struct change;

/*
 * Applying one checkpoint after another. The later one still has the bases from before the first
 * apply, against which a line that both change would conflict with itself.
 */

/* Adds the generations (int64_t) of applies that came after the scan's state and took no more. */
int earlier_find(const struct layer_diff *diff, GArray *applies);

/* Has change start from what those applies left. Its old side may then point to base. */
int earlier_rebase(const struct layer_diff *diff, const GArray *applies, struct change *change,
		   struct version *base);
