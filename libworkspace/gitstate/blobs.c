#include "gitstate/blobs.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"
#include "git/config.h"
#include "git/index.h"

#include <stdlib.h>

/* From this many files on, one pack is cheaper than a file for each object. */
#define PACK_THRESHOLD 100

/* The temporary work tree in which git hashes the files. It never holds a symlink. */
struct temp_tree {
	const struct blob_maker *maker;
	char *top;
	GHashTable *paths; /* of the blobs */
	GHashTable *dirs;  /* that have been created */
};

void blobs_add(GArray *blobs, const char *path, const struct version *version,
	       struct tree_entry committed)
{
	g_array_append_vals(blobs, &(struct blob){ path, version, .committed = committed }, 1);
}

uint32_t blob_mode(const struct version *version)
{
	if (S_ISLNK(version->mode))
		return MODE_SYMLINK;
	return version->mode & S_IXUSR ? MODE_EXECUTABLE : MODE_FILE;
}

bool blob_is_verbatim(struct store *store, const struct version *version,
		      const struct tree_entry *tree_entry)
{
	g_autoptr(GBytes) content = NULL;

	if (version_read(store, version, &content) < 0)
		return false;
	g_autofree char *id = object_id("blob", content, strlen(tree_entry->id));

	return !strcmp(id, tree_entry->id);
}

static int copy_in(const struct temp_tree *tree, const char *path, int source)
{
	g_autofree char *name = path_join(tree->top, path);

	return copy_to_new(name, 0600, source);
}

/* Copies dir's real .gitattributes into the tree, unless one of the blobs replaces it. */
static int copy_attributes(const struct temp_tree *tree, const char *dir)
{
	g_autofree char *path = g_strconcat(dir, *dir ? "/" : "", ".gitattributes", NULL);
	g_autofree char *real = path_join(tree->maker->repo->top, path);
	struct file_info info;

	if (g_hash_table_contains(tree->paths, path) || real_stat(real, &info) < 0 ||
	    !S_ISREG(info.mode))
		return 0;
	scoped_fd source = real_open(real, O_RDONLY);

	return source < 0 ? source : copy_in(tree, path, source);
}

/* Creates the directories above path in the tree, each with its .gitattributes. */
static int make_parents(const struct temp_tree *tree, const char *path)
{
	for (const char *end = path; end; end = strchr(end + 1, '/')) {
		char *dir = g_strndup(path, end - path);

		if (!g_hash_table_add(tree->dirs, dir))
			continue;
		g_autofree char *name = path_join(tree->top, dir);
		int rc = *dir && mkdir(name, 0700) < 0 ? -errno : copy_attributes(tree, dir);

		if (rc < 0)
			return rc;
	}
	return 0;
}

static void add_setting(GStrvBuilder *args, const char *key, const char *value)
{
	g_autofree char *setting = g_strconcat(key, "=", value, NULL);

	g_strv_builder_add_many(args, "-c", setting, NULL);
}

/*
 * Adds options that make each clean filter start in the real work tree. In the temporary one,
 * ./clean.sh would be what the sandbox wrote. Git LFS is exempt: it runs nothing from the work
 * tree, and it trusts the size of the file that it finds there.
 */
static void redirect_filters(GStrvBuilder *args, GHashTable *config)
{
	GHashTableIter iter;
	char *key, *command;

	g_hash_table_iter_init(&iter, config);
	while (g_hash_table_iter_next(&iter, (void **)&key, (void **)&command)) {
		if (!g_str_has_prefix(key, "filter.") || !*command ||
		    !(g_str_has_suffix(key, ".clean") || g_str_has_suffix(key, ".process")) ||
		    g_regex_match_simple("^(/\\S*/)?git[- ]lfs ", command, G_REGEX_RAW, 0))
			continue;
		g_autofree char *moved =
			g_strconcat("cd \"$COWFS_TOP\" || exit; GIT_WORK_TREE=$COWFS_TOP; unset "
				    "GIT_INDEX_FILE; ",
				    command, NULL);

		add_setting(args, key, moved);
	}
}

/* Runs git update-index, which filters and hashes paths and records their ids in index. */
static int add_files(const struct temp_tree *tree, const char *index, const GString *paths,
		     struct ws_error *err)
{
	const struct blob_maker *maker = tree->maker;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autofree char *top = g_strconcat("COWFS_TOP=", maker->repo->top, NULL);
	size_t count = g_hash_table_size(tree->paths);

