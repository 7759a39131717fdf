/*
 * ws_sync(): merges the user's newer edits into the layer, and rebases the sandbox's commits onto
 * the user's. Start reading at sync_in_edit().
 */

#include "ops/sync.h"

#include "base/path.h"
#include "changes/database.h"
#include "changes/git_conflicts.h"
#include "changes/reconcile.h"
#include "ops/history.h"
#include "ops/run.h"
#include "policy/system.h"
#include "session/daemon.h"
#include "session/edit.h"

#include <assert.h>

struct sync {
	const struct changes *changes;
	const struct stale *stale;
	struct layer *layer;
	GHashTable *reverts; /* from changes_find_reverts() */
	const char *mountpoint;
	struct rebase_report *git;
	struct ws_sync_result *result;
	int merged, conflicts; /* of files; merged counts those with markers too */
	bool edited;
};

static void add_outcome(struct sync *sync, enum ws_sync_outcome outcome, const char *path,
			enum conflict conflict)
{
	struct ws_synced synced = { outcome, g_strdup(path), conflict_describe(conflict) };

	g_array_append_val(sync->result->files, synced);
	sync->merged += outcome == SYNC_MERGED || outcome == SYNC_MARKED;
	sync->conflicts += outcome == SYNC_MARKED || outcome == SYNC_STUCK;
	sync->edited |= outcome != SYNC_STUCK && outcome != SYNC_LEFT;
}

/* Makes the real file the base of its path. */
static int set_base(struct sync *sync, const char *path, struct version *real)
{
	int rc = real->size <= MERGE_SIZE_MAX ? layer_import(sync->layer, real) : 0;

	return rc < 0 ? rc : layer_set_base(sync->layer, path, real);
}

/*
 * Both sides made the same change at path. Drops the layer's version if the view equals the real
 * file. If the view has something else there by now, only updates the base.
 */
static int resolve_equal(struct sync *sync, const char *path, struct version *real)
{
	struct version view;
	int rc = layer_view(sync->layer, path, &view);

	sync->edited = true;
	if (rc < 0 || (S_ISDIR(view.mode) && g_strcmp0(view.origin, path) == 0))
		return rc;
	if (S_ISDIR(view.mode) ||
	    (view.mode && !versions_agree(sync->changes->ws->store, &view, real)))
		return set_base(sync, path, real);
	return layer_discard(sync->layer, path);
}

/* Writes the result of a three-way merge into the layer, with the real file as its new base. */
static int merge_in(struct sync *sync, const struct change *change, struct reconciled *merge)
{
	struct version result = merge->result;
	/* The bytes that were merged must be those that become the base. */
	int rc = set_base(sync, change->old_path ?: change->path, &merge->real);

	if (rc == 0 && merge->bytes)
		rc = layer_import_bytes(sync->layer, &result, merge->bytes);
	result.mtime = 0;
	if (rc == 0 && merge->merged)
		rc = layer_put(sync->layer, change->path, &result);
	if (rc == 0)
		add_outcome(sync, merge->markers ? SYNC_MARKED : SYNC_MERGED, change->path,
			    merge->conflict);
	return rc;
}

/* Resolves a directory that both sides deleted. One that both added becomes a merged directory. */
static int sync_directory(struct sync *sync, const struct change *change, struct reconciled *merge)
{
	const struct layer_diff *diff = sync->changes->diff;

	if (change->kind == CHANGE_DELETED && !merge->real.mode &&
	    !layer_diff_find(diff, change->path)->new.mode)
		return resolve_equal(sync, change->path, &merge->real);
	if (change->kind != CHANGE_ADDED || change->new->origin || !S_ISDIR(merge->real.mode) ||
	    policy_access(diff->policy, change->path, merge->real.mode) == ACCESS_HIDDEN)
		return 0;
	sync->edited = true;
	return layer_merge_real(sync->layer, change->path);
}

