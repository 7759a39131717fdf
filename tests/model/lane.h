#pragma once

#include "calls.h"

#define LANE_SIDES 3

/* A directory that one process works in, and its twins in other trees. */
struct lane {
	GRand *rand;
	unsigned avoided;              /* traits */
	struct side sides[LANE_SIDES]; /* the first is the reference */
	int side_count;
	char *onlooker; /* a tree that is only looked at, to fill its caches; or NULL */
};

/* trees ends in NULL. The lane is the directory called name in each. */
struct lane *lane_new(const char *name, const char *const *trees, uint32_t seed, unsigned avoided);
void lane_free(struct lane *lane);

/* Makes random operations on every side, and fails the test unless all answer alike. */
void lane_run(struct lane *lane, int steps);

/* Runs each lane in a process of its own, calling meanwhile until all have ended. */
void lanes_run(GPtrArray *lanes, int steps, void (*meanwhile)(void *), void *context);
