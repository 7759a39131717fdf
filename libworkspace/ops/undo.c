/*
 * The verb undo; start reading at ws_undo(). apply_undo() reverses an apply. A discard, sync or
 * rollback is reversed here, by rewinding the rows or, around later work, path by path.
 */

#include "apply/apply.h"
#include "base/path.h"
#include "changes/changes.h"
#include "changes/database.h"
#include "changes/follow.h"
#include "changes/merge.h"
#include "git/index.h"
#include "ops/history.h"
#include "session/edit.h"
#include "store/rewind.h"

#include <assert.h>

struct revert {
	struct store *store;
	struct layer_diff *before, *after; /* the layer before and after the edit to revert */
	struct changes *present;
	GHashTable *changed_since; /* the paths that later work has changed */
	GHashTable *parents;       /* their ancestors */
	GPtrArray *non_dirs;       /* the topmost of them that are not directories now, sorted */
	GHashTable *changed_repos; /* the git directories that later work has changed */
	GHashTable *databases;     /* the databases whose main or side file is in changed_since */
	GPtrArray *paths;          /* the plan: paths to restore */
	GHashTable *merges;        /* maps some of paths to the merged GBytes that they then get */
	struct ws_undo_result *result;
};

enum revert_action {
	REVERT_RESTORE,
	REVERT_LEAVE,
	REVERT_CONFLICT,
};

static void revert_clear(struct revert *revert)
{
	g_clear_pointer(&revert->before, layer_diff_free);
	g_clear_pointer(&revert->after, layer_diff_free);
	g_clear_pointer(&revert->present, changes_free);
	g_hash_table_unref(revert->changed_since);
	g_hash_table_unref(revert->parents);
	g_hash_table_unref(revert->changed_repos);
	g_hash_table_unref(revert->databases);
	g_hash_table_unref(revert->merges);
	g_ptr_array_unref(revert->non_dirs);
	g_ptr_array_unref(revert->paths);
}

/* What the view has at path in diff. An error reads as nothing being there. */
static struct version view_of(const struct layer_diff *diff, const char *path)
{
	struct version version;

	return layer_diff_view(diff, path, &version) < 0 ? (struct version){ 0 } : version;
}

/*
 * The version of path that later work started from, which is the merge base. If the edit left the
 * real file showing, that is the base taken at copy-up.
 */
static struct version later_base(const struct revert *revert, const char *path)
{
	const struct diff_entry *now = layer_diff_find(revert->present->diff, path);

	return now && !layer_diff_find(revert->after, path) ? now->old
							    : view_of(revert->after, path);
}

/* The git directory that path is part of, as a new string, or NULL. */
static char *git_dir_of(const struct revert *revert, const char *path)
{
	const struct git_repo *repo = revert->present->repo;
	const char *git = path_git_component(path);

	/* Git's settings, such as config and hooks, are reverted like ordinary files. */
	if (changes_is_git_setting(revert->present, path))
		return NULL;
	if (git)
		return g_strndup(path, git - path + strlen(".git"));
	return repo && path_within(path, repo->common_dir) ? g_strdup(repo->common_dir) : NULL;
}

/* Whether path is a git index in which only stat data changed, as after 'git status'. */
static bool is_refreshed_index(const struct revert *revert, const char *path,
			       const struct version *ancestor, const struct version *view)
{
	g_autoptr(GBytes) before = NULL, after = NULL;

	return !strcmp(path_name(path), "index") && S_ISREG(ancestor->mode) &&
	       S_ISREG(view->mode) && version_read(revert->store, ancestor, &before) == 0 &&
	       version_read(revert->store, view, &after) == 0 &&
	       (index_only_refreshed(before, after, SHA1_DIGITS) ||
		index_only_refreshed(before, after, SHA256_DIGITS));
}

/*
 * Adds path to changed_since and the sets derived from it, if later work really changed it. Call it
 * with paths in sorted order.
 */