/* Merges the user's edits into one change of the sandbox's, or records a conflict. */
static int sync_change(struct sync *sync, const struct change *change, struct ws_error *err)
{
	scoped_reconciled merge = { 0 };
	int rc = reconcile(sync->changes->diff, change, FAVOR_MARKERS, &merge, err);

	if (rc == -EACCES) {
		*err = (struct ws_error){ 0 };
		add_outcome(sync, SYNC_STUCK, change->path, CONFLICT_HIDDEN);
		return 0;
	}
	if (rc == 0 && !change->old_path && g_hash_table_contains(sync->reverts, change)) {
		add_outcome(sync, SYNC_MERGED, change->path, CONFLICT_NONE);
		return layer_discard(sync->layer, change->path);
	}
	if (rc < 0 || merge.verdict == REAL_UNCHANGED)
		return rc;
	if (merge.verdict == REAL_CONFLICTS && !merge.hidden && !change->old_path &&
	    g_hash_table_contains(sync->git->merged, change->path)) {
		add_outcome(sync, SYNC_MERGED, change->path, CONFLICT_NONE);
		return set_base(sync, change->path, &merge.real);
	}
	/* Ignored and scratch files get no conflict markers, even if they were moved there. */
	bool takes_markers = merge.markers && !(change->flags & FLAGS_DISPOSABLE);
	if (merge.verdict == REAL_CONFLICTS && (!takes_markers || merge.real_target.mode)) {
		add_outcome(sync, SYNC_STUCK, change->path, merge.conflict);
		return 0;
	}
	if (merge.hidden)
		return 0;
	if (change_is_dir(change))
		return sync_directory(sync, change, &merge);
	if (merge.verdict != REAL_EQUAL)
		return merge_in(sync, change, &merge);
	if (!change->old_path)
		return resolve_equal(sync, change->path, &merge.real);
	rc = resolve_equal(sync, change->old_path, &merge.real);
	return rc < 0 ? rc : resolve_equal(sync, change->path, &merge.real_target);
}

/* Drops a database whose rows the sandbox did not change, if the user has changed them. */
static int sync_database(struct sync *sync, const struct diff_entry *entry,
			 const struct version *main, GStringChunk *strings)
{
	const struct layer_diff *diff = sync->changes->diff;
	const struct database base = database_in_base(diff, entry->path, &entry->old);
	const struct database real = database_in_real(entry->path, main, strings);

	if (databases_agree(diff->store, &base, &real) || !database_is_unchanged(diff, entry))
		return 0;
	if (sync->changes->ws->pause >= 0) {
		add_outcome(sync, SYNC_STUCK, entry->path, CONFLICT_MOUNTED);
		return 0;
	}
	add_outcome(sync, SYNC_MERGED, entry->path, CONFLICT_NONE);
	return database_discard(sync->layer, entry->path);
}

/* Drops a file that was copied up but equals its base, if it hides a newer real file. */
static int sync_unchanged(struct sync *sync, const struct diff_entry *entry)
{
	const struct git_repo *repo = sync->changes->repo;
	struct store *store = sync->changes->ws->store;
	g_autoptr(GStringChunk) strings = g_string_chunk_new(128);
	struct version real;

	if (S_ISDIR(entry->new.mode) || path_git_component(entry->path) ||
	    (repo && path_within(entry->path, repo->common_dir)) ||
	    database_of_sidecar(sync->changes->diff, entry))
		return 0;
	if (diff_entry_is_database(sync->changes->diff, entry))
		return version_of_real(&real, entry->path, strings) < 0
			       ? 0
			       : sync_database(sync, entry, &real, strings);
	if (!versions_agree(store, &entry->old, &entry->new) ||
	    version_of_real(&real, entry->path, strings) < 0 ||
	    versions_agree(store, &entry->old, &real))
		return 0;
	add_outcome(sync, SYNC_MERGED, entry->path, CONFLICT_NONE);
	return layer_discard(sync->layer, entry->path);
}

static int fail_at(const struct sync *sync, int rc, const char *path, struct ws_error *err)
{
	g_autofree char *what = g_strdup_printf("cannot sync '%s'", path);

	if (rc != -ESTALE)
		return err->message[0] ? rc : store_fail(sync->changes->ws->store, err, rc, what);
	ws_refuse(err, rc, "%s: the real file changed meanwhile", what);
	ws_hint(err, "Nothing was changed. Try again.");
	return rc;
}

