#include "commit/internal.h"

#include "base/io.h"
#include "git/index.h"

#include <fcntl.h>

/* Prepares the index that goes with a new commit, keeping what the user has staged. */

int index_copy(const char *from, const char *to)
{
	scoped_fd source = open(from, O_RDONLY | O_CLOEXEC);
	struct stat st;

	if (source < 0 || fstat(source, &st) < 0)
		return -errno;
	scoped_fd target = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	int rc = target < 0 ? -errno : copy_data(target, source, st.st_size);

	if (rc < 0)
		return rc;
	fchmod(target, st.st_mode & 0777);
	futimens(target, (struct timespec[]){ st.st_atim, st.st_mtim });
	return 0;
}

/* Copies the index to PATH.before and to path. They may be links: git never writes in place. */
static int copy_real_index(const struct worktree *wt, const char *path, struct ws_error *err)
{
	g_autofree char *real = path_join(wt->repo->dir, "index");
	g_autofree char *kept = g_strconcat(path, ".before", NULL);

	unlink(path);
	unlink(kept);
	int rc = index_copy(real, kept);

	if (rc >= 0 && link(kept, path) < 0)
		rc = index_copy(kept, path);
	return rc < 0 && rc != -ENOENT ? ws_fail(err, rc, "cannot copy '%s'", real) : 0;
}

/* Moves what is staged at a renamed file's old path to its new one, where it is then merged. */
static void move_renamed_entries(GHashTable *renames, GPtrArray *deltas, GHashTable *tree_entries)
{
	g_autoptr(GHashTable) removed = tree_entries_new();

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		if (!delta->new.mode)
			tree_entries_put(removed, delta->path, delta->old);
	}
	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		const char *old_path = g_hash_table_lookup(renames, delta->path);

		if (!old_path || delta->old.mode ||
		    tree_entries_get(tree_entries, delta->path).mode ||
		    !tree_entries_get(removed, old_path).mode ||
		    !tree_entries_get(tree_entries, old_path).mode)
			continue;
		delta->old = tree_entries_get(removed, old_path);
		tree_entries_put(tree_entries, delta->path,
				 tree_entries_get(tree_entries, old_path));
		tree_entries_put(tree_entries, old_path, (struct tree_entry){ 0 });
	}
}

static int refuse(const struct worktree *wt, const GPtrArray *paths, const char *why,
		  struct ws_error *err)
{
	g_autofree char *which = describe_paths(paths);

	ws_refuse(err, EBUSY, "cannot commit %s in '%s': %s", which, wt->repo->top, why);
	ws_hint(err, "Commit or unstage that first.");
	return -EBUSY;
}

/* The entry at the delta's path. The empty placeholder of "git add -N" counts as no entry. */
static struct tree_entry staged_entry(const struct index_file *index_file,
				      const struct delta *delta, const char *empty)
{
	struct tree_entry tree_entry = index_tree_entry(index_file, delta->path);

	return !delta->old.mode && !strcmp(tree_entry.id, empty) ? delta->old : tree_entry;
}

/*
 * Merges deltas into the entries of index_file, and adds the resulting changes to updates. If a
 * delta removes a file that has staged changes, the entry stays: nothing else holds that version.
 */
static int merge_staged(const struct worktree *wt, const struct index_merge *merge,
			GPtrArray *deltas, const struct index_file *index_file, GPtrArray *updates,
			struct ws_error *err)
{
	g_autoptr(GPtrArray) conflicts = g_ptr_array_new(), unmerged = g_ptr_array_new();
	g_autoptr(GHashTable) tree_entries = tree_entries_new(), results = deltas_results(deltas);
	g_autoptr(GHashTable) users = tree_entries_new();
	g_autofree char *empty = object_id("blob", NULL, wt->digits);

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		struct tree_entry tree_entry = staged_entry(index_file, delta, empty);

