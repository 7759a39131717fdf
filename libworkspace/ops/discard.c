/* The verb discard. The first half selects the paths to drop; start reading at ws_discard(). */

#include "apply/apply.h"
#include "base/path.h"
#include "changes/changes.h"
#include "changes/database.h"
#include "changes/git_work.h"
#include "changes/groups.h"
#include "changes/pathspec.h"
#include "keep/keep.h"
#include "ops/history.h"
#include "ops/run.h"
#include "policy/system.h"
#include "session/daemon.h"
#include "session/edit.h"
#include "session/registry.h"
#include "store/content.h"
#include "store/rewind.h"

#include <assert.h>

struct discard_selector {
	const struct changes *changes;
	GPtrArray *specs;
	GHashTable *named;        /* the paths of the selected changes */
	GPtrArray *subtrees;      /* the topmost paths that are dropped as a whole, sorted */
	GHashTable *spared_roots; /* the ignored and scratch trees that keep_ignored saves */
	GPtrArray *spared;        /* paths that stay, so their parents cannot go as a whole */
};

static void selector_clear(struct discard_selector *selector)
{
	g_ptr_array_unref(selector->specs);
	g_hash_table_unref(selector->named);
	g_ptr_array_unref(selector->subtrees);
	g_hash_table_unref(selector->spared_roots);
	g_ptr_array_unref(selector->spared);
}

/*
 * Whether spec is a .git that the layer has changed. Status lists no change in there, but
 * discarding it drops the sandbox's commits.
 */
static bool names_git_state(const struct layer_diff *diff, const struct pathspec *spec)
{
	return *spec->typed && strcmp(path_name(spec->path), ".git") == 0 &&
	       layer_diff_find(diff, spec->path);
}

static int check_matches(const struct changes *changes, const struct pathspec *spec,
			 struct ws_error *err)
{
	for (guint i = 0; i < changes->list->len; i++)
		if (pathspec_matches(spec, changes->list->pdata[i]))
			return 0;
	if (names_git_state(changes->diff, spec))
		return 0;
	ws_refuse(err, ENOENT, "cannot discard '%s': it matches no change", spec->typed);
	ws_hint(err, "'cowfs status --ignored' lists the changes.");
	return -ENOENT;
}

/* The set of changes that match the pathspecs, plus those that cannot be separated from them. */
static GHashTable *find_wanted(const struct discard_selector *selector)
{
	const GPtrArray *list = selector->changes->list;
	GHashTable *wanted = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < list->len; i++)
		if (pathspecs_match(selector->specs, list->pdata[i]))
			g_hash_table_add(wanted, list->pdata[i]);
	groups_complete(selector->changes, wanted);
	return wanted;
}

/* Fills named, spared and spared_roots, and counts the changes in result. */
static void classify_changes(struct discard_selector *selector, bool keep_ignored,
			     struct ws_discard_result *result)
{
	g_autoptr(GHashTable) wanted = find_wanted(selector);

	for (guint i = 0; i < selector->changes->list->len; i++) {
		const struct change *change = selector->changes->list->pdata[i];

		if (!g_hash_table_contains(wanted, change)) {
			/* Keep a file that was added at the other end of a named move. */
			if (change->new->mode && !change_is_dir(change) &&
			    sorted_ancestor(selector->subtrees, change->path))
				g_ptr_array_add(selector->spared, (void *)change->path);
			continue;
		}
		if (keep_ignored && change_is_disposable(change)) {
			g_ptr_array_add(selector->spared, (void *)change->path);
			g_hash_table_add(selector->spared_roots, (void *)change->disposable_root);
			result->spared += !change->implied;
			continue;
		}
		g_hash_table_add(selector->named, (void *)change->path);
		if (change->old_path)
			g_hash_table_add(selector->named, (void *)change->old_path);
		result->changes += !change->implied;
	}
}

/*
 * If a .git is discarded, also selects the files that its sparse checkout removed. Without the
 * sandbox's index they would show as deleted.
 */
static void add_sparse_paths(struct discard_selector *selector)
{
	for (guint i = 0; i < selector->specs->len; i++) {
		const struct pathspec *spec = selector->specs->pdata[i];
		g_autofree char *top = path_parent(spec->path);

		if (!names_git_state(selector->changes->diff, spec))
			continue;
		for (const GSList *link = selector->changes->off_disk; link; link = link->next) {
			const struct change *change = link->data;

			if (path_within(change->path, top))
				g_hash_table_add(selector->named, (void *)change->path);
		}
	}
}

