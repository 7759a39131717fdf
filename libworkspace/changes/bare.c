#include "base/path.h"
#include "changes/internal.h"
#include "changes/reconcile.h"

/*
 * Bare repositories: git directories that are not called .git. Apply writes them as ordinary files.
 * So all changes to one are flagged and grouped, and are refused if the user has changed it too.
 */

#define WHY_FLAGGED "a bare repository, which git obeys"
#define WHY_BLOCKED "you changed this git directory too"

/* Whether git uses this name in a git directory. Other names there may be work trees. */
static bool is_git_name(const char *name)
{
	static const char *const parts[] = {
		"annex",       "branches",     "commondir",    "config",      "config.worktree",
		"description", "hooks",        "index",        "info",        "lfs",
		"logs",        "modules",      "objects",      "packed-refs", "refs",
		"reftable",    "rebase-apply", "rebase-merge", "rr-cache",    "sequencer",
		"shallow",     "worktrees",    NULL,
	};

	for (const char *const *part = parts; *part; part++)
		if (**part == *name && !strcmp(*part, name))
			return true;
	if (g_ascii_isupper(*name))
		return g_str_has_suffix(name, "HEAD") || g_str_has_suffix(name, "MSG");
	return *name == 's' && g_str_has_prefix(name, "sharedindex.");
}

/* Whether dir/name exists in the base or in the view. */
static bool exists(const struct layer_diff *diff, const char *dir, const char *name)
{
	g_autofree char *path = path_join(dir, name);
	const struct diff_entry *entry = layer_diff_find(diff, path);
	struct version version;

	if (entry)
		return entry->old.mode || entry->new.mode;
	return layer_diff_view(diff, path, &version) == 0 && version.mode;
}

/* Whether git would take dir for a repository, in the base or in the view. */
static bool is_git_directory(const struct layer_diff *diff, const char *dir)
{
	return exists(diff, dir, "HEAD") &&
	       ((exists(diff, dir, "objects") && exists(diff, dir, "refs")) ||
		exists(diff, dir, "commondir"));
}

/* Flags the changes at and below part, which is one of git's names in the repository dir. */
static void flag_git_files(struct changes *changes, const char *dir, const char *part)
{
	guint end = changes_end(changes, part);

	for (guint i = changes_position(changes, part); i < end; i++) {
		struct change *change = changes->list->pdata[i];

		change->git_dir = change->git_dir ?: dir;
		if (is_in_cached_repository(changes, change, dir))
			continue;
		change->flags |= FLAG_AUTORUN;
		change->may_be_work = !(change->flags & FLAG_SCRATCH);
		change->why_autorun = change->why_autorun ?: WHY_FLAGGED;

		/* Ignore patterns such as logs/ are not meant for git's own files. */
		if (change->disposable_root && !path_within(dir, change->disposable_root)) {
			change->flags &= ~FLAGS_DISPOSABLE;
			change->disposable_root = NULL;
			change->newly_ignored = false;
		}
	}
}

void flag_bare_repositories(struct changes *changes)
{
	const struct layer_diff *diff = changes->diff;

	for (guint i = 0; i < diff->entries->len; i++) {
		const char *path = layer_diff_entry(diff, i)->path;

		if (!is_git_name(path_name(path)) || changes_below_git(changes, path))
			continue;
		g_autofree char *dir = path_parent(path);

		if (is_git_directory(diff, dir))
			flag_git_files(changes, g_string_chunk_insert_const(diff->strings, dir),
				       path);
	}
}

/* Whether the user wrote a file at or below dir/name after a time, where the layer has none. */
static bool written_since(const struct layer_diff *diff, const char *dir, const char *name,
			  int64_t time)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(paths, path_join(dir, name));
	for (guint i = 0; i < paths->len; i++) {
		const char *path = paths->pdata[i];
		g_autoptr(GPtrArray) names = NULL;
		struct file_info info;

		if (real_stat(path, &info) < 0)
			continue;
		if (!S_ISDIR(info.mode) && info.mtime > time && !layer_diff_find(diff, path))
			return true;
		if (S_ISDIR(info.mode) && real_list(path, &names) == 0)
			for (guint k = 0; k < names->len; k++)
				g_ptr_array_add(paths, path_join(path, names->pdata[k]));
	}
	return false;
}