	redirect_filters(builder, maker->config);
	if (maker->ids_only)
		add_setting(builder, "lfs.storage", maker->scratch);
	if (count >= PACK_THRESHOLD)
		add_setting(builder, "core.bigFileThreshold", "1");
	g_strv_builder_addv(builder, (const char **)GIT_ARGS(GIT_PLAIN_INDEX, "update-index",
							     "--add", "--replace"));
	if (maker->ids_only)
		g_strv_builder_add(builder, "--info-only");
	g_strv_builder_add_many(builder, "-z", "--stdin", NULL);

	g_auto(GStrv) args = g_strv_builder_end(builder);
	const struct git_call call = {
		.args = (const char *const *)args,
		.env = GIT_ARGS(top),
		.work_tree = tree->top,
		.index = index,
		.text = paths,
		.with_filters = true,
	};
	return objects_run_writer(maker->repo, &call, maker->ids_only ? 0 : count, err);
}

static int hash_files(const struct temp_tree *tree, GArray *blobs, struct ws_error *err)
{
	const struct git_repo *repo = tree->maker->repo;
	g_autofree char *index = g_strconcat(tree->top, ".index", NULL);
	g_autoptr(GPtrArray) committed = deltas_new();
	g_autoptr(GString) paths = g_string_new(NULL);
	scoped(index_file) index_file = NULL;

	for (guint i = 0; i < blobs->len; i++) {
		const struct blob *blob = &g_array_index(blobs, struct blob, i);

		if (!S_ISREG(blob->version->mode))
			continue;
		scoped_fd source = version_open(tree->maker->store, blob->version);
		int rc = source < 0 ? source : make_parents(tree, blob->path);

		if (rc < 0 || (rc = copy_in(tree, blob->path, source)) < 0) {
			ws_fail(err, rc, "cannot hand '%s' to git", blob->path);
			ws_hint(err, "To write the files without a commit, add --no-commit.");
			return rc;
		}
		g_string_append_len(paths, blob->path, strlen(blob->path) + 1);
		if (S_ISREG(blob->committed.mode))
			deltas_add(committed, blob->path, blob->committed, blob->committed);
	}
	if (!paths->len)
		return 0;
	int rc = index_update(repo, index, committed, NULL, err);

	if (rc < 0 || (rc = add_files(tree, index, paths, err)) < 0 ||
	    (rc = index_read(&index_file, repo, index, NULL, err)) < 0)
		return rc;
	for (guint i = 0; i < blobs->len; i++) {
		struct blob *blob = &g_array_index(blobs, struct blob, i);
		struct tree_entry stored = index_tree_entry(index_file, blob->path);

		if (S_ISREG(blob->version->mode) && stored.mode)
			blob->tree_entry = tree_entry_make(blob_mode(blob->version), stored.id);
	}
	return 0;
}

static int hash_symlinks(const struct blob_maker *maker, GArray *blobs, struct ws_error *err)
{
	g_autoptr(GPtrArray) targets = contents_new();

	for (guint i = 0; i < blobs->len; i++) {
		struct blob *blob = &g_array_index(blobs, struct blob, i);

		if (!S_ISLNK(blob->version->mode))
			continue;
		GBytes *target = g_bytes_new(blob->version->target, strlen(blob->version->target));
		g_autofree char *id = object_id("blob", target, maker->digits);

		g_ptr_array_add(targets, target);
		blob->tree_entry = tree_entry_make(MODE_SYMLINK, id);
	}
	return maker->ids_only ? 0
			       : objects_write(maker->repo, "blob", targets, maker->scratch, err);
}

int blobs_make(const struct blob_maker *maker, GArray *blobs, struct ws_error *err)
{
	g_autofree char *top = path_join(maker->scratch, "files-XXXXXX");
	g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) dirs = owning_table(NULL);
	const struct temp_tree tree = { maker, top, paths, dirs };

	if (!blobs->len)
		return 0;
	if (!mkdtemp(top))
		return ws_fail(err, errno, "cannot create a directory in '%s'", maker->scratch);
	for (guint i = 0; i < blobs->len; i++)
		g_hash_table_add(paths, (char *)g_array_index(blobs, struct blob, i).path);
	int rc = hash_files(&tree, blobs, err);

	dirs_remove(top);
	return rc < 0 ? rc : hash_symlinks(maker, blobs, err);
}

int blobs_hash(struct gitdir *gitdir, GArray *blobs, struct ws_error *err)
{
	g_autoptr(GHashTable) config = NULL;
	const char *scratch = gitdir_scratch(gitdir, err);
	int rc = scratch ? gitconfig_load(gitdir->repo, &config, err) : -EIO;
	const struct blob_maker maker = {
		.repo = gitdir->repo,
		.store = gitdir->diff->store,
		.config = config,
		.digits = gitdir->digits,
		.scratch = scratch,
		.ids_only = true,
	};

	return rc < 0 ? rc : blobs_make(&maker, blobs, err);
}
