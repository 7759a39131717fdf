#pragma once

#include "changes/pathspec.h"

/* Which changes a call of `apply` takes. */

/* Appends a pick, or both halves of what change_as_rename() has joined. */
void picks_add(GArray *picks, struct pick pick);

/* Puts them in the order of the changes. */
void picks_sort(GArray *picks);

/* The new repositories that hold one of picks, and so arrive with them. Ends in NULL. */
GPtrArray *picks_find_scope(const GArray *picks, const struct layer_diff *diff);

struct apply_filter {
	GPtrArray *specs; /* struct pathspec; with none, the project or all */
	bool all, flagged;
};

/* -ENOENT if a PATH matches no change, -EPERM if it names one whose unit is held back. */
int apply_select(struct selection *out, const struct changes *changes,
		 const struct apply_filter *filter, struct ws_error *err);

/* For picks made by hand: drops each part of a unit, into left's partial and lacks. */
void picks_drop_partial(GArray *picks, const struct changes *changes, struct selection *left);

void selection_clear(struct selection *selection);
#define scoped_selection __attribute__((cleanup(selection_clear))) struct selection

bool change_is_applicable(const struct change *change);

/* Whether a change is a file below a .git that only went along with a directory above that. */
bool change_moved_with_dir(const struct changes *changes, const struct change *change);