/* Selects or spares a SQLite database's side files (such as -wal) along with it. Sorts spared. */
static void add_side_files(struct discard_selector *selector)
{
	const struct layer_diff *diff = selector->changes->diff;
	g_autoptr(GHashTable) spared = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < selector->spared->len; i++)
		g_hash_table_add(spared, selector->spared->pdata[i]);
	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];
		const struct diff_entry *main = database_of_sidecar(diff, entry);

		if (!main)
			continue;
		if (g_hash_table_contains(selector->named, main->path))
			g_hash_table_add(selector->named, (void *)entry->path);
		else if (g_hash_table_contains(spared, main->path))
			g_ptr_array_add(selector->spared, (void *)entry->path);
	}
	g_ptr_array_sort(selector->spared, path_compare_elements);
}

/* Fills subtrees with the literal pathspecs, and both ends of each directory move that matches. */
static void find_subtrees(struct discard_selector *selector)
{
	const GArray *moves = selector->changes->diff->moves;
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	for (guint i = 0; i < selector->specs->len; i++) {
		const struct pathspec *spec = selector->specs->pdata[i];

		if (!spec->is_glob)
			g_ptr_array_add(all, spec->path);

		/* A directory that moved is a rename too. */
		for (guint j = 0; j < moves->len; j++) {
			const struct move *move = &g_array_index(moves, struct move, j);

			if (pathspec_covers(spec, move->from) || pathspec_covers(spec, move->to)) {
				g_ptr_array_add(all, (void *)move->from);
				g_ptr_array_add(all, (void *)move->to);
			}
		}
	}
	g_ptr_array_sort(all, path_compare_elements);
	for (guint i = 0; i < all->len; i++)
		if (!sorted_last_contains(selector->subtrees, all->pdata[i]))
			g_ptr_array_add(selector->subtrees, all->pdata[i]);
}

/* Appends the highest selected paths that have no spared path at or below them. */
static void find_topmost(const struct discard_selector *selector, GPtrArray *paths)
{
	const GPtrArray *entries = selector->changes->diff->entries, *spared = selector->spared;
	const char *spared_root = NULL; /* the one that holds path; entries are sorted */

	for (guint i = 0, next = 0; i < entries->len; i++) {
		const char *path = ((struct diff_entry *)entries->pdata[i])->path;
		bool is_selected =
			!selector->specs->len || sorted_ancestor(selector->subtrees, path);

		if (!spared_root || !path_within(path, spared_root))
			spared_root =
				g_hash_table_contains(selector->spared_roots, path) ? path : NULL;
		while (next < spared->len && path_compare(spared->pdata[next], path) < 0)
			next++;
		if (sorted_last_contains(paths, path) ||
		    (next < spared->len && path_within(spared->pdata[next], path)))
			continue;
		if ((is_selected && !spared_root) || g_hash_table_contains(selector->named, path))
			g_ptr_array_add(paths, (void *)path);
	}
}

/* Appends the topmost system paths below which nothing else has changed, as in a home in /var. */
static void select_system(GPtrArray *paths, const struct changes *changes,
			  struct ws_discard_result *result)
{
	const struct layer_diff *diff = changes->diff;
	g_autoptr(GHashTable) staying = owning_table(NULL);

	for (guint i = 0; i < diff->entries->len; i++)
		if (!policy_system_root(diff->policy, layer_diff_entry(diff, i)->path))
			paths_add_with_parents(staying, layer_diff_entry(diff, i)->path);
	for (guint i = 0; i < diff->entries->len; i++) {
		const char *path = layer_diff_entry(diff, i)->path;

		if (!sorted_last_contains(paths, path) && !g_hash_table_contains(staying, path))
			g_ptr_array_add(paths, (void *)path);
	}
	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		result->changes += change->is_system && !change->implied;
	}
}

/*
 * Appends the topmost paths to drop, sorted; the diff owns them. Without operands, selects
 * everything. -ENOENT if one matches no change.
 */
static int select_paths(GPtrArray *paths, const struct changes *changes,
			const struct ws_discard_options *options, struct ws_discard_result *result,
			struct ws_error *err)
{
	__attribute__((cleanup(selector_clear))) struct discard_selector selector = {
		.changes = changes,
		.specs = pathspecs_resolve(changes->diff, options->paths),
		.named = g_hash_table_new(g_str_hash, g_str_equal),
		.subtrees = g_ptr_array_new(),
		.spared_roots = g_hash_table_new(g_str_hash, g_str_equal),
		.spared = g_ptr_array_new(),
	};

	for (guint i = 0; i < selector.specs->len; i++) {
		int rc = check_matches(changes, selector.specs->pdata[i], err);

		if (rc < 0)
			return rc;
	}
	find_subtrees(&selector);
	classify_changes(&selector, options->keep_ignored, result);
	add_sparse_paths(&selector);
	add_side_files(&selector);
	find_topmost(&selector, paths);
	return 0;
}

struct discard {
	const struct ws_discard_options *options;
	struct ws_discard_result *result;
	bool takes_tmp;     /* /tmp is emptied too */
	int64_t generation; /* of the edit that drops the changes */
};

