/* Finds and drops the ignored trees that the user has a newer version of. See struct stale. */

#include "ops/sync.h"

#include "base/path.h"
#include "changes/database.h"
#include "changes/groups.h"
#include "ops/history.h"
#include "session/edit.h"

#include <assert.h>

/* The setting that holds the time of the latest search. Older changes of the user's are ignored. */
#define CHECKED "stale checked"

/* File times come from a clock that may lag by one tick. */
#define CLOCK_TICK (NS_PER_SECOND / 100)

struct ignored_tree {
	GPtrArray *roots; /* all that have the same tree_key() */
	int64_t written;  /* when the sandbox last changed it */
};

static void tree_free(void *tree)
{
	g_ptr_array_unref(((struct ignored_tree *)tree)->roots);
	g_free(tree);
}

/* Returns the root of a change's tree, or NULL. Each child of the cache directory is a root. */
static const char *root_of(const struct changes *touched, const struct change *change,
			   const char *caches)
{
	if (g_strcmp0(change->disposable_root, caches) != 0)
		return change->disposable_root;

	const char *name = path_below(change->path, caches);
	g_autofree char *root = g_strndup(change->path, strchrnul(name, '/') - change->path);
	return *name ? g_string_chunk_insert_const(touched->diff->strings, root) : NULL;
}

/*
 * Returns a key for the roots that are dropped together: those in a directory that ignores every
 * name, or a SQLite database and its side files.
 */
static char *tree_key(const char *root, GHashTable *ignoring)
{
	static const char *const endings[] = { "-wal", "-shm", "-journal" };
	g_autofree char *dir = path_parent(root);

	if (g_hash_table_contains(ignoring, dir))
		return g_steal_pointer(&dir);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (g_str_has_suffix(root, endings[i]))
			return g_strndup(root, strlen(root) - strlen(endings[i]));
	return g_strdup(root);
}

static struct ignored_tree *add_root(GHashTable *trees, const char *root, GHashTable *ignoring)
{
	g_autofree char *key = tree_key(root, ignoring);
	struct ignored_tree *tree = g_hash_table_lookup(trees, key);

	if (!tree) {
		tree = g_new0(struct ignored_tree, 1);
		tree->roots = g_ptr_array_new();
		g_hash_table_insert(trees, g_steal_pointer(&key), tree);
	}
	g_ptr_array_add(tree->roots, (void *)root);
	return tree;
}

/* Whether the entry was moved into root from outside. Dropping it would leave only the deletion. */
static bool was_moved_in(const struct layer_diff *diff, const struct diff_entry *entry,
			 const char *root)
{
	struct version source;

	return entry->came_from && !path_within(entry->came_from, root) &&
	       !policy_is_scratch(diff->policy, entry->came_from, entry->new.mode) &&
	       layer_diff_view(diff, entry->came_from, &source) == 0 && !source.mode;
}

/* Spares the destinations of moves that were made by copying, or whose old name is in use again. */
static void spare_moves(struct stale *stale, const struct changes *changes)
{
	for (const struct change_group *group = changes->groups; group; group = group->next) {
		bool is_move = group->kind == GROUP_MOVE || group->kind == GROUP_SUCCESSOR;

		for (int i = 0; i < 2 && is_move; i++) {
			const struct change *half = group->members[i];

			if (half->new->mode && !change_is_dir(half) &&
			    !(group->members[!i]->flags & FLAGS_DISPOSABLE))
				g_hash_table_add(stale->spared, (void *)half->path);
		}
	}
}

/* Sorts each changed path into stale->members and its tree, or into stale->spared. */
static int gather_trees(struct stale *stale, GHashTable *trees, GHashTable *ignoring)
{
	const struct changes *touched = &stale->touched;
	const struct layer_diff *diff = touched->diff;
	g_autofree char *caches = path_resolve(g_get_user_cache_dir());
	const char *latest = NULL; /* the root of tree */
	struct ignored_tree *tree = NULL;
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < touched->list->len; i++) {
		const struct change *change = touched->list->pdata[i];
		const char *root = root_of(touched, change, caches);
		const char *main = database_path_for(diff, change->path);
		scoped_node_row row = { 0 };

		/* A side file shares the fate of its database, which sorts before it. */
		if (main != change->path)
			root = stale_decides(stale, main) ? root ?: change->path : NULL;
		if (!root || change->may_be_work ||
		    g_hash_table_contains(stale->spared, change->path) ||
		    was_moved_in(diff, layer_diff_entry(diff, i), root)) {
			if (!change_is_dir(change))
				g_hash_table_add(stale->spared, (void *)change->path);
			continue;
		}
		g_hash_table_add(stale->members, (void *)change->path);
		if (change->new->node)
			rc = node_get(diff->store, GENERATION_NOW, change->new->node, &row);
		if (!tree || strcmp(root, latest) != 0) {
			tree = add_root(trees, root, ignoring);
			latest = root;
		}
		tree->written = MAX(tree->written, row.ctime);
	}
	return MIN(rc, 0);
}

