#pragma once

#include "layer/layer.h"

/*
 * Removes the directories above paths that are now empty and were added in scan, unless spared,
 * which may be NULL, has them too.
 */
int prune_emptied(struct layer *layer, const struct layer_diff *diff,
		  const struct layer_diff *spared, const GPtrArray *paths);
