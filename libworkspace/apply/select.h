#pragma once

#include "changes/pathspec.h"

/* Chooses the changes that an apply takes. */

/* Appends a pick. A move that change_as_rename() has joined is appended as its two changes. */
void picks_add(GArray *picks, struct pick pick);

/* Sorts picks in the order of the changes. */
void picks_sort(GArray *picks);

/* Lists the tops of the new repositories that hold a pick, and so are imported. Ends in NULL. */
GPtrArray *picks_find_scope(const GArray *picks, const struct layer_diff *diff);

struct apply_filter {
	GPtrArray *specs;  /* struct pathspec; if empty, the project, or with all everything */
	bool all, flagged; /* flagged takes autorun and secret changes too */
};

/*
 * Sorts the changes into picks and those that stay pending. Returns -ENOENT if a pathspec matches
 * no change, and -EPERM if one names a change whose group is held back.
 */
int apply_select(struct selection *out, const struct changes *changes,
		 const struct apply_filter *filter, struct ws_error *err);

/* Drops the picks that are only part of a group, and lists them in left's partial and lacks. */
void picks_drop_partial(GArray *picks, const struct changes *changes, struct selection *left);

void selection_clear(struct selection *selection);
#define scoped_selection __attribute__((cleanup(selection_clear))) struct selection

bool change_is_applicable(const struct change *change);

/* Whether a change is a file below a .git that only moved along with a renamed ancestor. */
bool change_moved_with_dir(const struct changes *changes, const struct change *change);