/* False if the sandbox removed or moved root's parent, which dropping the tree would bring back. */
static bool has_parent_in_place(const struct layer_diff *diff, const char *root)
{
	g_autofree char *dir = path_parent(root);
	struct version view;

	return layer_diff_view(diff, dir, &view) == 0 && S_ISDIR(view.mode) &&
	       (!view.origin || strcmp(view.origin, dir) == 0);
}

/* Returns 1 if a real file that the tree covers has changed after since. */
static int changed_outside(const struct stale *stale, const struct ignored_tree *tree,
			   int64_t since)
{
	const struct layer_diff *diff = stale->touched.diff;
	const struct covered_query query = { .since = since,
					     .merged = stale->merged,
					     .skipped = stale->spared };
	int rc = 0;

	for (guint i = 0; rc == 0 && i < tree->roots->len; i++)
		if (has_parent_in_place(diff, tree->roots->pdata[i]))
			rc = covered_has_changed(diff->store, diff->policy, tree->roots->pdata[i],
						 &query);
	return rc;
}

/* Fills stale->roots and stale->newer. */
static int classify_trees(struct stale *stale, GHashTable *trees, int64_t since)
{
	GHashTableIter each;
	struct ignored_tree *tree;
	int rc = 0;

	g_hash_table_iter_init(&each, trees);
	while (rc >= 0 && g_hash_table_iter_next(&each, NULL, (void **)&tree)) {
		rc = changed_outside(stale, tree, since);
		if (rc <= 0)
			continue;
		rc = changed_outside(stale, tree, MAX(since, tree->written));
		g_ptr_array_extend(rc > 0 ? stale->roots : stale->newer, tree->roots, NULL, NULL);
	}
	g_ptr_array_sort(stale->roots, path_compare_elements);
	return MIN(rc, 0);
}

/* The time of the latest verb that may have turned an opaque directory into a merged one, or 0. */
static int64_t latest_merge(struct store *store)
{
	static const char *const verbs[] = { "apply", "undo", "sync", "drop" };
	int64_t time = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
		time = MAX(time, log_latest_time(store, verbs[i]));
	return time;
}

int stale_find(struct stale **out, const struct changes *changes, int64_t since,
	       struct ws_error *err)
{
	g_autoptr(GHashTable) trees = owning_table(tree_free);
	g_autoptr(GHashTable) ignoring = NULL;
	struct store *store = changes->ws->store;
	scoped(stale) stale = g_new(struct stale, 1);

	*stale = (struct stale){
		.roots = g_ptr_array_new(),
		.newer = g_ptr_array_new(),
		.members = g_hash_table_new(g_str_hash, g_str_equal),
		.spared = g_hash_table_new(g_str_hash, g_str_equal),
		.merged = latest_merge(store),
		.time = time_now() - CLOCK_TICK,
	};
	/* Include the files that were rewritten with the same bytes: they cover real ones too. */
	int rc = changes_of_all_entries(&stale->touched, changes, err)
			 ?: changes_find_ignoring_dirs(&stale->touched, &ignoring, err);
	if (rc < 0)
		return rc;

	spare_moves(stale, changes);
	rc = store_read_begin(store);
	if (rc == 0) {
		rc = gather_trees(stale, trees, ignoring) ?: classify_trees(stale, trees, since);
		store_read_end(store);
	}
	if (rc < 0) {
		store_fail(store, err, rc, "cannot compare the ignored files with yours");
		return rc;
	}
	*out = g_steal_pointer(&stale);
	return 0;
}

void stale_free(struct stale *stale)
{
	g_ptr_array_unref(stale->roots);
	g_ptr_array_unref(stale->newer);
	g_ptr_array_unref(stale->touched.list);
	g_hash_table_unref(stale->members);
	g_hash_table_unref(stale->spared);
	g_free(stale);
}

bool stale_decides(const struct stale *stale, const char *path)
{
	return g_hash_table_contains(stale->members, path);
}

json_t *stale_paths(const struct stale *stale)
{
	g_autoptr(GPtrArray) roots = g_ptr_array_copy(stale->roots, NULL, NULL);

	g_ptr_array_add(roots, NULL);
	return record_paths((const char *const *)roots->pdata);
}

/* Makes dir a merged directory. It stays in the layer because it holds spared files. */
static int merge_real(const struct layer_diff *diff, const char *dir)
{
	scoped(layer) layer = layer_open(diff->store, diff->policy);
	struct version view;
	int rc = layer_view(layer, dir, &view);

	return rc == 0 && S_ISDIR(view.mode) && !view.origin && S_ISDIR(path_mode(dir))
		       ? layer_merge_real(layer, dir)
		       : rc;
}

