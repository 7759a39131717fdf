#pragma once

#include "diff.h"

/* The order of a scan, to sort an array of pointers to touches. */
int touches_compare(const void *a, const void *b);

/* Fills an empty scan with its touches and moves. */
int walk_layer(struct scan *scan, struct ws_error *err);
