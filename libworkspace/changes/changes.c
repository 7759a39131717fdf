#include "changes/changes.h"

#include "base/path.h"
#include "changes/database.h"
#include "changes/git_conflicts.h"
#include "changes/internal.h"
#include "changes/pathspec.h"
#include "changes/reconcile.h"
#include "changes/system.h"
#include "layer/layer.h"
#include "session/edit.h"

const char *const change_flag_names[] = {
	"autorun", "secret", "destroys", "conflict", "ignored", "scratch", NULL,
};

bool change_is_dir(const struct change *change)
{
	return S_ISDIR(change->old->mode) || S_ISDIR(change->new->mode);
}

bool change_is_disposable(const struct change *change)
{
	return (change->flags & FLAGS_DISPOSABLE) && !(change->flags & FLAGS_GUARDED);
}

guint changes_count_listed(const struct changes *changes)
{
	guint count = 0;

	for (guint i = 0; i < changes->list->len; i++) {
		const struct change *change = changes->list->pdata[i];

		count += !change->implied && !change_is_disposable(change);
	}
	return count;
}

guint changes_position(const struct changes *changes, const char *path)
{
	return sorted_position(changes->list, offsetof(struct change, path), path);
}

guint changes_end(const struct changes *changes, const char *dir)
{
	/* No name sorts between this one and what is below dir. */
	g_autofree char *next = g_strconcat(dir, "\1", NULL);

	return strcmp(dir, "/") == 0 ? changes->list->len : changes_position(changes, next);
}

struct change *changes_find(const struct changes *changes, const char *path, bool want_new)
{
	for (guint i = changes_position(changes, path); i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];

		if (strcmp(change->path, path) != 0)
			break;
		if (!want_new || change->new->mode)
			return change;
	}
	return NULL;
}

const char *changes_below_git(const struct changes *changes, const char *path)
{
	const char *git = path_git_component(path);

	if (git)
		return git + strlen(".git") + (git[strlen(".git")] == '/');
	if (!changes->repo || path_within(path, changes->repo->top))
		return NULL;
	return path_below(path, changes->repo->common_dir);
}

bool is_git_setting(const char *inside)
{
	bool is_nested =
		g_str_has_prefix(inside, "modules/") || g_str_has_prefix(inside, "worktrees/");

	if (is_nested && !strstr(inside, "/refs/")) {
		const char *hooks = strstr(inside, "/hooks/");

		inside = hooks ? hooks + 1 : path_name(inside);
	}
	if (path_within(inside, "hooks"))
		return !g_str_has_suffix(inside, ".sample");
	return strcmp(inside, "config") == 0 || strcmp(inside, "config.worktree") == 0;
}

bool changes_is_git_setting(const struct changes *changes, const char *path)
{
	const char *inside = changes_below_git(changes, path);

	return inside && is_git_setting(inside);
}

/* Sets implied on the change to a directory if the last change in list lies below it. */
static void mark_implied(GPtrArray *list)
{
	const struct change *latest = list->pdata[list->len - 1];

	/* The change between them may be the file that took the directory's name. */
	for (guint back = 2; back <= MIN(3, list->len); back++) {
		struct change *change = list->pdata[list->len - back];
		const char *below =
			change_is_dir(change) ? path_below(latest->path, change->path) : NULL;

		change->implied |= below && *below;
	}
}

static void add_change(struct changes *changes, enum change_kind kind, const char *path,
		       const struct version *old, const struct version *new)
{
	struct change change = { .kind = kind, .path = path, .old = old, .new = new };

	/* A .git is listed only as a file or symlink: that tells git where its config is. */
	if (change_is_dir(&change) && changes_below_git(changes, path))
		return;
	change.is_database = version_is_database(changes->diff->store, new) ||
			     version_is_database(changes->diff->store, old);
	change.implied = kind == CHANGE_MODIFIED && change_is_dir(&change);
	g_ptr_array_add(changes->list, arena_copy(&changes->diff->arena, &change, sizeof(change)));
	mark_implied(changes->list);
}

