#include "reverts.h"

#include "git/config.h"
#include "git/revisions.h"
#include "gitstate.h"
#include "layer/path_walk.h"
#include "refs.h"
#include "store/log.h"

#include <inttypes.h>

#define REVERT_SETTING "revert:"

/* From the real HEAD back to the pinned one. */
static int way_back(struct gitdir *gitdir, GPtrArray **deltas, struct ws_error *err)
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

int reverts_hash(struct gitdir *gitdir, GArray *blobs, struct ws_error *err)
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

/* Whether the view had this already when an apply of an earlier checkpoint made it a change. */
static bool predates_apply(const struct scan *scan, const GPtrArray *applies,
			   const struct touch *touch)
{
	for (guint i = applies->len; i-- > 0;) {
		const struct event *apply = applies->pdata[i];
		scoped_base_row base = { 0 };
		struct version then;

		if (apply->undone || apply->generation > scan->generation ||
		    base_get_changed(scan->store, apply->generation, touch->path, &base) != 1)
			continue;

		struct trail *trail =
			trail_new(scan->store, scan->policy, apply->generation, scan->strings);
		int rc = trail_view(trail, touch->path, &then);

		trail_free(trail);
		return rc == 0 && base.mode == touch->old.mode &&
		       base.print.ctime == touch->old.print.ctime &&
		       versions_agree(scan->store, &then, &touch->new);
	}
	return false;
}

int reverts_find(struct gitdir *gitdir, GPtrArray *touches, struct ws_error *err)
{
	g_autoptr(GArray) blobs = g_array_new(false, true, sizeof(struct blob));
	g_autoptr(GPtrArray) suspects = g_ptr_array_new(), deltas = NULL;
	g_autoptr(GPtrArray) applies = NULL;
	int rc = way_back(gitdir, &deltas, err);

	if (rc >= 0 && deltas->len && (rc = log_read(gitdir->scan->store, "apply", &applies)) < 0)
		return store_fail(gitdir->scan->store, err, rc, "cannot read the log");
	for (guint i = 0; rc >= 0 && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		const struct touch *touch = gitdir_pending(gitdir, delta->path);

		if (!touch || S_ISDIR(touch->old.mode) || S_ISDIR(touch->new.mode) ||
		    predates_apply(gitdir->scan, applies, touch))
			continue;
		if (!touch->new.mode && !delta->new.mode) {
			g_ptr_array_add(touches, (void *)touch);
		} else if (touch->new.mode && delta->new.mode == blob_mode(&touch->new) &&
			   version_holes(gitdir->scan->store, &touch->new) <= HOLES_MAX) {
			struct blob blob = { delta->path, &touch->new, .like = delta->new };

			g_array_append_val(blobs, blob);
			g_ptr_array_add(suspects, (void *)touch);
		}
	}
	if (blobs->len)
		rc = reverts_hash(gitdir, blobs, err);
	for (guint i = 0; rc >= 0 && i < blobs->len; i++) {
		const struct blob *blob = &g_array_index(blobs, struct blob, i);

		if (leaf_equal(&blob->leaf, &blob->like))
			g_ptr_array_add(touches, suspects->pdata[i]);
	}
	return rc;
}

/* Tells this change from any later one at its path. */
static char *stamp_of(const struct touch *touch)
{
	return g_strdup_printf("%" PRId64 " %" PRId64, touch->old.mtime, touch->new.mtime);
}

int reverts_note(struct store *store, const GPtrArray *touches)
{
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < touches->len; i++) {
		const struct touch *touch = touches->pdata[i];
		g_autofree char *key = g_strconcat(REVERT_SETTING, touch->path, NULL);
		g_autofree char *stamp = stamp_of(touch);

		rc = store_set_setting(store, key, stamp);
	}
	return rc;
}

static int recall(const struct scan *scan, GPtrArray *touches)
{
	g_autoptr(GPtrArray) keys = store_settings(scan->store, REVERT_SETTING);

	for (guint i = 0; i < keys->len; i++) {
		const char *key = keys->pdata[i];
		const struct touch *touch = scan_find(scan, key + strlen(REVERT_SETTING));

		if (!touch)
			continue;
		g_autofree char *noted = NULL, *stamp = stamp_of(touch);
		int rc = store_setting(scan->store, key, &noted);

		if (rc < 0)
			return rc;
		if (!g_strcmp0(noted, stamp))
			g_ptr_array_add(touches, (void *)touch);
	}
	return 0;
}

int inner_find_reverts(const struct changes *changes, GHashTable **out, struct ws_error *err)
{
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->scan);
	g_autoptr(GPtrArray) touches = g_ptr_array_new();
	int rc = 0;

	for (guint i = 0; rc >= 0 && changes->list->len && i < pinned->len; i++)
		rc = reverts_find(pinned->pdata[i], touches, err);
	if (rc < 0)
		return rc;
	rc = recall(changes->scan, touches);
	if (rc < 0)
		return store_fail(changes->scan->store, err, rc, "cannot read the workspace");
	*out = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < touches->len; i++) {
		const char *path = ((struct touch *)touches->pdata[i])->path;
		guint at = changes_position(changes, path);
		struct change *change = at < changes->list->len ? changes->list->pdata[at] : NULL;

		if (change && !strcmp(change->path, path))
			g_hash_table_add(*out, change);
	}
	return 0;
}
