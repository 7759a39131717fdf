#pragma once

#include "tree/scan.h"

/* Fills an empty scan with its touches and moves. */
int walk_layer(struct scan *scan, struct ws_error *err);