/* Whether the base and the view, which have the same mode, have the same content. */
static bool has_same_data(const struct changes *changes, const struct diff_entry *entry)
{
	const struct version *new = &entry->new;

	if (diff_entry_is_database(changes->diff, entry))
		return database_is_unchanged(changes->diff, entry);
	if (S_ISDIR(new->mode) || version_identical(&entry->old, new))
		return true;
	/* A file without upper data still shows the real one, whatever became of that. */
	if (S_ISREG(new->mode) && !new->content && !changes->is_between &&
	    g_strcmp0(new->origin, entry->path) == 0)
		return true;
	return version_same_data(changes->diff->store, &entry->old, new) == 1;
}

/* Adds the changes that one entry of the layer diff amounts to: none, one or two. */
static void add_entry(struct changes *changes, const struct diff_entry *entry)
{
	const struct version *old = &entry->old, *new = &entry->new;
	const char *inside = changes_below_git(changes, entry->path);

	if (inside && *inside && !is_git_setting(inside))
		return;
	/* Claude Code's own sandbox makes this empty file, in order to protect the name. */
	if (inside && adds_empty_file(old, new) &&
	    strcmp(path_name(inside), "config.worktree") == 0)
		return;
	if (!old->mode || !new->mode || S_ISDIR(old->mode) != S_ISDIR(new->mode)) {
		if (old->mode)
			add_change(changes, CHANGE_DELETED, entry->path, old, &no_version);
		if (new->mode)
			add_change(changes, CHANGE_ADDED, entry->path, &no_version, new);
	} else if ((old->mode ^ new->mode) & S_IFMT) {
		add_change(changes, CHANGE_RETYPED, entry->path, old, new);
	} else if (old->mode != new->mode || !has_same_data(changes, entry)) {
		add_change(changes, CHANGE_MODIFIED, entry->path, old, new);
	}
}

const struct change *changes_find_log(const struct changes *changes, const char *path)
{
	return g_hash_table_lookup(changes->logs, path);
}

/* Returns whether change is to a sidecar file. Its flags then go to the database's change. */
static bool join_database(struct changes *changes, const struct change *change)
{
	g_autofree char *path = database_main_path(change->path);
	const struct diff_entry *entry = path ? layer_diff_find(changes->diff, change->path) : NULL;

	if (!entry || changes_below_git(changes, path))
		return false;
	if (!database_of_sidecar(changes->diff, entry))
		return database_is_empty_sidecar(changes->diff, entry);

	struct change *main = changes_find(changes, path, false);

	if (main && change_is_dir(main))
		main = changes_find(changes, path, true);
	if (main && !change_is_dir(main)) {
		main->flags |= change->flags & FLAGS_GUARDED;
		main->why_autorun = main->why_autorun ?: change->why_autorun;
	}
	if (!g_str_has_suffix(change->path, "-shm") && (change->old->size || change->new->size))
		g_hash_table_insert(changes->logs, (void *)change->path, (void *)change);
	return true;
}

/* Removes SQLite's sidecar files from the list, since a database is listed as one change. */
static void fold_sidecars(struct changes *changes)
{
	GPtrArray *listed = g_ptr_array_sized_new(changes->list->len);

	for (guint i = 0; i < changes->list->len; i++)
		if (!join_database(changes, changes->list->pdata[i]))
			g_ptr_array_add(listed, changes->list->pdata[i]);
	g_ptr_array_unref(changes->list);
	changes->list = listed;
}

/* Whether a "keep" rule has copied the file out of the layer. Checkpoints then omit it too. */
static bool has_been_kept(const struct changes *changes, const struct diff_entry *entry)
{
	const struct layer_diff *diff = changes->diff;
	struct version present;

	if (!S_ISREG(entry->new.mode) || !policy_is_kept(diff->policy, entry->path))
		return false;

	scoped(layer) layer = layer_open(diff->store, diff->policy);
	return layer_view(layer, entry->path, &present) == 0 && S_ISREG(present.mode) &&
	       !present.node && g_strcmp0(present.origin, entry->path) == 0;
}

