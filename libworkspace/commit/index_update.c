#include "index_update.h"

#include "base/io.h"
#include "base/path.h"
#include "cherry_pick.h"
#include "git/index.h"
#include "record.h"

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

	return !g_bytes_equal(before, now) && !staging_only_refreshed(before, now, digits);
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
static void carry_renames(GHashTable *renames, GPtrArray *deltas, GHashTable *leaves)
{
	g_autoptr(GHashTable) removed = leaves_new();

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		if (!delta->new.mode)
			leaves_put(removed, delta->path, delta->old);
	}
	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		const char *old_path = g_hash_table_lookup(renames, delta->path);

		if (!old_path || delta->old.mode || leaf_at(leaves, delta->path).mode ||
		    !leaf_at(removed, old_path).mode || !leaf_at(leaves, old_path).mode)
			continue;
		delta->old = leaf_at(removed, old_path);
		leaves_put(leaves, delta->path, leaf_at(leaves, old_path));
		leaves_put(leaves, old_path, (struct leaf){ 0 });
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
static struct leaf staged_leaf(const struct staging *staging, const struct delta *delta,
			       const char *empty)
{
	struct leaf leaf = staging_leaf(staging, delta->path);

	return !delta->old.mode && !strcmp(leaf.id, empty) ? delta->old : leaf;
}

/* The entries to change. A removal leaves the user's staged version, which nothing else holds. */
static int merge_staged(const struct site *site, const struct following *following,
			GPtrArray *deltas, const struct staging *staging, GPtrArray *updates,
			struct ws_error *err)
{
	g_autoptr(GPtrArray) clashes = g_ptr_array_new(), unmerged = g_ptr_array_new();
	g_autoptr(GHashTable) leaves = leaves_new(), results = deltas_results(deltas);
	g_autoptr(GHashTable) users = leaves_new();
	g_autofree char *empty = object_id("blob", NULL, site->digits);

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		struct leaf leaf = staged_leaf(staging, delta, empty);

		leaves_put(leaves, delta->path, leaf);
		if (!leaf_equal(&leaf, &delta->old))
			leaves_put(users, delta->path, leaf);
		if (staging_at(staging, delta->path).unmerged)
			g_ptr_array_add(unmerged, delta->path);
	}
	if (unmerged->len)
		return refuse(site, unmerged, "a merge conflict there is not resolved", err);
	if (following->renames)
		carry_renames(following->renames, deltas, leaves);
	int rc = transplant(site, deltas, leaves, following->favor, clashes, err);

	for (guint i = clashes->len; i--;)
		if (!leaf_at(results, clashes->pdata[i]).mode || following->favor == FAVOR_MARKERS)
			g_ptr_array_remove_index(clashes, i);
	if (rc >= 0 && clashes->len)
		return refuse(site, clashes, "you have staged a change to the same lines", err);
	for (guint i = 0; i < deltas->len; i++) {
		const char *path = ((struct delta *)deltas->pdata[i])->path;
		struct leaf before = staging_leaf(staging, path), after = leaf_at(leaves, path);
		struct leaf committed = leaf_at(results, path);

		if (before.mode || after.mode)
			deltas_add(updates, path, before, after);
		if (following->staged &&
		    (g_hash_table_contains(users, path) || !leaf_equal(&after, &committed)))
			deltas_add(following->staged, path, leaf_at(users, path), after);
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
	scoped(staging) staging = NULL;
	int rc = deltas_between(site->repo, following->from, following->to, &deltas, err);

	if (rc < 0 || (rc = start_from_real(site, path, err)) < 0)
		return rc;
	if (following->instead)
		substitute(deltas, following->instead);
	g_autoptr(GPtrArray) paths = deltas_paths(deltas);

	if ((rc = staging_read(&staging, site->repo, path, paths, err)) < 0 ||
	    (rc = merge_staged(site, following, deltas, staging, updates, err)) < 0 ||
	    site->dry_run)
		return rc;
	return staging_update(site->repo, path, updates, staging, err);
}
