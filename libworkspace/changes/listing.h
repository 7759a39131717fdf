#pragma once

#include "changes/changes.h"

/* The changes that status, diff and review are about. */
struct listing {
	struct changes *changes;
	GPtrArray *specs;   /* struct pathspec */
	GPtrArray *shown;   /* with all their flags */
	GPtrArray *counted; /* ignored and scratch ones that nothing asked for */
};

struct listing_query {
	struct changes_query changes;
	const char *const *paths; /* as typed; NULL or none for all */
	bool with_quiet;
};

int listing_load(struct listing **out, struct ws_workspace *ws, const struct listing_query *query,
		 struct ws_error *err);
void listing_free(struct listing *listing);
DEFINE_SCOPED(listing, listing_free)
