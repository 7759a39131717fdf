#pragma once

#include "git/revisions.h"
#include "gitstate/refs.h"

/*
 * What in a pinned git directory is the sandbox's own work and not yet applied.
 *
 * An apply notes marks in its event: the sandbox's HEAD, and a checksum of what it had staged.
 * Marked work stops counting once none of the paths that it changes is pending any more.
 */

/* The marks of the applies that were not undone, as a set. */
int own_load_marks(struct store *store, GHashTable **marks, struct ws_error *err);

/* The commits that lead to the view's HEAD and that the real HEAD lacks, oldest first. */
int own_commits(struct gitdir *gitdir, GHashTable *marks, GPtrArray **revisions,
		struct ws_error *err);

struct own_refs {
	GPtrArray *commits;  /* as from own_commits(); none if it only switched to another branch */
	GPtrArray *branches; /* the short names of the other branches that were made or moved */
	GPtrArray *tags;   /* the short names of those made or moved, unless the real one agrees */
	bool side_commits; /* one of those has commits that nothing else has */
	bool new_names;    /* a branch or tag was made */
	int stashes;
};

int own_refs(struct gitdir *gitdir, GHashTable *marks, struct own_refs *out, struct ws_error *err);
void own_refs_clear(struct own_refs *refs);
#define scoped_own_refs __attribute__((cleanup(own_refs_clear))) struct own_refs

/* What the sandbox itself has staged, and its mark: NULL if that is nothing. */
int own_staged(struct gitdir *gitdir, GPtrArray **deltas, char **mark, struct ws_error *err);

/* Returns 1 if a delta's path is pending, and the real HEAD does not have its new leaf. */
int own_outstanding(struct gitdir *gitdir, const GPtrArray *deltas, struct ws_error *err);
