#include "base/arena.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>

#define FIRST_BLOCK ((size_t)64 * 1024)
#define LARGEST_BLOCK ((size_t)1024 * 1024)

struct arena_block {
	struct arena_block *previous;
	size_t size;
};

static void add_block(struct arena *arena, size_t needed)
{
	size_t size = CLAMP(2 * arena->size, FIRST_BLOCK, LARGEST_BLOCK);

	size = MAX(size, sizeof(struct arena_block) + needed);

	/* One call for all its pages is much cheaper than a fault for each. */
	struct arena_block *block = mmap(NULL, size, PROT_READ | PROT_WRITE,
					 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (block == MAP_FAILED)
		g_error("out of memory");
	*block = (struct arena_block){ arena->block, size };
	*arena = (struct arena){ block, sizeof(*block), size };
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + sizeof(int64_t) - 1) & ~(sizeof(int64_t) - 1);
	if (size > arena->size - arena->used)
		add_block(arena, size);
	arena->used += size;
	return (char *)arena->block + arena->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return memcpy(arena_alloc(arena, size), data, size);
}

void arena_clear(struct arena *arena)
{
	while (arena->block) {
		struct arena_block *block = arena->block;

		arena->block = block->previous;
		munmap(block, block->size);
	}
	*arena = (struct arena){ 0 };
}
