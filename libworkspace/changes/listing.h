#pragma once

#include "changes/changes.h"

/* An ignored or scratch directory, or one such file. */
struct heap {
	const char *root;
	guint files;
	bool is_dir;
};

/* Files that are only counted. */
struct tally {
	guint files, deleted;
	int64_t size;
	GArray *heaps; /* struct heap, the largest first */
};

/* The changes that status, diff and review are about. */
struct listing {
	struct changes *changes;
	GPtrArray *specs; /* struct pathspec */
	GPtrArray *shown; /* with all their flags */

	/* The files with these flags that nothing asked for. One with both is scratch. */
	struct tally ignored, scratch;
	struct tally newly_ignored, already_ignored; /* the two parts of ignored */
};

struct listing_query {
	struct changes_query changes;
	const char *const *paths; /* as typed; NULL or none for all */
	bool with_quiet;
};

int listing_load(struct listing **out, struct ws_workspace *ws, const struct listing_query *query,
		 struct ws_error *err);

/* What is shown, with both halves of a move as one rename: see change_as_rename(). */
GPtrArray *listing_for_people(const struct listing *listing);

void listing_free(struct listing *listing);
DEFINE_SCOPED(listing, listing_free)
