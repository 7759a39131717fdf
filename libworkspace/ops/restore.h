#pragma once

#include "layer/layer.h"

/* Turns single paths back to an earlier generation, leaving the rest of the layer alone. */

/* The paths whose view or base differs between two scans, sorted. They belong to the scans. */
GPtrArray *restore_candidates(const struct layer_diff *a, const struct layer_diff *b);

/*
 * Gives each of the sorted paths the view and base that it has in earlier. One that earlier does
 * not touch follows the real files again, with all below it.
 */
int restore_paths(struct layer *layer, const struct layer_diff *earlier, const GPtrArray *paths,
		  struct ws_error *err);
