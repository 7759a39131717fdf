#pragma once

#include "store/store.h"

/*
 * In a transaction: makes every generation read as if the real directory at from had always been at
 * to. Neither may lie within the other, and the ancestors of to must exist.
 * -EEXIST if the layer has ever had something in the way.
 */
int rows_move_tree(struct store *store, const char *from, const char *to);