int stale_drop(const struct stale *stale, struct ws_error *err)
{
	assert(ws_is_editing(stale->touched.ws));

	const struct layer_diff *diff = stale->touched.diff;
	g_autoptr(GHashTable) staying = owning_table(NULL);
	g_autoptr(GPtrArray) topmost = g_ptr_array_new();
	GHashTableIter each;
	void *spared;
	int rc = 0;

	g_hash_table_iter_init(&each, stale->spared);
	while (g_hash_table_iter_next(&each, &spared, NULL))
		if (sorted_ancestor(stale->roots, spared))
			paths_add_with_parents(staying, spared);

	for (guint i = 0; rc == 0 && i < diff->entries->len; i++) {
		const char *path = layer_diff_entry(diff, i)->path;

		if (sorted_last_contains(topmost, path) || !sorted_ancestor(stale->roots, path))
			continue;
		if (g_hash_table_contains(staying, path))
			rc = merge_real(diff, path);
		else
			g_ptr_array_add(topmost, (void *)path);
	}
	if (rc == 0)
		rc = discard_follow(stale->touched.ws, diff, topmost, err);
	return rc < 0 ? rc : store_set_number(diff->store, CHECKED, stale->time);
}

/* Whether an undo or a rollback may have brought back a stale tree as a side effect. */
static bool may_revive(struct store *store, const struct event *event)
{
	scoped_checkpoint target = { 0 };

	if (strcmp(event->type, "undo") == 0)
		return g_strcmp0(event_text(event, "what"), "sync");
	checkpoint_get(store, event_number(event, "to"), &target);
	return target.kind != CHECKPOINT_EDIT && !json_array_size(event_value(event, "paths"));
}

/* Returns the CHECKED time, or 0 if a later undo or rollback has made it invalid. */
static int64_t checked_until(struct store *store)
{
	static const char *const verbs[] = { "rollback", "undo" };
	int64_t checked = store_number(store, CHECKED);

	for (size_t i = 0; checked > 0 && i < G_N_ELEMENTS(verbs); i++) {
		g_autoptr(GPtrArray) events = NULL;
		int rc = log_read(store, verbs[i], &events);

		if (rc < 0)
			return rc;
		for (guint j = 0; checked && j < events->len; j++) {
			const struct event *event = events->pdata[j];

			if (event->time > checked + CLOCK_TICK && may_revive(store, event))
				checked = 0;
		}
	}
	return checked;
}

struct stale_edit {
	const struct stale *stale;
	int64_t checkpoint;
};

static int drop_in_edit(struct ws_workspace *ws, int64_t generation, void *context,
			struct ws_error *err)
{
	struct stale_edit *edit = context;

	edit->checkpoint = record_edit(ws->store, "drop", generation,
				       json_pack("{so}", "paths", stale_paths(edit->stale)));
	return edit->checkpoint < 0 ? (int)edit->checkpoint : stale_drop(edit->stale, err);
}

static int64_t drop_if_idle(struct ws_workspace *ws, int64_t since, GPtrArray *roots,
			    struct ws_error *err)
{
	assert(ws_holds_write_lock(ws)); /* so that no run starts meanwhile */

	scoped(changes) changes = NULL;
	scoped(stale) stale = NULL;
	int rc = changes_load(&changes, ws, &(struct changes_query){ .quick = true }, err)
			 ?: stale_find(&stale, changes, since, err);

	if (rc != 0)
		return rc;
	if (!stale->roots->len) {
		rc = store_set_number(ws->store, CHECKED, stale->time);
		return rc < 0 ? store_fail(ws->store, err, rc, "cannot change the layer") : 0;
	}
	for (guint i = 0; i < stale->roots->len; i++)
		g_ptr_array_add(roots, g_strdup(stale->roots->pdata[i]));
	if (require_idle(ws, "drop them", "", &(struct ws_error){ 0 }) < 0)
		return 0;

	struct stale_edit edit = { .stale = stale };
	return ws_edit(ws, drop_in_edit, &edit, err) ?: edit.checkpoint;
}

int64_t stale_drop_before_run(struct ws_workspace *ws, GPtrArray *roots, struct ws_error *err)
{
	const struct covered_query query = { .since = checked_until(ws->store),
					     .merged = latest_merge(ws->store),
					     .quick = true };
	const struct policy *policy;
	int rc = ws_flush(ws, err) ?: ws_policy(ws, &policy, err);

	if (rc != 0)
		return rc;

	rc = query.since < 0 ? (int)query.since
			     : covered_has_changed(ws->store, policy, "/", &query);
	if (rc <= 0)
		return rc < 0 ? store_fail(ws->store, err, rc, "cannot read the layer") : 0;

	rc = ws_lock_writing(ws, err);
	if (rc < 0)
		return rc;
	int64_t checkpoint = drop_if_idle(ws, query.since, roots, err);
	ws_unlock_writing(ws);
	return checkpoint;
}
