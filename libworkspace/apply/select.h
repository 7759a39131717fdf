#pragma once

#include "changes/pathspec.h"

/* Which changes a call of `apply` takes. */

struct pick {
	const struct change *change;
	GBytes *part; /* NULL takes the whole change; else the file with only the chosen hunks */
};

/* A new array of struct pick, which owns their parts. */
GArray *picks_new(void);

struct apply_filter {
	GPtrArray *specs; /* struct pathspec; with none, the project or all */
	bool all, flagged;
};

struct selection {
	GArray *picks; /* in the order of the changes */

	/* The struct change that stay pending. */
	GPtrArray *held;    /* autorun or secret */
	GPtrArray *special; /* never taken: see change_why_inapplicable() */
	guint ignored;      /* or scratch */
	guint elsewhere;    /* outside the project or the PATHs */
};

/* -ENOENT if a PATH matches no change. out must start zeroed. */
int apply_select(struct selection *out, const struct changes *changes,
		 const struct apply_filter *filter, struct ws_error *err);

void selection_clear(struct selection *selection);
#define scoped_selection __attribute__((cleanup(selection_clear))) struct selection

/* Why apply can never take the change, in a few words for people; else NULL. */
const char *change_why_inapplicable(const struct change *change);
bool change_is_applicable(const struct change *change);

/* Such a change is taken only when it is named. */
bool change_is_in_git_dir(const struct change *change);