#define WHOLE "discard the whole workspace"

/* Takes ws_lock(), and only then checks for runs, since one may start during the wait. */
static int lock_idle(struct ws_workspace *ws, const char *what, struct ws_error *err)
{
	int rc = ws_lock(ws, true, err);

	return rc < 0 ? rc
		      : require_idle(ws, what,
				     "End it first, or name what to drop: 'cowfs discard PATH'.",
				     err);
}

int discard_follow(struct ws_workspace *ws, const struct layer_diff *diff, const GPtrArray *paths,
		   struct ws_error *err)
{
	scoped(layer) layer = layer_open(ws->store, diff->policy);

	assert(ws_is_editing(ws));
	for (guint i = 0; i < paths->len; i++) {
		int rc = layer_discard(layer, paths->pdata[i]);

		if (rc == 0)
			continue;
		g_autofree char *what =
			g_strdup_printf("cannot discard '%s'", (char *)paths->pdata[i]);
		store_fail(ws->store, err, rc, what);
		if (rc == -ENOTDIR)
			ws_hint(err, "A file stands where its directory was. Discard that one.");
		return rc;
	}
	return remove_empty_parents(layer, diff, NULL, paths);
}

/* In an edit: logs the discard and drops the paths. A purge gets no checkpoint. */
static int drop_paths(struct ws_workspace *ws, const struct changes *changes,
		      const GPtrArray *paths, const struct discard *discard, struct ws_error *err)
{
	int64_t generation = store_counters(ws->store)->generation;
	json_t *detail =
		json_pack("{so sI sb}", "paths", record_paths(discard->options->paths), "changes",
			  (json_int_t)discard->result->changes, "purged", discard->options->purge);
	int64_t id = discard->options->purge
			     ? log_add(ws->store, "discard", generation, detail)
			     : record_edit(ws->store, "discard", generation, detail);
	int rc = id < 0 ? (int)id : discard_follow(ws, changes->diff, paths, err);

	return rc < 0 || !discard->options->purge ? rc : gc_after_purge(ws->store, generation);
}

/* The edit of a partial discard. */
static int edit_some(struct ws_workspace *ws, int64_t generation, void *context,
		     struct ws_error *err)
{
	struct discard *discard = context;
	const struct changes_query query = { .at = generation - 1, .quick = true };
	scoped(changes) changes = NULL;
	g_autoptr(GPtrArray) paths = g_ptr_array_new();
	int rc = changes_load(&changes, ws, &query, err);

	if (rc == 0 && discard->options->system)
		select_system(paths, changes, discard->result);
	else if (rc == 0)
		rc = select_paths(paths, changes, discard->options, discard->result, err);
	if (rc != 0)
		return rc;
	discard->generation = generation;
	discard->result->dropped = paths->len || (discard->takes_tmp && shelf_is_needed(ws));
	return discard->result->dropped ? drop_paths(ws, changes, paths, discard, err) : 0;
}

/* Discards by path or with keep_ignored, which needs the list of changes. */
static int discard_some(struct ws_workspace *ws, const struct ws_discard_options *options,
			struct ws_discard_result *result, struct ws_error *err)
{
	struct discard discard = { .options = options, .result = result };

	if (!ws->dir)
		return edit_some(ws, GENERATION_NOW, &discard, err);

	discard.takes_tmp = !*options->paths && !options->system;
	const char *what = options->system ? "discard the workspace's system changes" : WHOLE;
	int rc = *options->paths ? ws_lock(ws, true, err) : lock_idle(ws, what, err);
	if (rc == 0)
		rc = ws_edit(ws, edit_some, &discard, err);
	if (rc == 0 && discard.takes_tmp && result->dropped)
		rc = shelf_put(ws, discard.generation, err);
	if (rc < 0 || !options->purge)
		return rc;

	ws_unlock(ws);
	rc = gc_if_due(ws, err);
	result->lingers = contents_ended_since(ws->store, discard.generation) > 0;
	return rc;
}

/* The edit of a whole discard: ends every row, unless both the layer and /tmp are empty. */
static int edit_all(struct ws_workspace *ws, int64_t generation, void *context,
		    G_GNUC_UNUSED struct ws_error *err)
{
	struct discard *discard = context;
	int rc = rows_exist(ws->store) ?: shelf_is_needed(ws);

	if (rc <= 0)
		return rc;
	discard->generation = generation;
	discard->result->dropped = true;
	int64_t saved = record_edit(ws->store, "discard", generation, json_pack("{s[]}", "paths"));
	rc = saved < 0 ? (int)saved : rows_end_all(ws->store);

	/* A daemon reads the rows as soon as it resumes, so then the work cannot be put off. */
	return rc < 0 || ws->pause < 0 ? rc : rows_finish_ending(ws->store);
}

