#pragma once

#include "changes/pathspec.h"
#include "changes/timeline.h"

/* Finds the periods in which paths changed. It compares only where their rows were written. */

struct blame {
	struct store *store;
	const struct policy *policy;
	struct timeline *timeline;
	bool *found; /* for each period; the calls below only add to it */
};

/* Starts a read transaction, which blame_free() ends. */
int blame_new(struct blame **out, struct ws_workspace *ws, struct ws_error *err);
void blame_free(struct blame *blame);
DEFINE_SCOPED(blame, blame_free)

/* Finds each period that changed what spec covers, apart from the .git directories below it. */
int blame_all(const struct blame *blame, const struct pathspec *spec);

/*
 * Finds the periods whose changes to path were pending in a generation: they had not been applied,
 * discarded or rolled back. path may be NULL.
 */
int blame_pending(const struct blame *blame, const char *path, int64_t generation);

/* A new array of the runs, prompts, commands and verbs of the found periods, oldest first. */
GPtrArray *blame_events(const struct blame *blame);