/* Whether git in the sandbox will merge the file, or it is in an ignored or system tree. */
static bool is_handled_elsewhere(const struct sync *sync, const char *path)
{
	return g_hash_table_contains(sync->git->waiting, path) ||
	       stale_decides(sync->stale, path) ||
	       policy_system_root(sync->changes->diff->policy, path);
}

static int sync_all(struct sync *sync, struct ws_error *err)
{
	const GPtrArray *list = sync->changes->list, *entries = sync->changes->diff->entries;

	/* In reverse order, so that a directory comes after its contents. */
	for (guint i = list->len; i-- > 0;) {
		const struct change *change = list->pdata[i];
		int rc = is_handled_elsewhere(sync, change->path) ? 0
								  : sync_change(sync, change, err);

		if (rc < 0)
			return fail_at(sync, rc, change->path, err);
	}
	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		int rc = is_handled_elsewhere(sync, entry->path) ? 0 : sync_unchanged(sync, entry);

		if (rc < 0)
			return fail_at(sync, rc, entry->path, err);
	}
	for (guint i = 0; i < sync->stale->roots->len; i++)
		add_outcome(sync, SYNC_DROPPED, sync->stale->roots->pdata[i], CONFLICT_NONE);
	for (guint i = 0; i < sync->stale->newer->len; i++)
		add_outcome(sync, SYNC_LEFT, sync->stale->newer->pdata[i], CONFLICT_NONE);
	return stale_drop(sync->stale, err);
}

static int sync_in_edit(struct ws_workspace *ws, int64_t generation, void *context,
			struct ws_error *err)
{
	assert(ws_holds_verb_lock(ws));

	struct sync *sync = context;
	struct ws_sync_result *result = sync->result;
	const struct changes_query query = { .at = generation - 1, .quick = true };
	scoped(changes) changes = NULL;
	scoped(stale) stale = NULL;
	g_autoptr(GHashTable) reverts = NULL;
	int rc = changes_load(&changes, ws, &query, err)
			 ?: changes_find_reverts(changes, &reverts, err);

	if (rc == 0)
		rc = stale_find(&stale, changes, 0, err);
	if (rc != 0)
		return rc;
	scoped(layer) layer = layer_open(ws->store, changes->diff->policy);

	sync->changes = changes;
	sync->stale = stale;
	sync->layer = layer;
	sync->reverts = reverts;
	rc = rebase_all(changes, layer, sync->mountpoint, sync->git, err) ?: sync_all(sync, err);
	if (rc < 0 || !(sync->edited || sync->git->edited))
		return rc;
	result->checkpoint = record_edit(
		ws->store, "sync", generation,
		json_pack("{si si si so}", "merged", sync->merged, "conflicts", sync->conflicts,
			  "moved", (int)sync->git->moved, "paths", stale_paths(stale)));
	return (int)MIN(result->checkpoint, 0);
}

static void synced_clear(void *synced)
{
	g_free(((struct ws_synced *)synced)->path);
}

static int compare_synced(const void *a, const void *b)
{
	return path_compare(((const struct ws_synced *)a)->path,
			    ((const struct ws_synced *)b)->path);
}

int ws_sync(struct ws_workspace *ws, struct ws_sync_result *result, struct ws_error *err)
{
	__attribute__((cleanup(rebase_report_clear))) struct rebase_report git = { 0 };
	scoped_activity activity = { 0 };

	result->files = owning_array(sizeof(struct ws_synced), synced_clear);
	if (!ws->dir)
		return 0;
	int rc = ws_lock(ws, true, err) ?: ws_activity(ws, &activity, err);
	struct sync sync = { .mountpoint = activity.mountpoint, .git = &git, .result = result };

	if (rc == 0)
		rc = ws_edit(ws, sync_in_edit, &sync, err);
	if (rc < 0)
		return rc;
	g_array_sort(result->files, compare_synced);
	result->trees = g_steal_pointer(&git.trees);
	result->git_changed = git.edited;
	unpin_git(ws);
	return 0;
}

void ws_sync_result_clear(struct ws_sync_result *result)
{
	g_clear_pointer(&result->files, g_array_unref);
	g_clear_pointer(&result->trees, g_array_unref);
}