		tree_entries_put(tree_entries, delta->path, tree_entry);
		if (!tree_entry_equal(&tree_entry, &delta->old))
			tree_entries_put(users, delta->path, tree_entry);
		if (index_at(index_file, delta->path).unmerged)
			g_ptr_array_add(unmerged, delta->path);
	}
	if (unmerged->len)
		return refuse(wt, unmerged, "a merge conflict there is not resolved", err);
	if (merge->renames)
		move_renamed_entries(merge->renames, deltas, tree_entries);
	int rc = cherry_pick(wt, deltas, tree_entries, merge->favor, conflicts, err);

	for (guint i = conflicts->len; i--;)
		if (!tree_entries_get(results, conflicts->pdata[i]).mode ||
		    merge->favor == FAVOR_MARKERS)
			g_ptr_array_remove_index(conflicts, i);
	if (rc >= 0 && conflicts->len)
		return refuse(wt, conflicts, "you have staged a change to the same lines", err);
	for (guint i = 0; i < deltas->len; i++) {
		const char *path = ((struct delta *)deltas->pdata[i])->path;
		struct tree_entry before = index_tree_entry(index_file, path),
				  after = tree_entries_get(tree_entries, path);
		struct tree_entry committed = tree_entries_get(results, path);

		if (before.mode || after.mode)
			deltas_add(updates, path, before, after);
		if (merge->staged &&
		    (g_hash_table_contains(users, path) || !tree_entry_equal(&after, &committed)))
			deltas_add(merge->staged, path, tree_entries_get(users, path), after);
	}
	return rc;
}

static void override_deltas(GPtrArray *deltas, const GPtrArray *overrides)
{
	g_autoptr(GHashTable) replaced = deltas_results(overrides);

	for (guint i = deltas->len; i--;)
		if (g_hash_table_contains(replaced, ((struct delta *)deltas->pdata[i])->path))
			g_ptr_array_remove_index_fast(deltas, i);
	for (guint i = 0; i < overrides->len; i++) {
		const struct delta *delta = overrides->pdata[i];

		deltas_add(deltas, delta->path, delta->old, delta->new);
	}
}

int index_merge_write(const struct worktree *wt, const struct index_merge *merge, const char *path,
		      struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = NULL, updates = deltas_new();
	scoped(index_file) index_file = NULL;
	int rc = deltas_between(wt->repo, merge->from, merge->to, &deltas, err);

	if (rc < 0 || (rc = copy_real_index(wt, path, err)) < 0)
		return rc;
	if (merge->overrides)
		override_deltas(deltas, merge->overrides);
	g_autoptr(GPtrArray) paths = deltas_paths(deltas);

	if ((rc = index_read(&index_file, wt->repo, path, paths, err)) < 0 ||
	    (rc = merge_staged(wt, merge, deltas, index_file, updates, err)) < 0 || wt->dry_run)
		return rc;
	return index_update(wt->repo, path, updates, index_file, err);
}

int record_prepare_index(struct commit_record *record, const struct worktree *wt,
			 const struct index_merge *merge, struct ws_error *err)
{
	g_autofree char *path = path_join(wt->dir, "index");
	int rc = index_merge_write(wt, merge, path, err);

	if (rc >= 0 && access(path, F_OK) == 0)
		record->index = g_steal_pointer(&path);
	return rc;
}

static void add_blob(GString *ids, const struct tree_entry *tree_entry)
{
	if (tree_entry->mode && tree_entry->mode != MODE_SUBMODULE)
		g_string_append_printf(ids, "%s\n", tree_entry->id);
}

int staged_pack(const struct commit_record *record, struct ws_error *err)
{
	const GPtrArray *deltas = record->staged;
	g_autoptr(GString) ids = g_string_new(NULL);

	if (!deltas->len)
		return 0;
	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		add_blob(ids, &delta->old);
		add_blob(ids, &delta->new);
	}

	scoped(git_repo) repo = record_repo(record);
	g_autofree char *path = g_strconcat(record->dir, ".pack", NULL);
	scoped_fd pack = real_open(path, O_WRONLY | O_CREAT | O_EXCL);
	const struct git_call call = {
		.args = GIT_ARGS("pack-objects", "--quiet", "--stdout"),
		.text = ids,
		.output_fd = pack,
	};

	if (pack < 0)
		return ws_fail(err, pack, "cannot write '%s'", path);
	int rc = git_run(repo, &call, NULL, err);

	return rc == 0 && fsync(pack) < 0 ? ws_fail(err, errno, "cannot write '%s'", path) : rc;
}

int staged_unpack(const struct commit_record *done, const char *done_dir, struct ws_error *err)
{
	if (!done->staged->len)
		return 0;

	scoped(git_repo) repo = record_repo(done);
	g_autofree char *path = g_strdup_printf("%s/%s.pack", done_dir, path_name(done->dir));
	scoped_fd pack = real_open(path, O_RDONLY);
	const struct git_call call = { .args = GIT_ARGS(GIT_DURABLY, "unpack-objects", "-q"),
				       .input_fd = pack };

	return pack < 0 ? ws_fail(err, pack, "cannot read '%s'", path)
			: git_run(repo, &call, NULL, err);
}
