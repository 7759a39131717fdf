#pragma once

#include "apply/apply.h"
#include "apply/journal.h"
#include "changes/reconcile.h"

/* A plan: the items of one apply or undo. Each fills it its own way; both run it alike. */

/* One change, and all that the plan learns about it. */
struct plan_item {
	struct change change;
	struct reconciled merge; /* the change merged with the real files */

	const struct change *listed; /* what change is a copy of, or NULL if the plan added it */
	struct version part;         /* holds change.new if is_partial */
	struct version base; /* holds change.old if an earlier apply has replaced the base */
	bool is_partial;     /* only some hunks are taken */
	int64_t copy;        /* a content with the data of merge.real, or 0 */

	bool carried;           /* a directory's move puts it in place, so it needs no step */
	struct version written; /* once staged: the result, with data that outlasts the steps */
};

struct plan {
	struct ws_workspace *ws;
	const struct layer_diff *diff;
	const struct changes *changes; /* NULL for an undo */
	struct apply_options options;

	GPtrArray *items;
	GArray *conflicts;  /* struct plan_conflict */
	GPtrArray *stashed; /* the paths for which plan_skips_stashed() is true */
	struct journal *journal;
	bool has_run; /* the journal went to transaction_run(), and is not ours to discard */

	GHashTable *effects; /* the journal's effects, by path */
};

/* Creates an empty plan and its journal's directory. Hold apply_lock_and_recover(). */
int plan_new(struct plan **out, struct ws_workspace *ws, const struct layer_diff *diff,
	     const struct apply_options *options, struct ws_error *err);

/* Creates a plan with reconciled items for the picks. Free *out even after a failure. */
int plan_gather(struct plan **out, const struct changes *changes, const GArray *picks,
		const struct apply_options *options, struct ws_error *err);

/* Adds an item with a copy of change. It is not reconciled yet. */
struct plan_item *plan_add(struct plan *plan, const struct change *change);

/* Merges the item's change with the real files. Notes a conflict that the favor leaves open. */
int plan_reconcile(struct plan *plan, struct plan_item *item, struct ws_error *err);

void plan_note_conflict(struct plan *plan, const char *path, const char *why);

/* Fills the journal's steps and effects from the items and moves. -EEXIST if a path is blocked. */
int plan_schedule(struct plan *plan, struct ws_error *err);

/* Chooses the directories that an apply renames whole, then calls plan_schedule(). */
int plan_schedule_with_moves(struct plan *plan, struct ws_error *err);

/* Creates each new file and directory in its step's slot, and syncs them. */
int plan_stage(struct plan *plan, struct ws_error *err);

/* Once staged: whether the step only gives a large real file a new name, without a copy. */
bool step_keeps_inode(const struct step *step);

/* Sets *taken to the item's change merged into base, or to its new side if that is not clean. */
int plan_change_base(const struct plan *plan, const struct plan_item *item,
		     const struct version *base, struct version *taken, struct ws_error *err);

/* Adds the item's paths to the journal's rebase. taken and merged are as in struct rebase_item. */
void plan_add_rebase_items(const struct plan *plan, const struct plan_item *item,
			   const struct version *taken, bool merged);

/* Runs the transaction of a staged plan, and fills report. A dry run only fills report. */
int plan_run(struct plan *plan, struct apply_report *report, struct ws_error *err);

/* Returns the path of the item's real file before the steps. */
static inline const char *item_source(const struct plan_item *item)
{
	return item->change.old_path ?: item->change.path;
}

/* Whether the item's file is a secret, or replaces a hidden file. */
static inline bool item_is_secret(const struct plan_item *item)
{
	return item->merge.hidden || item->change.flags & FLAG_SECRET;
}

/*
 * Adds items for the -wal, -shm and -journal files of each SQLite database in the plan. If the
 * database is written, the view's side files replace the real ones. Call it after all reconciles.
 */
void plan_add_side_files(struct plan *plan);

/* Refuses if a program has since left a log beside a database that the plan writes. */
int plan_check_side_files(const struct plan *plan, struct ws_error *err);
