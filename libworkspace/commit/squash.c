#include "commit/internal.h"

#include "base/io.h"
#include "git/config.h"
#include "git/index.h"
#include "gitstate/blobs.h"

/*
 * Turns the applied files into one change to a commit. Each is a three-way merge of its base, the
 * committed version and the sandbox's, so that the user's uncommitted edits stay out.
 */

static GPtrArray *file_paths(const struct target *target)
{
	GPtrArray *paths = g_ptr_array_new();

	for (guint i = 0; i < target->files->len; i++) {
		const struct commit_file *file = target->files->pdata[i];

		if (file->from)
			g_ptr_array_add(paths, (char *)file->from);
		if (file->to && g_strcmp0(file->to, file->from))
			g_ptr_array_add(paths, (char *)file->to);
	}
	return paths;
}

static struct tree_entry committed_entry(const struct target *target,
					 const struct commit_file *file)
{
	assert(file->from || file->to);
	return tree_builder_get(target->builder, file->from ?: file->to);
}

/* Whether a tracked file is only renamed or changes mode, so that nothing needs hashing. */
static bool keeps_content(const struct target *target, const struct commit_file *file)
{
	return file->from && committed_entry(target, file).mode &&
	       version_same_data(target->store, &file->base, &file->taken) == 1;
}

/* Git reads every hole of a sparse file. Subtracts this file's from *room; false if too many. */
static bool holes_fit(const struct target *target, const struct commit_file *file, int64_t *room)
{
	if (!file->to)
		return true;

	int64_t holes = version_holes(target->store, &file->taken);

	if (file->from)
		holes += version_holes(target->store, &file->base);
	if (holes > *room)
		return keeps_content(target, file);
	*room -= holes;
	return true;
}

/* Whether the file belongs in the commit: it is tracked, or new in the project or an index. */
static bool is_wanted(const struct target *target, const struct index_file *index_file,
		      const struct commit_file *file, const char *empty_id)
{
	const struct index_change *entry = index_find(target->entries, file->to ?: file->from);

	if (file->to && tree_builder_in_submodule(target->builder, file->to))
		return false;
	if (entry && entry->kind == ENTRY_UNTRACKED && !file->old_path)
		return false;
	if (!file->from)
		return target->in_project || (entry && entry->new.mode) ||
		       index_tree_entry(index_file, file->to).mode;
	struct tree_entry staged = index_tree_entry(index_file, file->from);

	/* The empty placeholder of "git add -N" does not make a file tracked. */
	return staged.mode &&
	       (tree_builder_get(target->builder, file->from).mode || strcmp(staged.id, empty_id));
}

/* Whether skip-worktree or assume-unchanged keeps the sandbox's git from seeing the change. */
static bool is_hidden_by_flag(const struct target *target, const struct index_file *index_file,
			      const struct commit_file *file)
{
	const char *path = file->to ?: file->from;
	const struct index_change *entry = index_find(target->entries, path);
	struct index_entry real = index_at(index_file, path);

	/* With this setting, git marks every file assume-unchanged. */
	if (gitconfig_is_true(target->wt->config, "core.ignorestat") || file->old_path)
		return false;
	if (!entry)
		return real.skipped || real.assumed;
	return (entry->skipped || entry->assumed) && tree_entry_equal(&entry->old, &entry->new);
}

int squash_select(struct target *target, struct ws_error *err)
{
	const struct worktree *wt = target->wt;
	g_autoptr(GPtrArray) paths = file_paths(target);
	g_autoptr(GPtrArray) offered = g_ptr_array_copy(target->files, NULL, NULL);
	g_autofree char *empty_id = object_id("blob", NULL, wt->digits);
	g_autoptr(GPtrArray) sparse = g_ptr_array_new(), hidden = g_ptr_array_new();
	scoped(index_file) index_file = NULL;
	int64_t room = HOLES_MAX;

	target->builder = tree_builder_new(wt->repo, target->record->start, wt->digits);
	if (!paths->len)
		return 0;
	int rc = tree_builder_load(target->builder, paths, err);

	if (rc < 0 || (rc = index_read(&index_file, wt->repo, NULL, paths, err)) < 0)
		return rc;
	g_ptr_array_set_size(target->files, 0);
	for (guint i = 0; i < offered->len; i++) {
		struct commit_file *file = offered->pdata[i];

		if (!is_wanted(target, index_file, file, empty_id))
			continue;
		if (is_hidden_by_flag(target, index_file, file))
			g_ptr_array_add(hidden, (char *)file->path);
		else if (holes_fit(target, file, &room))
			g_ptr_array_add(target->files, file);
		else
			g_ptr_array_add(sparse, (char *)file->path);
	}
	warn_of_paths(target, "The commit leaves out", hidden,
		      ": the index has skip-worktree or assume-unchanged there");
	warn_of_paths(target, "The commit leaves out", sparse,
		      ": git would have to read more than 1 GiB of holes. If you want that, use "
		      "'git add'");
	return 0;
}

