#pragma once

#include "gitstate/refs.h"
#include "layer/layer.h"

/* Writes to a pinned git directory in the layer, without running git there. */

/* Shows the user's objects that a 'git gc' inside has hidden, and adds the shadow's new ones. */
int repin_objects(struct gitdir *gitdir, struct layer *layer, struct ws_error *err);

/* Gives the view a copy of an index file. */
int repin_index(const struct gitdir *gitdir, struct layer *layer, const char *from);

/* The user's refs, as from refs_list(). The stash is as pinned, since its log is not renewed. */
int repin_list_real(struct gitdir *gitdir, GHashTable **refs, struct ws_error *err);

/* Adds to view what the user has changed between pinned and real, where the sandbox has not. */
void repin_merge_refs(GHashTable *view, GHashTable *pinned, GHashTable *real);

/* Makes view the sandbox's refs, and real the pinned ones. */
int repin_refs(const struct gitdir *gitdir, struct layer *layer, GHashTable *view,
	       GHashTable *real);

/*
 * Points the view's HEAD at head, logs the step from old_id, and makes the real HEAD and index the
 * pinned ones. committer is as a reflog has it.
 */
int repin_head(const struct gitdir *gitdir, struct layer *layer, const struct head *head,
	       const char *old_id, const char *committer, struct ws_error *err);