static void list_changes(struct changes *changes, const struct changes_query *query)
{
	for (guint i = 0; i < changes->diff->entries->len; i++) {
		const struct diff_entry *entry = changes->diff->entries->pdata[i];

		if (!(query->at || query->since) || !has_been_kept(changes, entry))
			add_entry(changes, entry);
	}
}

static void flag_conflict(struct change *change, const char *why)
{
	change->flags |= FLAG_CONFLICT;
	change->why_conflict = why;
}

/* Sets behind, and FLAG_CONFLICT if the change would conflict with the real file. */
static int check_real_file(const struct changes *changes, struct change *change,
			   struct ws_error *err)
{
	scoped_reconciled merge = { 0 };
	int rc = reconcile_to_write(changes->diff, change, FAVOR_NONE, &merge, err);

	/* One real directory that the user may not read must not hide all other changes. */
	if (rc == -EACCES) {
		flag_conflict(change, "the real file is out of your reach");
		return 0;
	}
	change->behind = merge.verdict != REAL_UNCHANGED;
	if (merge.verdict == REAL_CONFLICTS)
		flag_conflict(change,
			      branch_describe_conflict(changes->ws, change->path, merge.conflict));
	return rc;
}

int changes_check_real(struct changes *changes, GPtrArray *some, struct ws_error *err)
{
	g_autoptr(GHashTable) reverts = NULL, stashed = NULL;

	/* What happened between two views says nothing of the real files. */
	if (changes->is_between || !some->len)
		return 0;

	int rc = changes_find_reverts(changes, &reverts, err)
			 ?: stashed_find(changes, &stashed, err);
	for (guint i = 0; i < some->len && rc >= 0; i++) {
		struct change *change = some->pdata[i];

		if (!change->implied && !change->is_system)
			rc = check_real_file(changes, change, err);
		if (g_hash_table_contains(reverts, change))
			flag_conflict(change, REVERT_REASON);
		else if (!change_is_dir(change) && stashed_state(stashed, change))
			flag_conflict(change, STASHED_REASON);
	}
	if (rc >= 0)
		changes_flag_destroys(changes, some, NULL);
	return MIN(rc, 0);
}

/* Loads the whole diff if paths is NULL. Between generations, paths need not hold any. */
static int load_diff(struct changes *changes, const struct changes_query *query,
		     const GPtrArray *paths, struct ws_error *err)
{
	struct ws_workspace *ws = changes->ws;
	int64_t generation = query->at ?: GENERATION_NOW;
	const struct policy *policy;
	const struct policy *other_policy = NULL;
	int rc = ws_policy(ws, &policy, err);

	if (rc == 0 && query->against)
		rc = ws_policy(query->against, &other_policy, err);
	if (rc < 0)
		return rc;
	/* The scope must come from the same snapshot as the entries. */
	rc = store_read_begin(ws->store);
	if (rc < 0) {
		store_fail(ws->store, err, rc, "cannot read the layer");
		return rc;
	}

	struct diff_scope *scope = paths ? changes_scope(ws, query, paths) : NULL;
	g_clear_pointer(&changes->diff, layer_diff_free);
	if (query->against)
		rc = layer_diff_against(&changes->diff, ws->store, policy, generation,
					query->against->store, other_policy, err);
	else if (query->since)
		rc = layer_diff_between(&changes->diff, ws->store, policy, query->since, generation,
					scope, err);
	else
		rc = layer_diff_load_scope(&changes->diff, ws->store, policy, generation, scope,
					   err);
	store_read_end(ws->store);
	return rc;
}

/* Appends what the specs name to paths. Returns whether the diff has all of that already. */
static bool add_named(const struct layer_diff *diff, const GPtrArray *specs, GPtrArray *paths)
{
	bool has_all = true;

	for (guint i = 0; i < specs->len; i++) {
		char *top = pathspec_top(specs->pdata[i]);

		has_all &= diff_scope_has_tree(diff->scope, top);
		g_ptr_array_add(paths, top);
	}
	return has_all;
}

