#pragma once

#include "git/revisions.h"
#include "gitstate/refs.h"

/*
 * Finds the sandbox's work in a pinned git directory that has not been applied yet.
 *
 * An apply logs marks: the id of the sandbox's HEAD, and a checksum of what the sandbox had staged.
 * Marked work counts as applied once none of the paths that it changes is pending.
 */

/* Makes the set of the marks of all applies that were not undone. */
int applied_marks_load(struct store *store, GHashTable **marks, struct ws_error *err);

/*
 * Lists the unapplied commits that lead to the view's HEAD, as struct revision, oldest first.
 * Commits that the pinned or the real HEAD reaches are left out.
 */
int unapplied_commits(struct gitdir *gitdir, GHashTable *marks, GPtrArray **revisions,
		      struct ws_error *err);

struct unapplied_refs {
	GPtrArray *commits;     /* those added to the current branch; a switch adds none */
	GPtrArray *branches;    /* short names of the other branches created or moved */
	GPtrArray *tags;        /* short names of the tags that differ from pinned and real */
	bool has_other_commits; /* one of branches has unapplied commits */
	bool has_new_names;     /* a branch or tag was created */
	int stashes;
};

/* Fills out with what the sandbox did to its refs. Clear out even after a failure. */
int unapplied_refs(struct gitdir *gitdir, GHashTable *marks, struct unapplied_refs *out,
		   struct ws_error *err);
void unapplied_refs_clear(struct unapplied_refs *refs);
#define scoped_unapplied_refs __attribute__((cleanup(unapplied_refs_clear))) struct unapplied_refs

/* Lists what the sandbox has staged beyond what the user had. *mark is NULL if that is nothing. */
int unapplied_staged(struct gitdir *gitdir, GPtrArray **deltas, char **mark, struct ws_error *err);

/* Returns 1 if some delta's path is pending and the real HEAD lacks that delta's result; else 0. */
int deltas_are_unapplied(struct gitdir *gitdir, const GPtrArray *deltas, struct ws_error *err);
