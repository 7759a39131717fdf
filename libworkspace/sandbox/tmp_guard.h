#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Writes to the layer fail before the disk is full. Those to /tmp pass no daemon that could refuse
 * them, so the supervisor looks at the disk now and then.
 */
struct tmp_guard {
	const char *dir;
	int64_t size; /* when the disk became short of space, or 0 */
};

#define TMP_GUARD_MS 250

/* Whether the directory has gone on growing on a disk that is nearly full. */
bool tmp_guard_trips(struct tmp_guard *guard);