static void record_later_change(struct revert *revert, const char *path)
{
	struct version ancestor = later_base(revert, path);
	struct version view = view_of(revert->present->diff, path);
	g_autofree char *git_dir = git_dir_of(revert, path);
	g_autofree char *dir = path_parent(path);

	/* Neither a dropped pin nor a refreshed index counts as later work. */
	if (versions_agree(revert->store, &ancestor, &view) ||
	    (git_dir && (!layer_diff_find(revert->present->diff, path) ||
			 is_refreshed_index(revert, path, &ancestor, &view))))
		return;
	g_hash_table_add(revert->changed_since, (void *)path);
	if (!S_ISDIR(view.mode) && !sorted_last_contains(revert->non_dirs, path))
		g_ptr_array_add(revert->non_dirs, (void *)path);
	if (git_dir)
		g_hash_table_add(revert->changed_repos, g_steal_pointer(&git_dir));
	paths_add_with_parents(revert->parents, dir);

	const struct layer_diff *present = revert->present->diff;
	const struct diff_entry *main = layer_diff_find(present, database_path_for(present, path));
	if (main && diff_entry_is_database(present, main))
		g_hash_table_add(revert->databases, (void *)main->path);
}

/* Merges the text from before the edit with the present one. A clean result goes in merges. */
static bool try_merge(struct revert *revert, const char *path, const struct version *wanted,
		      const struct version *view)
{
	const struct version ancestor = later_base(revert, path);
	g_autoptr(GBytes) base = NULL;
	g_autoptr(GBytes) later = NULL;
	g_autoptr(GBytes) earlier = NULL;
	g_autoptr(GBytes) merged = NULL;

	if (!S_ISREG(ancestor.mode) || !S_ISREG(wanted->mode) || !S_ISREG(view->mode) ||
	    version_read(revert->store, &ancestor, &base) < 0 ||
	    version_read(revert->store, view, &later) < 0 ||
	    version_read(revert->store, wanted, &earlier) < 0 ||
	    merge_text(base, later, earlier, FAVOR_NONE, &merged) != MERGE_CLEAN)
		return false;
	g_hash_table_insert(revert->merges, (void *)path, g_steal_pointer(&merged));
	return true;
}

/* Decides what to do with a path that the edit changed, given the later work around it. */
static enum revert_action choose_action(struct revert *revert, const char *path)
{
	const struct diff_entry *entry = layer_diff_find(revert->before, path);
	struct version wanted = view_of(revert->before, path);

	if (g_hash_table_contains(revert->parents, path)) {
		if (wanted.mode && !S_ISDIR(wanted.mode))
			return REVERT_CONFLICT;
		if (!entry || !wanted.mode || g_hash_table_contains(revert->changed_since, path))
			return REVERT_LEAVE;
	}
	if (g_hash_table_contains(revert->changed_since, path)) {
		struct version view = view_of(revert->present->diff, path);
		struct version ancestor = later_base(revert, path);

		if (versions_agree(revert->store, &wanted, &view) ||
		    (S_ISDIR(wanted.mode) && S_ISDIR(ancestor.mode)))
			return REVERT_LEAVE;
		return try_merge(revert, path, &wanted, &view) ? REVERT_RESTORE : REVERT_CONFLICT;
	}
	/* Later work has removed an ancestor, or replaced it with a file. */
	if (sorted_ancestor(revert->non_dirs, path))
		return entry && wanted.mode ? REVERT_CONFLICT : REVERT_LEAVE;
	return REVERT_RESTORE;
}

/* Whether path is an ignored or scratch change, or a directory within such a tree. */
static bool is_quiet(const struct changes *changes, const char *path)
{
	guint index = changes_position(changes, path);
	const struct change *change =
		index < changes->list->len ? changes->list->pdata[index] : NULL;

	return change && change->disposable_root && path_within(path, change->disposable_root);
}

/*
 * Adds path to the plan or to the conflicts, or leaves it. For ignored, scratch and kept files, a
 * conflict is not reported and the later version stays.
 */
static void plan_path(struct revert *revert, const char *path)
{
	g_autofree char *git_dir = git_dir_of(revert, path);
	GPtrArray *conflicts = revert->result->conflicts;

	/* Mixing two states of a git directory would corrupt it, so the later one stays. */
	if (git_dir && g_hash_table_contains(revert->changed_repos, git_dir)) {
		revert->result->left_git = true;
		return;
	}

	enum revert_action action = choose_action(revert, path);
	const char *main = database_path_for(
		layer_diff_find(revert->before, path) ? revert->before : revert->after, path);

	/* Likewise, a database must not be mixed with a -wal from another time. */
	if (action != REVERT_LEAVE && g_hash_table_contains(revert->databases, main)) {
		g_hash_table_remove(revert->merges, path);
		action = REVERT_CONFLICT;
		path = main;
	}
	if (action == REVERT_RESTORE)
		g_ptr_array_add(revert->paths, (void *)path);
	if (action == REVERT_CONFLICT && !is_quiet(revert->present, path) &&
	    !policy_is_kept(revert->before->policy, path) &&
	    !(conflicts->len && strcmp(conflicts->pdata[conflicts->len - 1], path) == 0))
		g_ptr_array_add(conflicts, g_strdup(path));
}

