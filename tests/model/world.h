#pragma once

#include "describe.h"

#include <stdbool.h>

/* What a scenario plays with: the real tree, plain copies of it, and cowfs. */
struct world {
	GRand *rand;
	int rounds, steps, lanes;
	unsigned avoided; /* traits that the scenario, or the file system here, cannot serve */
	char *real;       /* the tree that cowfs overlays */
	char *original;   /* what the real tree must stay */
	char *reference;  /* what the view must be */
	char *view;       /* NULL while nothing is mounted */
	char *copies;     /* the directory for plain copies */
	int copy_count;
	const char *workspace;
};

/* The scenarios. Each fails the test if cowfs departs from the reference. */
void scenario_files(struct world *world);
void scenario_crowd(struct world *world);
void scenario_history(struct world *world);
void scenario_verbs(struct world *world);

/* Fills the real tree at random with one directory for each lane, and makes its two twins. */
void world_populate(struct world *world);

/* The name of a lane's directory, as a new string. */
char *world_lane_name(int index);

/* Returns the path of a new plain copy of tree. */
char *world_copy(struct world *world, const char *tree);

/* Runs a verb in the world's workspace. A failure ends the test. */
#define world_verb(world, ...) g_free(world_ask(world, (const char *[]){ __VA_ARGS__, NULL }))

/* The same; returns what it printed, without the last newline. */
char *world_ask(struct world *world, const char *const *words);

/* The same for a verb that may fail. Returns its status, and sets *said to both its streams. */
int world_try(struct world *world, const char *const *words, char **said);

void world_mount(struct world *world);
void world_unmount(struct world *world);

/* Fails the test, saying what was checked, unless the trees are alike. */
void expect_tree(const char *actual, const char *expected, enum detail detail, const char *what);

/* Checks that discard gives the original, and that apply gives the reference. Starts mounted. */
void world_finish(struct world *world);
