#pragma once

#include "changes/pathspec.h"

/* Which changes a call of `apply` takes. */

struct pick {
	const struct change *change;
	GBytes *part; /* NULL takes the whole change; else the file with only the chosen hunks */
	bool is_in_group; /* chosen with others, so it does not leave its package */
};

/* A new array of struct pick, which owns their parts. */
GArray *picks_new(void);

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

struct selection {
	GArray *picks; /* in the order of the changes */

	/* The struct change that stay pending. */
	GPtrArray *held;    /* autorun or secret */
	GPtrArray *special; /* never taken: see change_why_inapplicable() */
	GPtrArray *ignored; /* or scratch */
	GPtrArray *partial; /* asked for without the rest of their unit */
	GHashTable *lacks;  /* for each of those, a change that it has to go with */
	guint elsewhere;    /* outside the project or the PATHs */
};

/* -ENOENT if a PATH matches no change, -EPERM if it names one whose unit is held back. */
int apply_select(struct selection *out, const struct changes *changes,
		 const struct apply_filter *filter, struct ws_error *err);

/* For picks made by hand: drops each part of a unit, into left's partial and lacks. */
void picks_drop_partial(GArray *picks, const struct changes *changes, struct selection *left);

void selection_clear(struct selection *selection);
#define scoped_selection __attribute__((cleanup(selection_clear))) struct selection

/* Why apply can never take the change, in a few words for people; else NULL. */
const char *change_why_inapplicable(const struct change *change);
bool change_is_applicable(const struct change *change);

/* Such a change is taken only when it is named. */
bool change_is_in_git_dir(const struct change *change);
