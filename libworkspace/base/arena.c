#include "base/arena.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

#define FIRST_BLOCK ((size_t)64 * 1024)
#define HUGE_PAGE ((size_t)2 * 1024 * 1024)

struct arena_block {
	struct arena_block *previous;
	int64_t data[];
};

static void add_block(struct arena *arena, size_t needed)
{
	size_t size = CLAMP(4 * arena->size, FIRST_BLOCK, HUGE_PAGE);

	size = MAX(size, sizeof(struct arena_block) + needed);

	bool is_huge = size == HUGE_PAGE;
	struct arena_block *block = g_aligned_alloc(1, size, is_huge ? HUGE_PAGE : sizeof(int64_t));

	/* Small pages cost a fault each, which takes longer than filling them. */
	if (is_huge)
		madvise(block, size, MADV_HUGEPAGE);
	block->previous = arena->block;
	*arena = (struct arena){ block, sizeof(*block), size };
}

static void *take(struct arena *arena, size_t size)
{
	size = (size + sizeof(int64_t) - 1) & ~(sizeof(int64_t) - 1);
	if (size > arena->size - arena->used)
		add_block(arena, size);
	arena->used += size;
	return (char *)arena->block + arena->used - size;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(take(arena, size), 0, size);
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return memcpy(take(arena, size), data, size);
}

void arena_clear(struct arena *arena)
{
	while (arena->block) {
		struct arena_block *block = arena->block;

		arena->block = block->previous;
		g_aligned_free(block);
	}
	*arena = (struct arena){ 0 };
}
