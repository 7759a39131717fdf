#pragma once

#include <stdbool.h>

/* What the real repositories track, remembered until their index changes. Safe from any thread. */
struct tracked;

struct tracked *tracked_new(void);
void tracked_free(struct tracked *tracked);

/*
 * Whether the repository around place tracks path, or something below it. path is within place.
 * A repository that is itself within place does not count, and nor does one that git cannot read.
 */
bool tracked_has(struct tracked *tracked, const char *place, const char *path);
