#pragma once

#include "gitstate/refs.h"
#include "layer/layer.h"

/* repin.c, for rebase.c */

/*
 * Uncovers the user's objects that a 'git gc' inside has hidden, and adds the safe repo's new ones.
 */
int repin_objects(struct gitdir *gitdir, struct layer *layer, struct ws_error *err);

/* Copies the real file from to the view's index. */
int repin_index(const struct gitdir *gitdir, struct layer *layer, const char *from);

/* Lists the user's refs like refs_list(). refs/stash keeps its pinned value, as its reflog does. */
int repin_list_real(struct gitdir *gitdir, GHashTable **refs, struct ws_error *err);

/*
 * Applies the user's changes, from pinned to real, to the refs in view that the sandbox left alone.
 */
void repin_merge_refs(GHashTable *view, GHashTable *pinned, GHashTable *real);

/* Writes view as the sandbox's packed-refs, and real as that file's base: the pinned refs. */
int repin_refs(const struct gitdir *gitdir, struct layer *layer, GHashTable *view,
	       GHashTable *real);

/*
 * Points the view's HEAD at head, logs the step from old_id, and makes the real HEAD and index the
 * pinned ones. committer is a reflog's "NAME <EMAIL> TIME ZONE".
 */
int repin_head(const struct gitdir *gitdir, struct layer *layer, const struct head *head,
	       const char *old_id, const char *committer, struct ws_error *err);
