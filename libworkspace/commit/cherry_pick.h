#pragma once

#include "changes/merge.h"
#include "git/tree_builder.h"
#include "repository.h"

/* Makes a change somewhere else than where it was made: a three-way merge of blobs. */

/*
 * Merges each delta into what leaves has at its path, in place. Where they clash and favor does not
 * settle it, the leaf stays, and the path, which the delta owns, is added to clashes.
 */
int cherry_pick(const struct site *site, const GPtrArray *deltas, GHashTable *tree_entries,
		enum merge_favor favor, GPtrArray *conflicts, struct ws_error *err);

/* Puts leaves into a draft. A path at which a file and a directory collide is added to clashes. */
int entries_to_builder(GHashTable *tree_entries, struct tree_builder *builder, GPtrArray *conflicts,
		       struct ws_error *err);

/* Both in one, on the draft's leaves. *clash is a new string or NULL. Returns whether the draft has
 * changed. */
int cherry_pick_to_builder(const struct site *site, const GPtrArray *deltas,
			   struct tree_builder *builder, enum merge_favor favor, char **conflict,
			   struct ws_error *err);

/*
 * Makes a commit again on *tip, whose tree the draft has, and advances both. Returns 1 if it did:
 * not after a clash, nor, as in a rebase, if *tip has all of the commit's change already.
 */
int cherry_pick_commit(const struct site *site, const struct revision *commit,
		       struct tree_builder *builder, enum merge_favor favor, char **tip,
		       char **conflict, struct ws_error *err);
