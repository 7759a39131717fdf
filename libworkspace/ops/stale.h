#pragma once

#include "changes/changes.h"

#include <jansson.h>

/*
 * Ignored and scratch files are never merged. Each tree of them, such as node_modules, is the
 * sandbox's or the user's as a whole. The layer's is stale once the user has changed a real file
 * that it covers, later than the sandbox last wrote anywhere in the tree.
 */
struct stale {
	GPtrArray *roots; /* of the stale trees, sorted */
	GPtrArray *newer; /* of the trees that cover changes of the user's, but are newer */

	/* Private. */
	struct changes touched; /* a change for each touch, with its flags */
	GHashTable *members;    /* the paths in all trees */
	GHashTable *spared;     /* the paths that lie in a tree and are no part of it */
	int64_t merged;         /* as in struct covered_query */
	int64_t time;           /* when the search began */
};

/* Searches the present layer, whose changes must outlive the result. Counts no change until since.
 */
int stale_find(struct stale **out, const struct changes *changes, int64_t since,
	       struct ws_error *err);
void stale_free(struct stale *stale);
DEFINE_SCOPED(stale, stale_free)

/* Whether path is part of any tree, stale or not. */
bool stale_decides(const struct stale *stale, const char *path);

/* The roots of the stale trees, for the log. */
json_t *stale_paths(const struct stale *stale);

/* In an edit: has the stale trees follow the real files. */
int stale_drop(const struct stale *stale, struct ws_error *err);

struct stale_report {
	GPtrArray *roots;   /* the array owns them */
	int64_t checkpoint; /* has the dropped trees; 0 if a run in progress kept them in place */
};

void stale_report_clear(struct stale_report *report);
#define scoped_stale_report __attribute__((cleanup(stale_report_clear))) struct stale_report

/*
 * Before a run: drops the stale trees, unless another run is in progress. It reads the whole layer
 * only if a quick look finds a change outside. Its "drop" event is no step for undo.
 */
int stale_drop_before_run(struct ws_workspace *ws, struct stale_report *report,
			  struct ws_error *err);
