#pragma once

#include <stddef.h>

/* Memory for many small things that all end together. All zero is an empty arena. */
struct arena {
	struct arena_block *block;
	size_t used, size; /* of the latest block */
};

/* Their memory lasts until arena_clear(). The first one's is zeroed, and aligned as a pointer. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);

void arena_clear(struct arena *arena);