/* Loads the diff for the query's paths. Only a diff can resolve them, so the first is a guess. */
static int load_diff_of_paths(struct changes *changes, const struct changes_query *query,
			      struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	for (const char *const *typed = query->paths; *typed; typed++) {
		g_autofree char *whole = pathspec_absolute(*typed);

		/* A sandbox's operand must not lead this process through real links or mounts. */
		g_ptr_array_add(paths, ws_is_confined(changes->ws)
					       ? g_canonicalize_filename(whole ?: *typed, "/")
					       : path_resolve(whole ?: *typed));
	}
	int rc = load_diff(changes, query, paths, err);
	if (rc < 0)
		return rc;
	changes->specs = pathspecs_resolve(changes->diff, query->paths);
	return add_named(changes->diff, changes->specs, paths)
		       ? 0
		       : load_diff(changes, query, paths, err);
}

static int list_and_group(struct changes *changes, const struct changes_query *query,
			  struct ws_error *err)
{
	list_changes(changes, query);

	g_autoptr(GPtrArray) system = system_changes_take(changes);
	int rc = flag_ignored(changes, err);
	if (rc < 0)
		return rc;
	flag_by_policy(changes);
	correct_by_index(changes);

	/* Flags come first, since they decide which changes may be joined. */
	fold_sidecars(changes);
	find_renames(changes);
	group_moves(changes);
	group_packages(changes);
	group_bare_repositories(changes);
	system_changes_put_back(changes, system);
	return 0;
}

/* Leaves *out alone if the query's scope turns out to be too small. */
static int try_load(struct changes **out, struct ws_workspace *ws,
		    const struct changes_query *query, bool is_whole, struct ws_error *err)
{
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	scoped(changes) changes = g_new0(struct changes, 1);
	int rc;

	changes->ws = ws;
	changes->list = g_ptr_array_new();
	changes->logs = g_hash_table_new(g_str_hash, g_str_equal);
	changes->is_against = query->against;
	changes->is_between = query->since || query->against;
	changes->repo = git_repo_find(ws->project);
	if (is_whole || query->since)
		rc = load_diff(changes, query, is_whole ? NULL : none, err);
	else
		rc = load_diff_of_paths(changes, query, err);
	if (rc != 0)
		return rc;
	if (!changes->specs)
		changes->specs = pathspecs_resolve(changes->diff, query->paths);
	rc = list_and_group(changes, query, err);
	if (rc != 0 || (changes_are_partial(changes) && !changes_scope_suffices(changes)))
		return rc;
	if (!query->quick)
		rc = changes_check_real(changes, changes->list, err);
	if (rc == 0)
		rc = layer_diff_check(changes->diff, err);
	if (rc == 0)
		*out = g_steal_pointer(&changes);
	return rc;
}

int changes_load(struct changes **out, struct ws_workspace *ws, const struct changes_query *query,
		 struct ws_error *err)
{
	struct changes *changes = NULL;
	int rc = query->at ? 0 : ws_flush(ws, err);

	if (rc == 0 && query->against)
		rc = ws_flush(query->against, err);
	else if (rc == 0 && !query->whole && (query->since || (query->paths && query->paths[0])))
		rc = try_load(&changes, ws, query, false, err);
	if (rc == 0 && !changes)
		rc = try_load(&changes, ws, query, true, err);
	if (rc == 0)
		*out = changes;
	return rc;
}

bool changes_are_partial(const struct changes *changes)
{
	return !changes->is_between && !diff_scope_has_tree(changes->diff->scope, "/");
}

void changes_free(struct changes *changes)
{
	g_ptr_array_unref(changes->list);
	g_slist_free(changes->off_disk);
	g_hash_table_unref(changes->logs);
	g_clear_pointer(&changes->specs, g_ptr_array_unref);
	g_clear_pointer(&changes->repo, git_repo_free);
	g_clear_pointer(&changes->diff, layer_diff_free);
	g_free(changes);
}
