#pragma once

#include "diff.h"

/* The order of a scan, to sort an array of pointers to touches. */
int diff_entries_compare(const void *a, const void *b);

/* Fills an empty scan with its touches and moves. */
int walk_layer(struct layer_diff *diff, struct ws_error *err);
