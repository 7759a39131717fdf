#include "gitstate/reverts.h"

#include "git/revisions.h"
#include "gitstate/blobs.h"
#include "gitstate/refs.h"
#include "layer/path_walk.h"
#include "store/log.h"

#include <inttypes.h>

#define REVERT_SETTING "revert:"

/* Lists the differences from the real HEAD back to the pinned one. */
static int diff_real_to_pinned(struct gitdir *gitdir, GPtrArray **deltas, struct ws_error *err)
{
	scoped_head pinned = { 0 };
	scoped_head real = { 0 };
	int rc = refs_head(gitdir, SIDE_PINNED, &pinned, err)
			 ?: refs_head(gitdir, SIDE_REAL, &real, err);

	if (rc < 0 || (rc = deltas_between(gitdir->repo, real.id, pinned.id, deltas, err)) == 0)
		return rc;

	/* The user may have rewritten the pinned commit and pruned it. */
	g_autofree char *found = NULL;

	if (!pinned.id || git_resolve(gitdir->repo, pinned.id, &found, NULL) < 0 || found)
		return rc;
	*deltas = deltas_new();
	return 0;
}

/*
 * Whether entry is a change only because an earlier checkpoint was applied: the apply replaced its
 * base, and the view still has what it had then.
 */
static bool predates_apply(const struct layer_diff *diff, const GPtrArray *applies,
			   const struct diff_entry *entry)
{
	for (guint i = applies->len; i-- > 0;) {
		const struct event *apply = applies->pdata[i];
		scoped_base_row base = { 0 };
		struct version then;

		if (apply->undone || apply->generation > diff->generation ||
		    base_get_changed(diff->store, apply->generation, entry->path, &base) != 1)
			continue;

		struct path_walk *walk =
			path_walk_new(diff->store, diff->policy, apply->generation, diff->strings);
		int rc = path_walk_view(walk, entry->path, &then);

		path_walk_free(walk);
		return rc == 0 && base.mode == entry->old.mode &&
		       base.fingerprint.ctime == entry->old.fingerprint.ctime &&
		       versions_agree(diff->store, &then, &entry->new);
	}
	return false;
}

int reverts_find(struct gitdir *gitdir, GPtrArray *entries, struct ws_error *err)
{
	g_autoptr(GArray) blobs = g_array_new(false, true, sizeof(struct blob));
	g_autoptr(GPtrArray) suspects = g_ptr_array_new(), deltas = NULL;
	g_autoptr(GPtrArray) applies = NULL;
	int rc = diff_real_to_pinned(gitdir, &deltas, err);

	if (rc >= 0 && deltas->len && (rc = log_read(gitdir->diff->store, "apply", &applies)) < 0)
		return store_fail(gitdir->diff->store, err, rc, "cannot read the log");
	for (guint i = 0; rc >= 0 && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		const struct diff_entry *entry = gitdir_pending(gitdir, delta->path);

		if (!entry || S_ISDIR(entry->old.mode) || S_ISDIR(entry->new.mode) ||
		    predates_apply(gitdir->diff, applies, entry))
			continue;
		if (!entry->new.mode && !delta->new.mode) {
			g_ptr_array_add(entries, (void *)entry);
		} else if (entry->new.mode && delta->new.mode == blob_mode(&entry->new) &&
			   version_holes(gitdir->diff->store, &entry->new) <= HOLES_MAX) {
			blobs_add(blobs, delta->path, &entry->new, delta->new);
			g_ptr_array_add(suspects, (void *)entry);
		}
	}
	if (blobs->len)
		rc = blobs_hash(gitdir, blobs, err);
	for (guint i = 0; rc >= 0 && i < blobs->len; i++) {
		const struct blob *blob = &g_array_index(blobs, struct blob, i);

		if (tree_entry_equal(&blob->tree_entry, &blob->committed))
			g_ptr_array_add(entries, suspects->pdata[i]);
	}
	return rc;
}

/* A string that distinguishes this change from any later one at its path. */
static char *stamp_of(const struct diff_entry *entry)
{
	return g_strdup_printf("%" PRId64 " %" PRId64, entry->old.mtime, entry->new.mtime);
}

int reverts_save(struct store *store, const GPtrArray *entries)
{
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		g_autofree char *key = g_strconcat(REVERT_SETTING, entry->path, NULL);
		g_autofree char *stamp = stamp_of(entry);

		rc = store_set_setting(store, key, stamp);
	}
	return rc;
}

int reverts_load(const struct layer_diff *diff, GPtrArray *entries)
{
	g_autoptr(GPtrArray) keys = store_settings(diff->store, REVERT_SETTING);

	for (guint i = 0; i < keys->len; i++) {
		const char *key = keys->pdata[i];
		const struct diff_entry *entry =
			layer_diff_find(diff, key + strlen(REVERT_SETTING));

		if (!entry)
			continue;
		g_autofree char *noted = NULL, *stamp = stamp_of(entry);
		int rc = store_setting(diff->store, key, &noted);

		if (rc < 0)
			return rc;
		if (!g_strcmp0(noted, stamp))
			g_ptr_array_add(entries, (void *)entry);
	}
	return 0;
}
