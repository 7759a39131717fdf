#include "commit/internal.h"

#include "base/io.h"
#include "base/path.h"
#include "git/index.h"

#include <fcntl.h>

int follow_copy_index(const char *from, const char *to)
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

/* An empty file stands for no index. */
static GBytes *map_index(const char *path)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);

	return file ? g_mapped_file_get_bytes(file) : g_bytes_new(NULL, 0);
}

bool follow_is_stale(const char *git_dir, const char *path, size_t digits)
{
	g_autofree char *real = path_join(git_dir, "index");
	g_autofree char *kept = g_strconcat(path, ".before", NULL);
	g_autoptr(GBytes) before = map_index(kept), now = map_index(real);

	return !g_bytes_equal(before, now) && !index_only_refreshed(before, now, digits);
}

/* Git replaces an index and never writes in it, so a second name keeps the old one. */
static int start_from_real(const struct site *site, const char *path, struct ws_error *err)
{
	g_autofree char *real = path_join(site->repo->dir, "index");
	g_autofree char *kept = g_strconcat(path, ".before", NULL);

	unlink(path);
	unlink(kept);
	int rc = follow_copy_index(real, kept);

	if (rc >= 0 && link(kept, path) < 0)
		rc = follow_copy_index(kept, path);
	return rc < 0 && rc != -ENOENT ? ws_fail(err, rc, "cannot copy '%s'", real) : 0;
}

/* What is staged at a file's old name moves to its new one. */
static void carry_renames(GHashTable *renames, GPtrArray *deltas, GHashTable *tree_entries)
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

static int refuse(const struct site *site, const GPtrArray *paths, const char *why,
		  struct ws_error *err)
{
	g_autofree char *which = describe_paths(paths);

	ws_refuse(err, EBUSY, "cannot commit %s in '%s': %s", which, site->repo->top, why);
	ws_hint(err, "Commit or unstage that first.");
	return -EBUSY;
}

/* "git add -N" stages an empty file in the place of one that is still untracked. */
static struct tree_entry staged_leaf(const struct index_file *index_file, const struct delta *delta,
				     const char *empty)
{
	struct tree_entry tree_entry = index_tree_entry(index_file, delta->path);

	return !delta->old.mode && !strcmp(tree_entry.id, empty) ? delta->old : tree_entry;
}

/* The entries to change. A removal leaves the user's staged version, which nothing else holds. */
static int merge_staged(const struct site *site, const struct following *following,
			GPtrArray *deltas, const struct index_file *index_file, GPtrArray *updates,
			struct ws_error *err)
{
	g_autoptr(GPtrArray) conflicts = g_ptr_array_new(), unmerged = g_ptr_array_new();
	g_autoptr(GHashTable) tree_entries = tree_entries_new(), results = deltas_results(deltas);
	g_autoptr(GHashTable) users = tree_entries_new();
	g_autofree char *empty = object_id("blob", NULL, site->digits);

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		struct tree_entry tree_entry = staged_leaf(index_file, delta, empty);

		tree_entries_put(tree_entries, delta->path, tree_entry);
		if (!tree_entry_equal(&tree_entry, &delta->old))
			tree_entries_put(users, delta->path, tree_entry);
		if (index_at(index_file, delta->path).unmerged)
			g_ptr_array_add(unmerged, delta->path);
	}
	if (unmerged->len)
		return refuse(site, unmerged, "a merge conflict there is not resolved", err);
	if (following->renames)
		carry_renames(following->renames, deltas, tree_entries);
	int rc = cherry_pick(site, deltas, tree_entries, following->favor, conflicts, err);

	for (guint i = conflicts->len; i--;)
		if (!tree_entries_get(results, conflicts->pdata[i]).mode ||
		    following->favor == FAVOR_MARKERS)
			g_ptr_array_remove_index(conflicts, i);
	if (rc >= 0 && conflicts->len)
		return refuse(site, conflicts, "you have staged a change to the same lines", err);
	for (guint i = 0; i < deltas->len; i++) {
		const char *path = ((struct delta *)deltas->pdata[i])->path;
		struct tree_entry before = index_tree_entry(index_file, path),
				  after = tree_entries_get(tree_entries, path);
		struct tree_entry committed = tree_entries_get(results, path);

		if (before.mode || after.mode)
			deltas_add(updates, path, before, after);
		if (following->staged &&
		    (g_hash_table_contains(users, path) || !tree_entry_equal(&after, &committed)))
			deltas_add(following->staged, path, tree_entries_get(users, path), after);
	}
	return rc;
}

static void substitute(GPtrArray *deltas, const GPtrArray *instead)
{
	g_autoptr(GHashTable) replaced = deltas_results(instead);

	for (guint i = deltas->len; i--;)
		if (g_hash_table_contains(replaced, ((struct delta *)deltas->pdata[i])->path))
			g_ptr_array_remove_index_fast(deltas, i);
	for (guint i = 0; i < instead->len; i++) {
		const struct delta *delta = instead->pdata[i];

		deltas_add(deltas, delta->path, delta->old, delta->new);
	}
}

int follow_prepare(const struct site *site, const struct following *following, const char *path,
		   struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = NULL, updates = deltas_new();
	scoped(index_file) index_file = NULL;
	int rc = deltas_between(site->repo, following->from, following->to, &deltas, err);

	if (rc < 0 || (rc = start_from_real(site, path, err)) < 0)
		return rc;
	if (following->instead)
		substitute(deltas, following->instead);
	g_autoptr(GPtrArray) paths = deltas_paths(deltas);

	if ((rc = index_read(&index_file, site->repo, path, paths, err)) < 0 ||
	    (rc = merge_staged(site, following, deltas, index_file, updates, err)) < 0 ||
	    site->dry_run)
		return rc;
	return index_update(site->repo, path, updates, index_file, err);
}

static void add_blob(GString *ids, const struct tree_entry *tree_entry)
{
	if (tree_entry->mode && tree_entry->mode != MODE_SUBMODULE)
		g_string_append_printf(ids, "%s\n", tree_entry->id);
}

int staged_keep(struct commit_record *record, const GPtrArray *deltas, struct ws_error *err)
{
	g_autoptr(GString) ids = g_string_new(NULL);

	if (!deltas->len)
		return 0;
	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		deltas_add(record->staged, delta->path, delta->old, delta->new);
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

int staged_fetch(const struct commit_record *done, const char *done_dir, struct ws_error *err)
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
