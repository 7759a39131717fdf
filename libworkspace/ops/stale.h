#pragma once

#include "changes/changes.h"

#include <jansson.h>

/*
 * Finds and drops stale trees. Ignored and scratch files are never merged: the view has either the
 * sandbox's version of a whole tree, such as node_modules, or the user's. The layer's version is
 * stale if the user changed a real file that it covers after the sandbox's last write to the tree.
 */
struct stale {
	GPtrArray *roots; /* of the stale trees, sorted */
	GPtrArray *newer; /* the roots of trees that cover older changes of the user's */

	/* Private. */
	struct changes touched; /* a flagged change for each diff entry */
	GHashTable *members;    /* the paths in all trees */
	GHashTable *spared;     /* the paths below a root that must never be dropped */
	int64_t merged;         /* as in struct covered_query */
	int64_t time;           /* when the search began */
};

/* Ignores the user's changes before the time since. changes must outlive the result. */
int stale_find(struct stale **out, const struct changes *changes, int64_t since,
	       struct ws_error *err);
void stale_free(struct stale *stale);
DEFINE_SCOPED(stale, stale_free)

/* Whether path is part of any tree, stale or not. Such a path is never merged on its own. */
bool stale_decides(const struct stale *stale, const char *path);

/* The roots of the stale trees, for the log. */
json_t *stale_paths(const struct stale *stale);

/* In an edit: drops the stale trees from the layer, so that the view shows the real files. */
int stale_drop(const struct stale *stale, struct ws_error *err);

/*
 * Drops the stale trees unless another run is in progress, and adds copies of their roots to roots.
 * Returns the checkpoint that still has them, or 0 if nothing was dropped. It reads the whole layer
 * only if a sample shows a change of the user's. Undo skips the "drop" event that it logs.
 */
int64_t stale_drop_before_run(struct ws_workspace *ws, GPtrArray *roots, struct ws_error *err);
