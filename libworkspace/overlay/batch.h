#pragma once

#include "internal.h"

struct batch *batch_new(void);

/* The nodes must have been released. */
void batch_free(struct batch *batch);

bool batch_is_empty(const struct batch *batch);

/* Copies what is needed from the tree, so that the rest needs no lock. */
void batch_close(struct batch *batch, const struct overlay *overlay);

/* One transaction. The garbage is deleted after it. */
int batch_write(const struct batch *batch, struct store *store);
