#pragma once

#include "store/store.h"

/* Copies a layer as of one commit to the empty directory dir. Others may write meanwhile. */
int store_copy(struct store *store, const char *dir);

/*
 * In a transaction of such a copy: drops its past rows, its checkpoints and its log, but for the
 * applies, which tell which commits have arrived. Returns the id of the latest event that it had.
 */
int64_t store_forget_past(struct store *store);
