#pragma once

#include "apply/apply.h"
#include "apply/journal.h"
#include "changes/reconcile.h"

/* The inside of a plan, which apply and undo fill in their own ways and run in the same. */

struct plan_item {
	struct change change;
	struct reconciled merge;

	const struct change *listed; /* what was picked, or NULL */
	struct version part;         /* change.new, if only some hunks are taken */
	struct version base;         /* change.old, if an apply since then has replaced that */
	bool is_partial;
	int64_t copy; /* a content with the bytes of the real file that it met, or 0 */

	bool carried;           /* a move takes it to its place, and nothing is written */
	struct version written; /* once staged: the result, where its bytes outlast the steps */
};

struct plan {
	struct ws_workspace *ws;
	const struct layer_diff *diff;
	const struct changes *changes; /* NULL for an undo */
	struct apply_options options;

	GPtrArray *items;
	GArray *conflicts;
	GPtrArray *parked; /* the paths that it leaves pending: see changes/inner/parked.h */
	struct journal *journal;
	bool has_run;

	GHashTable *effects; /* the journal's effects, by path */
};

int plan_new(struct plan **out, struct ws_workspace *ws, const struct layer_diff *diff,
	     const struct apply_options *options, struct ws_error *err);

/* Adds a copy of change, which still has to meet the real files. */
struct plan_item *plan_add(struct plan *plan, const struct change *change);

/* Reconciles an item, and notes a conflict that stays. */
int plan_reconcile(struct plan *plan, struct plan_item *item, struct ws_error *err);

void plan_note_conflict(struct plan *plan, const char *path, const char *why);

/* Finds the steps for the items and the journal's moves. -EEXIST if something is in the way. */
int plan_schedule(struct plan *plan, struct ws_error *err);

/* Fills the slots, and makes them durable. */
int plan_stage(struct plan *plan, struct ws_error *err);

/* Once staged: whether the load is a large real file itself, which only gets another name. */
bool step_keeps_inode(const struct step *step);

/* Merges the item's change into a base other than its own. Failing that, *taken is its new side. */
int plan_change_base(const struct plan *plan, const struct plan_item *item,
		     const struct version *base, struct version *taken, struct ws_error *err);

/* Tells the layer that taken is the new base of the item's path. */
void plan_add_rebase_items(const struct plan *plan, const struct plan_item *item,
			   const struct version *taken, bool merged);

/* Runs a staged plan whose journal has its commits and outcomes, or for a dry run only reports. */
int plan_run(struct plan *plan, struct apply_report *report, struct ws_error *err);

/* Where the item's real file is before the steps. */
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
 * Gives the side files of each database in the plan the fate of their main file: where that is
 * written, they become the view's, and other real ones go. Call it once all items have met.
 */
void plan_add_side_files(struct plan *plan);

/* Refuses if a program has left a log beside one of those databases since. */
int plan_check_side_files(const struct plan *plan, struct ws_error *err);
