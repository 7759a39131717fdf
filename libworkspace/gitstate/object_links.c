#include "base/path.h"
#include "gitstate/preserve.h"
#include "gitstate/refs.h"
#include "gitstate/safe_repo.h"
#include "store/content.h"

/* Decides what becomes of the layer's links to real objects when a pin is dropped (preserve.h). */

/* Packs the objects that tips reach and the real HEAD does not, and adds the pack to links. */
static int repack(struct object_links *links, struct gitdir *gitdir, GString *tips)
{
	static const char *const endings[] = { "pack", "idx" };
	const struct git_call list = {
		.args = GIT_ARGS("rev-list", "--objects", "--ignore-missing", "--stdin"),
		.text = tips,
	};
	g_autoptr(GBytes) objects = NULL;
	g_autofree char *hash = NULL;
	scoped_head real = { 0 };
	int rc = refs_head(gitdir, SIDE_REAL, &real, NULL) ?: safe_repo_open(gitdir, NULL);

	if (rc != 0)
		return rc;
	if (real.id)
		g_string_append_printf(tips, "^%s\n", real.id);
	rc = git_run(gitdir->safe_repo, &list, &objects, NULL);
	if (rc < 0 || !g_bytes_get_size(objects))
		return rc;
	g_autofree char *stem = path_join(gitdir->safe_repo->dir, "pack");
	const struct git_call pack = { .args = GIT_ARGS("pack-objects", "-q", stem),
				       .input = objects };

	rc = git_run_line(gitdir->safe_repo, &pack, &hash, NULL);
	for (size_t i = 0; rc >= 0 && i < G_N_ELEMENTS(endings); i++)
		g_hash_table_insert(links->packs,
				    g_strdup_printf("%s/objects/pack/pack-%s.%s",
						    gitdir->repo->common_dir, hash, endings[i]),
				    g_strdup_printf("%s-%s.%s", stem, hash, endings[i]));
	return rc;
}

void object_links_plan(struct object_links *links, struct gitdir *gitdir,
		       const struct preserved *preserved)
{
	g_autoptr(GPtrArray) entries =
		diff_entries_below(gitdir->diff, gitdir->repo->common_dir, "objects");
	g_autoptr(GString) tips = preserved_tips(preserved, gitdir->digits);
	g_autoptr(GPtrArray) gone = g_ptr_array_new();

	for (guint i = 0; tips->len && i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];
		struct file_info real;

		if (!S_ISREG(entry->old.mode) || !entry->new.content ||
		    entry->new.content != entry->old.content)
			continue;
		if (real_stat(entry->path, &real) == 0)
			g_hash_table_add(links->staying, (char *)entry->path);
		else
			g_ptr_array_add(gone, (char *)entry->path);
	}
	if (!gone->len || repack(links, gitdir, tips) >= 0)
		return;
	for (guint i = 0; i < gone->len; i++)
		g_hash_table_add(links->staying, gone->pdata[i]);
}

int object_links_write_packs(const struct object_links *links, struct layer *layer)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	GHashTableIter each;
	char *path, *source;
	int rc = 0;

	g_hash_table_iter_init(&each, links->packs);
	while (rc >= 0 && g_hash_table_iter_next(&each, (void **)&path, (void **)&source)) {
		g_autofree char *dir = path_parent(path);
		struct version version;

		rc = version_of_real(&version, source, strings) ?: layer_import(layer, &version);
		if (rc >= 0)
			rc = layer_put(layer, path, &version) ?: layer_merge_real(layer, dir);
	}
	return rc;
}

/* Whether the directory objects/XX hit the limit on links, so that some real object has none. */
static bool has_too_many_loose(const struct gitdir *gitdir, int first_byte)
{
	g_autofree char *dir =
		g_strdup_printf("%s/objects/%02x", gitdir->repo->common_dir, first_byte);
	g_autoptr(GPtrArray) kept = diff_entries_below(gitdir->diff, dir, ""), names = NULL;

	if (kept->len < KEPT_LOOSE_MAX || real_list(dir, &names) < 0 ||
	    names->len <= KEPT_LOOSE_MAX)
		return false;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = path_join(dir, names->pdata[i]);

		if (!layer_diff_find(gitdir->diff, path))
			return true;
	}
	return false;
}

/* Whether the packs on another file system, which cannot be linked, exceed the limit on copies. */
static bool has_too_much_to_copy(const struct gitdir *gitdir)
{
	g_autofree char *dir = path_join(gitdir->repo->common_dir, "objects/pack");
	g_autoptr(GPtrArray) names = NULL;
	struct file_info store, info;
	int64_t size = 0;

	if (real_stat(content_home(gitdir->diff->store), &store) < 0 || real_list(dir, &names) < 0)
		return false;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = path_join(dir, names->pdata[i]);

		if (real_stat(path, &info) == 0 && info.dev != store.dev)
			size += info.size;
	}
	return size > KEPT_COPIES_MAX;
}

bool object_links_are_incomplete(const struct gitdir *gitdir)
{
	for (int byte = 0; byte <= UINT8_MAX; byte++)
		if (has_too_many_loose(gitdir, byte))
			return true;
	return has_too_much_to_copy(gitdir);
}
