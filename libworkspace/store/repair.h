#pragma once

#include "store/store.h"

/* In a transaction: gives files the size of their contents, where a killed writer had not yet. */
int store_repair_sizes(struct store *store);