/*
 * The sorted paths to revert: those that the edit changed, but for a git directory all that now
 * differs from before the edit, since its pin may have been dropped meanwhile.
 */
static GPtrArray *find_edited(const struct revert *revert)
{
	g_autoptr(GPtrArray) edited = restore_candidates(revert->before, revert->after);
	g_autoptr(GPtrArray) differing = restore_candidates(revert->before, revert->present->diff);
	g_autoptr(GHashTable) repos = owning_table(NULL);
	GPtrArray *paths = g_ptr_array_new();

	for (guint i = 0; i < edited->len; i++) {
		char *git_dir = git_dir_of(revert, edited->pdata[i]);

		if (git_dir)
			g_hash_table_add(repos, git_dir);
		else
			g_ptr_array_add(paths, edited->pdata[i]);
	}
	for (guint i = 0; i < differing->len; i++) {
		g_autofree char *git_dir = git_dir_of(revert, differing->pdata[i]);

		if (git_dir && g_hash_table_contains(repos, git_dir))
			g_ptr_array_add(paths, differing->pdata[i]);
	}
	g_ptr_array_sort(paths, path_compare_elements);
	return paths;
}

/* Writes merged bytes at path, with the earlier mode plus any bits that later work changed. */
static int put_merge(const struct revert *revert, struct layer *layer, const char *path,
		     GBytes *bytes)
{
	uint32_t mode = view_of(revert->present->diff, path).mode;
	uint32_t changed = mode ^ later_base(revert, path).mode;
	struct version version = { .mode = (view_of(revert->before, path).mode & ~changed) |
					   (mode & changed) };
	int rc = layer_import_bytes(layer, &version, bytes);

	return rc < 0 ? rc : layer_put(layer, path, &version);
}

static int execute_plan(const struct revert *revert, struct ws_error *err)
{
	scoped(layer) layer = layer_open(revert->store, revert->before->policy);
	int rc = restore_paths(layer, revert->before, revert->paths, err);
	GHashTableIter each;
	void *path, *bytes;

	g_hash_table_iter_init(&each, revert->merges);
	while (rc == 0 && g_hash_table_iter_next(&each, &path, &bytes))
		rc = put_merge(revert, layer, path, bytes);
	return rc;
}

/*
 * In the edit at generation: reverts the edit at undone and keeps later work. If the two conflict,
 * returns -EEXIST before writing anything.
 */
static int revert_edit(struct ws_workspace *ws, int64_t undone, int64_t generation,
		       struct ws_undo_result *result, struct ws_error *err)
{
	const struct changes_query query = { .at = generation - 1, .quick = true };
	__attribute__((cleanup(revert_clear))) struct revert revert = {
		.store = ws->store,
		.changed_since = g_hash_table_new(g_str_hash, g_str_equal),
		.parents = owning_table(NULL),
		.changed_repos = owning_table(NULL),
		.databases = g_hash_table_new(g_str_hash, g_str_equal),
		.non_dirs = g_ptr_array_new(),
		.paths = g_ptr_array_new(),
		.merges = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						(GDestroyNotify)g_bytes_unref),
		.result = result,
	};
	int rc = changes_load(&revert.present, ws, &query, err);

	if (rc == 0)
		rc = layer_diff_load(&revert.before, ws->store, revert.present->diff->policy,
				     undone - 1, err);
	if (rc == 0)
		rc = layer_diff_load(&revert.after, ws->store, revert.before->policy, undone, err);
	if (rc != 0)
		return rc;

	g_autoptr(GPtrArray) since = restore_candidates(revert.after, revert.present->diff);
	g_autoptr(GPtrArray) edited = find_edited(&revert);
	for (guint i = 0; i < since->len; i++)
		record_later_change(&revert, since->pdata[i]);
	result->conflicts = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < edited->len; i++)
		plan_path(&revert, edited->pdata[i]);
	return result->conflicts->len ? -EEXIST : execute_plan(&revert, err);
}

struct undo {
	const struct event *event;
	const struct policy *policy;
	struct ws_undo_result *result;
};

void ws_undo_result_clear(struct ws_undo_result *result)
{
	g_free(result->what);
	g_clear_pointer(&result->warnings, g_ptr_array_unref);
	apply_report_clear(&result->applied);
	g_clear_pointer(&result->effects.list, g_array_unref);
	g_clear_pointer(&result->conflicts, g_ptr_array_unref);
}