/*
 * Discards the whole layer and /tmp. Unless the workspace is mounted, this takes constant time: the
 * rows are ended when the store is next opened.
 */
static int discard_all(struct ws_workspace *ws, struct ws_discard_result *result,
		       struct ws_error *err)
{
	struct discard discard = { .result = result };

	result->changes = -1;
	if (!ws->dir)
		return 0;

	int rc = lock_idle(ws, WHOLE, err);
	if (rc == 0)
		rc = ws_edit(ws, edit_all, &discard, err);
	return rc < 0 || !result->dropped ? rc : shelf_put(ws, discard.generation, err);
}

/* Copies out the kept files that a killed run left in the layer, such as a refreshed login. */
static void rescue_kept(struct ws_workspace *ws, const struct ws_discard_options *options)
{
	struct ws_error err = { 0 };

	if (keep_catch_up(ws, &err) < 0)
		ws_warn(ws, err.hint[0] ? err.hint : NULL, "%s", err.message);
	if (!ws->store || !options->truncated)
		return;

	g_autoptr(GPtrArray) events = ws_take_truncations(ws, 0);
	options->truncated(ws, events);
}

int ws_discard(struct ws_workspace *ws, const struct ws_discard_options *options,
	       struct ws_discard_result *result, struct ws_error *err)
{
	bool is_whole =
		!*options->paths && !options->keep_ignored && !options->purge && !options->system;

	if (!*options->paths)
		rescue_kept(ws, options);
	g_autoptr(GPtrArray) git_work = inventory_list_all(ws);
	int rc = is_whole ? discard_all(ws, result, err) : discard_some(ws, options, result, err);

	if (rc < 0)
		return rc;

	g_autoptr(GPtrArray) lost = is_whole || !git_work->len ? g_ptr_array_ref(git_work)
							       : inventory_list_lost(ws, git_work);
	result->git_work = lost->len ? inventory_join(lost) : NULL;
	if (!is_whole)
		unpin_git(ws);
	return 0;
}

/* The edit of ws_discard_history(): removes the checkpoints, and has undo skip every event. */
static int edit_history(struct ws_workspace *ws, G_GNUC_UNUSED int64_t generation, void *context,
			G_GNUC_UNUSED struct ws_error *err)
{
	struct ws_discard_result *result = context;
	g_autoptr(GArray) checkpoints = NULL;
	g_autoptr(GPtrArray) events = NULL;
	struct store *store = ws->store;
	int rc = checkpoints_read(store, &checkpoints) ?: undoable_events(store, &events);

	if (rc != 0)
		return rc;
	for (guint i = 0; rc == 0 && i < checkpoints->len; i++)
		rc = checkpoint_remove(store, g_array_index(checkpoints, struct checkpoint, i).id);
	for (guint i = 0; rc == 0 && i < events->len; i++)
		rc = log_extend(store, ((struct event *)events->pdata[i])->id,
				json_pack("{sb}", "passed", true));
	if (rc < 0)
		return rc;
	result->dropped = true;

	int64_t id = log_add(store, "expire", 0,
			     json_pack("{sI}", "checkpoints", (json_int_t)checkpoints->len));
	return id < 0 ? (int)id : gc_make_due(store);
}

int ws_discard_history(struct ws_workspace *ws, struct ws_discard_result *result,
		       struct ws_error *err)
{
	if (!ws->dir)
		return 0;

	int rc = ws_lock(ws, true, err) ?: ws_edit(ws, edit_history, result, err);

	/* After a power cut, an unsynced file would fall back on the history. */
	if (rc == 0)
		rc = ws_fsync(ws, NULL, err);
	if (rc < 0)
		return rc;
	apply_expire(ws, INT64_MAX);

	int64_t generation = store_counters(ws->store)->generation;
	rc = gc_if_due(ws, err);
	ws_unlock(ws);
	result->lingers = rows_horizon(ws->store) < generation - 1;
	return rc;
}

int ws_destroy(struct ws_workspace *ws, const struct ws_discard_options *options,
	       struct ws_error *err)
{
	assert(ws->dir);
	rescue_kept(ws, options);

	int rc = lock_idle(ws, WHOLE, err) ?: apply_abandon(ws, err);
	if (rc == 0 && is_mounted(ws))
		rc = daemon_unmount(ws, err);
	if (rc < 0)
		return rc;

	scoped_fd lock = prune_lock(&ws->places, err);
	if (lock < 0)
		return lock;
	g_autoptr(GArray) pools = NULL;
	rc = prune_plan(ws, &pools, err);
	if (rc == 0)
		rc = ws_remove(ws, err);
	return rc < 0 ? rc : prune_pools(&ws->places, pools, err);
}
