#pragma once

#include "changes/changes.h"
#include "gitstate/refs.h"
#include "layer/layer.h"

#include <jansson.h>

/* The parts of ws_sync() that are not in sync.c. */

/*
 * stale.c. Ignored and scratch files are never merged: the view has either the sandbox's version of
 * a whole tree, such as node_modules, or the user's. The layer's version is stale if the user
 * changed a real file that it covers after the sandbox's last write to the tree.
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

/* covered.c, for stale.c */

struct covered_query {
	int64_t since;       /* changes before this time do not count */
	int64_t merged;      /* a real directory made before this time counts as no replacement */
	bool quick;          /* checks a bounded number of paths, spread over all directories */
	GHashTable *skipped; /* paths that do not count, or NULL */
};

/* Returns 1 if the layer covers a changed real file at or below path, outside git directories. */
int covered_has_changed(struct store *store, const struct policy *policy, const char *path,
			const struct covered_query *query);

/* rebase.c */

struct rebase_report {
	GArray *trees; /* struct rebased, for each work tree */
	guint moved;   /* the number of commits that were moved */
	bool edited;   /* the layer was changed */

	/* Sets of the paths that the user's new commits change. */
	GHashTable *waiting; /* git in the sandbox has yet to merge them */
	GHashTable *merged;  /* git has merged them, and the real file is as committed */
};

/*
 * In an edit: rebases the sandbox's commits onto the user's HEAD in each pinned repository, and
 * renews the pin. mountpoint is NULL if nothing is mounted. report must start zeroed.
 */
int rebase_all(const struct changes *changes, struct layer *layer, const char *mountpoint,
	       struct rebase_report *report, struct ws_error *err);
void rebase_report_clear(struct rebase_report *report);

/* repin.c, for rebase.c */

/* Uncovers the real objects that a 'git gc' inside hid, and adds the safe repo's new ones. */
int repin_objects(struct gitdir *gitdir, struct layer *layer, struct ws_error *err);

/* Copies the real file from to the view's index. */
int repin_index(const struct gitdir *gitdir, struct layer *layer, const char *from);

/* Lists the user's refs like refs_list(). refs/stash keeps its pinned value, as its reflog does. */
int repin_list_real(struct gitdir *gitdir, GHashTable **refs, struct ws_error *err);

/* Applies the user's changes, from pinned to real, to the refs that are unchanged in view. */
void repin_merge_refs(GHashTable *view, GHashTable *pinned, GHashTable *real);

/* Writes view as the sandbox's packed-refs, and real as that file's base: the pinned refs. */
int repin_refs(const struct gitdir *gitdir, struct layer *layer, GHashTable *view,
	       GHashTable *real);

/*
 * Points the view's HEAD at head, logs the step from old_id, and makes the real HEAD and index the
 * pinned ones. committer is a reflog's "NAME <EMAIL> TIME ZONE".
 */
int repin_head(const struct gitdir *gitdir, struct layer *layer, const struct head *head,
	       const char *old_id, const char *committer, struct ws_error *err);