static bool refs_written_since(const struct layer_diff *diff, const char *dir, int64_t time)
{
	return written_since(diff, dir, "packed-refs", time) ||
	       written_since(diff, dir, "refs", time) || written_since(diff, dir, "index", time) ||
	       written_since(diff, dir, "HEAD", time);
}

const char *bare_find_needed_object(const struct layer_diff *diff)
{
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = layer_diff_entry(diff, i);
		const char *objects = g_strrstr(entry->path, "/objects/");
		struct file_info info;

		if (!objects || entry->new.mode || !S_ISREG(entry->old.mode))
			continue;
		g_autofree char *dir = g_strndup(entry->path, objects - entry->path);
		g_autofree char *head = path_join(dir, "HEAD");

		if (g_hash_table_add(seen, g_strdup(dir)) && real_stat(head, &info) == 0 &&
		    real_stat(entry->path, &info) == 0 && refs_written_since(diff, dir, info.ctime))
			return entry->path;
	}
	return NULL;
}

static bool conflicts(const struct layer_diff *diff, const struct change *change)
{
	scoped_reconciled merge = { 0 };

	return reconcile(diff, change, FAVOR_NONE, &merge, NULL) < 0 ||
	       merge.verdict == REAL_CONFLICTS;
}

/*
 * Whether the user has changed the repository in a way that rules out members. Besides
 * conflicts, that is a gc on one side, after which the other side's new refs may lack objects.
 */
static bool has_diverged(const struct layer_diff *diff, const char *dir, const GPtrArray *members)
{
	g_autofree char *objects = path_join(dir, "objects");
	int64_t began = INT64_MAX;
	bool prunes = false;

	for (guint i = 0; i < members->len; i++) {
		const struct change *change = members->pdata[i];
		bool is_object = path_within(change->path, objects);

		if (conflicts(diff, change))
			return true;
		prunes |= is_object && change->kind != CHANGE_ADDED && S_ISREG(change->old->mode);
		if (change->new->content && !is_object)
			began = MIN(began, change->new->mtime);
	}
	if (prunes && began == INT64_MAX)
		began = layer_diff_find(diff, objects) ? layer_diff_find(diff, objects)->new.mtime
						       : 0;
	return prunes ? refs_written_since(diff, dir, began)
		      : written_since(diff, dir, "packed-refs", began);
}

/* Groups the changes to one repository, and blocks them all if it has diverged. */
static void group_repository(struct changes *changes, const char *dir, const GPtrArray *members)
{
	changes_add_group(changes, GROUP_GIT_DIR, members->pdata, members->len);
	if (changes->is_between || !has_diverged(changes->diff, dir, members))
		return;
	for (guint i = 0; i < members->len; i++) {
		struct change *change = members->pdata[i];

		change->flags |= FLAG_CONFLICT;
		change->why_conflict = change->why_blocked = WHY_BLOCKED;
	}
}

void group_bare_repositories(struct changes *changes)
{
	g_autoptr(GHashTable) dirs =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	GHashTableIter each;
	void *dir, *members;

	for (guint i = 0; i < changes->list->len; i++) {
		struct change *change = changes->list->pdata[i];

		if (!change->git_dir || change->implied)
			continue;
		if (!g_hash_table_contains(dirs, change->git_dir))
			g_hash_table_insert(dirs, (void *)change->git_dir, g_ptr_array_new());
		g_ptr_array_add(g_hash_table_lookup(dirs, change->git_dir), change);
	}
	g_hash_table_iter_init(&each, dirs);
	while (g_hash_table_iter_next(&each, &dir, &members))
		group_repository(changes, dir, members);
}