/* Whether the base is byte for byte what is committed. A base that is lost is assumed to be. */
static bool base_is_committed(const struct target *target, const struct commit_file *file)
{
	const struct version *base = &file->base;
	g_autoptr(GBytes) content = NULL;
	int rc = version_read(target->store, base, &content);

	if (rc == -EFBIG) {
		scoped_fd fd = version_open(target->store, base);

		return fd < 0;
	}
	g_autofree char *id = rc < 0 ? NULL : object_id("blob", content, target->wt->digits);

	return !id || !strcmp(id, committed_entry(target, file).id);
}

/* Stores blobs in the repository, and puts their entries into tree_entries. */
static int hash_blobs(const struct target *target, GArray *blobs, GHashTable *tree_entries,
		      struct ws_error *err)
{
	int rc = target_make_blobs(target, blobs, false, err);

	for (guint i = 0; rc >= 0 && i < blobs->len; i++)
		tree_entries_put(tree_entries, g_array_index(blobs, struct blob, i).path,
				 g_array_index(blobs, struct blob, i).tree_entry);
	return rc;
}

static bool has_crlf(GBytes *content)
{
	size_t size = 0;
	const char *data = content ? g_bytes_get_data(content, &size) : NULL;

	return size && memmem(data, size, "\r\n", 2);
}

/*
 * Git keeps a file's CRLFs only if its index entry has some. If the sandbox has staged a version
 * without any, this clears blob->committed, so that they are converted here too.
 */
static int detect_crlf_removal(const struct target *target, GArray *blobs, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), asked = g_ptr_array_new(), staged = NULL;

	for (guint i = 0; i < blobs->len; i++) {
		struct blob *blob = &g_array_index(blobs, struct blob, i);
		const struct index_change *entry = index_find(target->entries, blob->path);
		g_autoptr(GBytes) content = NULL;

		if (!entry || !blob->committed.mode || !S_ISREG(entry->new.mode) ||
		    version_read(target->store, blob->version, &content) < 0 || !has_crlf(content))
			continue;
		g_ptr_array_add(ids, (char *)entry->new.id);
		g_ptr_array_add(asked, blob);
	}
	int rc = ids->len ? objects_read_present(target->pin->safe_repo, ids, &staged, err) : 0;

	for (guint i = 0; staged && rc >= 0 && i < asked->len; i++)
		if (staged->pdata[i] && !has_crlf(staged->pdata[i]))
			((struct blob *)asked->pdata[i])->committed = (struct tree_entry){ 0 };
	return rc;
}

/* Hashes the sandbox's versions into target->taken, and uncommitted bases into bases. */
static int hash_sides(struct target *target, GHashTable *bases, struct ws_error *err)
{
	g_autoptr(GArray) old = g_array_new(false, false, sizeof(struct blob));
	g_autoptr(GArray) new = g_array_new(false, false, sizeof(struct blob));

	for (guint i = 0; i < target->files->len; i++) {
		const struct commit_file *file = target->files->pdata[i];
		struct tree_entry committed = committed_entry(target, file);

		if (!file->to) {
			blobs_add(new, file->from, &no_version, committed);
		} else if (!keeps_content(target, file)) {
			blobs_add(new, file->to, &file->taken, committed);
			if (file->from && !base_is_committed(target, file))
				blobs_add(old, file->from, &file->base, committed);
		}
	}
	for (guint i = 0; i < target->selected->len; i++) {
		const struct index_change *entry = target->selected->pdata[i];

		if (entry->kind == ENTRY_RENORMALISED)
			blobs_add(new, entry->path, &entry->file, (struct tree_entry){ 0 });
	}
	return detect_crlf_removal(target, new, err) ?: hash_blobs(target, old, bases, err) ?: hash_blobs(target, new, target->taken, err);
}

/* The mode to commit. The committed one may differ from the file's, and stays unless changed. */
static uint32_t next_mode(const struct target *target, const struct commit_file *file)
{
	GHashTable *config = target->wt->config;
	struct tree_entry committed = committed_entry(target, file);
	uint32_t before = blob_mode(&file->base), after = blob_mode(&file->taken);

	/* With core.fileMode off, the executable bit on disk means nothing. */
	if (S_ISREG(after) && gitconfig_is_false(config, "core.filemode"))
		return S_ISREG(committed.mode) ? committed.mode : MODE_FILE;
	return file->from && committed.mode && before == after ? committed.mode : after;
}

/* Adds the file's change to deltas, and the committed entry that it is merged into to results. */
static void add_delta(struct target *target, const struct commit_file *file, GHashTable *bases,
		      GPtrArray *deltas)
{
	struct tree_entry committed = committed_entry(target, file), base = committed;
	const struct tree_entry *taken = g_hash_table_lookup(target->taken, file->to);

	if (taken && !taken->mode) {
		commits_warn(target->commits, "Git refuses the name '%s', so it is not committed.",
			     file->path);
		return;
	}
	if (file->from && g_hash_table_contains(bases, file->from))
		base = tree_entry_make(committed.mode ?: MODE_FILE,
				       tree_entries_get(bases, file->from).id);
	if (file->from && strcmp(file->from, file->to))
		g_hash_table_insert(target->renames, (char *)file->to, (char *)file->from);
	tree_entries_put(target->results, file->to, committed);
	deltas_add(deltas, file->to, base,
		   tree_entry_make(next_mode(target, file), taken ? taken->id : committed.id));
}