/* Rewinds the rows if none has changed since the event, and otherwise reverts path by path. */
static int reverse_edit(struct ws_workspace *ws, const struct undo *undo, int64_t generation,
			struct ws_error *err)
{
	int64_t undone = undo->event->generation;
	int rc = rows_same(ws->store, undone, generation - 1);

	if (rc != 0)
		return rc < 0 ? rc : rows_rewind(ws->store, undone - 1);
	rc = revert_edit(ws, undone, generation, undo->result, err);
	if (rc != -EEXIST)
		return rc;
	ws_refuse(err, rc, "cannot undo the %s: later work changed the same files",
		  undo->result->what);
	ws_hint(err,
		"Nothing was changed. 'cowfs rollback %" G_GINT64_FORMAT
		" [PATH...]' returns to the state before it, and saves the present one.",
		undo->result->checkpoint);
	return rc;
}

/* The edit of an undo. It marks the event as undone and logs an "undo" event. */
static int edit_undo(struct ws_workspace *ws, int64_t generation, void *context,
		     struct ws_error *err)
{
	const struct undo *undo = context;
	scoped(kept) kept = NULL;
	int rc = kept_save(&kept, ws->store, undo->policy);

	if (rc == 0)
		rc = reverse_edit(ws, undo, generation, err);
	if (rc == 0)
		rc = kept_restore(kept, ws->store, undo->policy);
	if (rc == 0)
		rc = effects_find(&undo->result->effects, ws->store, undo->policy, generation);
	if (rc == 0)
		rc = log_mark_undone(ws->store, undo->event->id);
	if (rc < 0)
		return rc;

	int64_t id = log_add(ws->store, "undo", generation,
			     json_pack("{sI ss}", "undoes", (json_int_t)undo->event->id, "what",
				       undo->event->type));
	return (int)MIN(id, 0);
}

/* Undoes a discard, sync or rollback, and brings back the /tmp that a discard shelved. */
static int undo_in_layer(struct ws_workspace *ws, const struct event *event,
			 struct ws_undo_result *result, struct ws_error *err)
{
	struct undo undo = { .event = event, .result = result };
	int rc = ws_policy(ws, &undo.policy, err);

	assert(ws_holds_verb_lock(ws));
	result->checkpoint = event_number(event, "checkpoint");
	if (rc == 0)
		rc = ws_flush(ws, err);
	if (rc < 0)
		return rc;

	/* Drop pins that hold no work, as after 'git status', or they count as later work. */
	if (rows_same(ws->store, event->generation, GENERATION_NOW) == 0)
		follow_git(ws, result->warnings, NULL);
	rc = ws_edit(ws, edit_undo, &undo, err);
	if (rc == 0)
		shelf_restore(ws, event->generation);
	return rc;
}

/*
 * A purge cannot be undone. Fails, so that nothing older is undone by surprise, and marks the event
 * so that the next undo skips it.
 */
static int refuse_purged(struct store *store, const struct event *event, struct ws_error *err)
{
	int rc = log_extend(store, event->id, json_pack("{sb}", "passed", true));

	if (rc < 0)
		return store_fail(store, err, rc, "cannot write the log");
	ws_refuse(err, ENOENT, "cannot undo the latest discard: it was made with --purge");
	ws_hint(err, "Another 'cowfs undo' reverses what came before it.");
	return -ENOENT;
}

int ws_undo(struct ws_workspace *ws, const struct progress *progress, struct ws_undo_result *result,
	    struct ws_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	int rc = apply_lock_and_recover(ws, err);

	result->warnings = g_ptr_array_new_with_free_func(g_free);
	if (rc < 0)
		return rc;
	rc = undoable_events(ws->store, &events);
	if (rc < 0)
		return store_fail(ws->store, err, rc, "cannot read the log");
	if (!events->len)
		return 0;

	const struct event *event = events->pdata[events->len - 1];
	result->what = g_strdup(event->type);
	if (strcmp(event->type, "apply") == 0) {
		/* Under a newer pin, the restored changes would look like a reverted commit. */
		follow_git(ws, result->warnings, NULL);
		return apply_undo(ws, event, progress, &result->applied, err);
	}
	ws_unlock_applying(ws);
	if (event_flag(event, "purged"))
		return refuse_purged(ws->store, event, err);
	return undo_in_layer(ws, event, result, err);
}
