#include "changes/inner/inner.h"

#include "base/path.h"
#include "changes/blobs.h"
#include "changes/inner/refs.h"
#include "git/config.h"
#include "git/revisions.h"

/* The pinned leaf of each path that the user's newer commits have changed; NULL if none has. */
static int pinned_leaves(struct gitdir *gitdir, GHashTable **leaves, struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = NULL;
	scoped_head pinned = { 0 };
	scoped_head real = { 0 };
	int rc = refs_head(gitdir, SIDE_PINNED, &pinned, err);

	if (rc < 0 || (rc = refs_head(gitdir, SIDE_REAL, &real, err)) < 0 ||
	    (rc = deltas_between(gitdir->repo, real.id, pinned.id, &deltas, err)) < 0)
		return rc;
	*leaves = deltas->len ? deltas_results(deltas) : NULL;
	return 0;
}

static const struct leaf *pinned_at(const struct gitdir *gitdir, GHashTable *leaves,
				    const char *path)
{
	const char *relative = path ? path_below(path, gitdir->repo->top) : NULL;

	return relative ? g_hash_table_lookup(leaves, relative) : NULL;
}

static int hash_views(struct gitdir *gitdir, GArray *blobs, struct ws_error *err)
{
	g_autoptr(GHashTable) config = NULL;
	const char *scratch = gitdir_scratch(gitdir, err);
	int rc = scratch ? gitconfig_load(gitdir->repo, &config, err) : -EIO;
	const struct blob_maker maker = {
		.repo = gitdir->repo,
		.store = gitdir->scan->store,
		.config = config,
		.digits = gitdir->digits,
		.scratch = scratch,
		.ids_only = true,
	};

	return rc < 0 ? rc : blobs_make(&maker, blobs, err);
}

/* A change that began before the user's commit is an ordinary merge, and takes nothing back. */
static bool is_suspect(const struct change *change)
{
	return !S_ISDIR(change->old->mode) && !S_ISDIR(change->new->mode) && !change->behind;
}

static int find_in(struct gitdir *gitdir, const struct changes *changes, GHashTable *reverts,
		   struct ws_error *err)
{
	g_autoptr(GArray) blobs = g_array_new(false, true, sizeof(struct blob));
	g_autoptr(GPtrArray) suspects = g_ptr_array_new();
	g_autoptr(GHashTable) leaves = NULL;
	int rc = pinned_leaves(gitdir, &leaves, err);

	for (guint i = 0; leaves && i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];
		const struct leaf *leaf = pinned_at(gitdir, leaves, change->path);

		if (!leaf || !is_suspect(change))
			continue;
		if (!change->new->mode && !leaf->mode) {
			g_hash_table_add(reverts, change);
		} else if (change->new->mode && leaf->mode == blob_mode(change->new)) {
			struct blob blob = { .path = path_below(change->path, gitdir->repo->top),
					     .version = change->new,
					     .like = *leaf };

			g_array_append_val(blobs, blob);
			g_ptr_array_add(suspects, change);
		}
	}
	if (blobs->len)
		rc = hash_views(gitdir, blobs, err);
	for (guint i = 0; rc >= 0 && i < blobs->len; i++) {
		const struct blob *blob = &g_array_index(blobs, struct blob, i);

		if (leaf_equal(&blob->leaf, &blob->like))
			g_hash_table_add(reverts, suspects->pdata[i]);
	}
	return rc;
}

int inner_find_reverts(const struct changes *changes, GHashTable **out, struct ws_error *err)
{
	g_autoptr(GHashTable) reverts = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->scan);
	int rc = 0;

	for (guint i = 0; rc >= 0 && changes->list->len && i < pinned->len; i++)
		rc = find_in(pinned->pdata[i], changes, reverts, err);
	if (rc >= 0)
		*out = g_steal_pointer(&reverts);
	return rc;
}