/* The committed file after its smudge filter, or NULL if that does not change it. */
static GBytes *read_smudged(const struct target *target, const struct commit_file *file)
{
	struct tree_entry committed = committed_entry(target, file);
	g_autofree char *path = g_strconcat("--path=", file->from, NULL);
	const struct git_call call = { .args = GIT_ARGS("cat-file", "--filters", path,
							committed.id) };
	g_autoptr(GBytes) content = NULL;

	if (!file->from || !S_ISREG(committed.mode) || file->base.size > MERGE_SIZE_MAX ||
	    git_run(target->wt->repo, &call, &content, NULL) < 0)
		return NULL;
	g_autofree char *id = object_id("blob", content, target->wt->digits);

	return strcmp(id, committed.id) ? g_steal_pointer(&content) : NULL;
}

/* Merges the smudged contents, since encrypted blobs never merge. Returns 1 if that was clean. */
static int merge_smudged(struct target *target, const struct commit_file *file,
			 struct ws_error *err)
{
	g_autoptr(GBytes) mine = S_ISREG(file->taken.mode) ? read_smudged(target, file) : NULL;
	g_autoptr(GBytes) base = NULL, taken = NULL, merged = NULL;
	g_autoptr(GArray) blobs = g_array_new(false, false, sizeof(struct blob));

	if (!mine || version_read(target->store, &file->base, &base) < 0 ||
	    version_read(target->store, &file->taken, &taken) < 0 ||
	    merge_text(base, mine, taken, FAVOR_NONE, &merged) != MERGE_CLEAN)
		return 0;
	g_autofree char *path = path_join(target->wt->dir, "merged");
	struct tree_entry committed = committed_entry(target, file);
	const struct version version = { .mode = next_mode(target, file), .origin = path };
	int rc = write_file(path, g_bytes_get_data(merged, NULL), g_bytes_get_size(merged));

	if (rc < 0)
		return ws_fail(err, rc, "cannot write '%s'", path);
	blobs_add(blobs, file->to, &version, committed);
	rc = hash_blobs(target, blobs, target->results, err);
	unlink(path);
	return rc < 0 ? rc : 1;
}

/* Merges conflicts again, smudged and then with --conflict. The rest go to target->conflicts. */
static int retry_conflicts(struct target *target, const GPtrArray *deltas,
			   const GPtrArray *conflicts, struct ws_error *err)
{
	g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) rest = g_ptr_array_new(), left = g_ptr_array_new();
	bool may_be_filtered = true;
	int rc = 0;

	for (guint i = 0; i < conflicts->len; i++)
		g_hash_table_add(open, conflicts->pdata[i]);
	/* Each attempt starts a process, so stop at the first that fails. */
	for (guint i = 0; may_be_filtered && i < target->files->len; i++) {
		const struct commit_file *file = target->files->pdata[i];

		if (!file->to || !g_hash_table_contains(open, file->to))
			continue;
		rc = merge_smudged(target, file, err);
		may_be_filtered = rc > 0 && g_hash_table_remove(open, file->to);
	}
	for (guint i = 0; i < deltas->len; i++)
		if (g_hash_table_contains(open, ((struct delta *)deltas->pdata[i])->path))
			g_ptr_array_add(rest, deltas->pdata[i]);
	if (rc >= 0)
		rc = cherry_pick(target->wt, rest, target->results, target->options->favor, left,
				 err);
	for (guint i = 0; i < left->len; i++)
		g_ptr_array_add(target->conflicts, g_strdup(left->pdata[i]));
	return rc;
}

int squash_merge(struct target *target, struct ws_error *err)
{
	g_autoptr(GPtrArray) deltas = deltas_new(), conflicts = g_ptr_array_new();
	g_autoptr(GHashTable) bases = tree_entries_new();
	int rc = hash_sides(target, bases, err);

	if (rc < 0)
		return rc;
	for (guint i = 0; i < target->files->len; i++) {
		struct commit_file *file = target->files->pdata[i];

		(file->original ?: file)->committed = true;
		if (file->from && !g_hash_table_contains(target->results, file->from))
			tree_entries_put(target->results, file->from, (struct tree_entry){ 0 });
		if (file->to)
			add_delta(target, file, bases, deltas);
	}
	rc = cherry_pick(target->wt, deltas, target->results, FAVOR_NONE, conflicts, err);
	return rc < 0 || !conflicts->len ? rc : retry_conflicts(target, deltas, conflicts, err);
}
