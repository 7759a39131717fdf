#include "commit/internal.h"

#include "base/io.h"
#include "base/path.h"
#include "changes/blobs.h"
#include "git/config.h"
#include "git/index.h"

/* The taken files as one change to a commit: merge3(base, committed, taken) for each. */

static struct store *store_of(const struct target *target)
{
	return target->request->changes->diff->store;
}

static GPtrArray *share_paths(const struct target *target)
{
	GPtrArray *paths = g_ptr_array_new();

	for (guint i = 0; i < target->shares->len; i++) {
		const struct share *share = &g_array_index(target->shares, struct share, i);

		if (share->from)
			g_ptr_array_add(paths, (char *)share->from);
		if (share->to && g_strcmp0(share->to, share->from))
			g_ptr_array_add(paths, (char *)share->to);
	}
	return paths;
}

static struct tree_entry committed_entry(const struct target *target, const struct share *share)
{
	return tree_builder_get(target->builder, share->from ?: share->to);
}

/* A rename or a change of mode, for which nothing needs hashing. */
static bool keeps_content(const struct target *target, const struct share *share)
{
	const struct commit_file *file = share->file;

	return share->from && committed_entry(target, share).mode &&
	       version_same_data(store_of(target), &file->base, &file->taken) == 1;
}

/* Takes the holes that git would read for a share out of *room, if they fit. */
static bool holes_fit(const struct target *target, const struct share *share, int64_t *room)
{
	const struct commit_file *file = share->file;

	if (!share->to)
		return true;

	int64_t holes = version_holes(store_of(target), &file->taken);

	if (share->from)
		holes += version_holes(store_of(target), &file->base);
	if (holes > *room)
		return keeps_content(target, share);
	*room -= holes;
	return true;
}

static bool is_wanted(const struct target *target, const struct index_file *index_file,
		      const struct share *share, const char *empty_id)
{
	const struct index_change *entry = index_find(target->entries, share->to ?: share->from);

	if (share->to && tree_builder_in_submodule(target->builder, share->to))
		return false;
	if (entry && entry->kind == ENTRY_UNTRACKED && !share->file->old_path)
		return false;
	if (!share->from)
		return target->in_project || (entry && entry->new.mode) ||
		       index_tree_entry(index_file, share->to).mode;
	struct tree_entry staged = index_tree_entry(index_file, share->from);

	/* "git add -N" stages an empty file in the place of one that is still untracked. */
	return staged.mode &&
	       (tree_builder_get(target->builder, share->from).mode || strcmp(staged.id, empty_id));
}

/* Whether skip-worktree or assume-unchanged keeps the sandbox's git from seeing the change. */
static bool is_overlooked(const struct target *target, const struct index_file *index_file,
			  const struct share *share)
{
	const char *path = share->to ?: share->from;
	const struct index_change *entry = index_find(target->entries, path);
	struct index_entry real = index_at(index_file, path);

	/* With this setting, git marks every file. */
	if (gitconfig_is_true(target->site->config, "core.ignorestat") || share->file->old_path)
		return false;
	if (!entry)
		return real.skipped || real.assumed;
	return (entry->skipped || entry->assumed) && tree_entry_equal(&entry->old, &entry->new);
}

static void warn_left_out(const struct target *target, const GPtrArray *paths, const char *why)
{
	g_autofree char *which = paths->len ? describe_paths(paths) : NULL;

	if (which)
		commits_warn(target->commits, "The commit leaves out %s: %s.", which, why);
}

int squash_choose(struct target *target, struct ws_error *err)
{
	const struct site *site = target->site;
	g_autoptr(GPtrArray) paths = share_paths(target);
	g_autoptr(GArray) offered = g_array_copy(target->shares);
	g_autofree char *empty_id = object_id("blob", NULL, site->digits);
	g_autoptr(GPtrArray) sparse = g_ptr_array_new(), overlooked = g_ptr_array_new();
	scoped(index_file) index_file = NULL;
	int64_t room = HOLES_MAX;

	target->builder = tree_builder_new(site->repo, target->start, site->digits);
	if (!paths->len)
		return 0;
	int rc = tree_builder_load(target->builder, paths, err);

	if (rc < 0 || (rc = index_read(&index_file, site->repo, NULL, paths, err)) < 0)
		return rc;
	g_array_set_size(target->shares, 0);
	for (guint i = 0; i < offered->len; i++) {
		const struct share *share = &g_array_index(offered, struct share, i);

		if (!is_wanted(target, index_file, share, empty_id))
			continue;
		if (is_overlooked(target, index_file, share))
			g_ptr_array_add(overlooked, (char *)share->file->path);
		else if (holes_fit(target, share, &room))
			g_array_append_vals(target->shares, share, 1);
		else
			g_ptr_array_add(sparse, (char *)share->file->path);
	}
	warn_left_out(target, overlooked, "the index has skip-worktree or assume-unchanged there");
	warn_left_out(
		target, sparse,
		"git would have to read more than 1 GiB of holes. If you want that, use 'git add'");
	return 0;
}

/* Whether the base is plainly what is committed, or is lost and must be taken for that. */
static bool base_is_committed(const struct target *target, const struct share *share)
{
	const struct version *base = &share->file->base;
	g_autoptr(GBytes) content = NULL;
	int rc = version_read(store_of(target), base, &content);

	if (rc == -EFBIG) {
		scoped_fd fd = version_open(store_of(target), base);

		return fd < 0;
	}
	g_autofree char *id = rc < 0 ? NULL : object_id("blob", content, target->site->digits);

	return !id || !strcmp(id, committed_entry(target, share).id);
}

static int hash_blobs(const struct target *target, GArray *blobs, GHashTable *tree_entries,
		      struct ws_error *err)
{
	const struct site *site = target->site;
	const struct blob_maker maker = { site->repo,   store_of(target), site->config,
					  site->digits, site->dir,        .ids_only = false };
	int rc = blobs_make(&maker, blobs, err);

	for (guint i = 0; rc >= 0 && i < blobs->len; i++)
		tree_entries_put(tree_entries, g_array_index(blobs, struct blob, i).path,
				 g_array_index(blobs, struct blob, i).tree_entry);
	return rc;
}

static void add_blob(GArray *blobs, const char *path, const struct version *version,
		     struct tree_entry like)
{
	struct blob blob = { .path = path, .version = version, .like = like };

	g_array_append_val(blobs, blob);
}

static bool has_crlf(GBytes *content)
{
	size_t size = 0;
	const char *data = content ? g_bytes_get_data(content, &size) : NULL;

	return size && memmem(data, size, "\r\n", 2);
}

/* Git leaves a file's CRLFs alone only if its entry has some, and the sandbox may have dropped
 * them. */
static int follow_line_endings(const struct target *target, GArray *blobs, struct ws_error *err)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new(), asked = g_ptr_array_new(), staged = NULL;

	for (guint i = 0; i < blobs->len; i++) {
		struct blob *blob = &g_array_index(blobs, struct blob, i);
		const struct index_change *entry = index_find(target->entries, blob->path);
		g_autoptr(GBytes) content = NULL;

		if (!entry || !blob->like.mode || !S_ISREG(entry->new.mode) ||
		    version_read(store_of(target), blob->version, &content) < 0 ||
		    !has_crlf(content))
			continue;
		g_ptr_array_add(ids, (char *)entry->new.id);
		g_ptr_array_add(asked, blob);
	}
	int rc = ids->len ? objects_read_present(target->pin->shadow, ids, &staged, err) : 0;

	for (guint i = 0; staged && rc >= 0 && i < asked->len; i++)
		if (staged->pdata[i] && !has_crlf(staged->pdata[i]))
			((struct blob *)asked->pdata[i])->like = (struct tree_entry){ 0 };
	return rc;
}

/* Fills in target->taken, and bases where a base is not what is committed. */
static int hash_sides(struct target *target, GHashTable *bases, struct ws_error *err)
{
	static const struct version absent;
	g_autoptr(GArray) old = g_array_new(false, false, sizeof(struct blob));
	g_autoptr(GArray) new = g_array_new(false, false, sizeof(struct blob));

	for (guint i = 0; i < target->shares->len; i++) {
		const struct share *share = &g_array_index(target->shares, struct share, i);
		struct tree_entry committed = committed_entry(target, share);

		if (!share->to) {
			add_blob(new, share->from, &absent, committed);
		} else if (!keeps_content(target, share)) {
			add_blob(new, share->to, &share->file->taken, committed);
			if (share->from && !base_is_committed(target, share))
				add_blob(old, share->from, &share->file->base, committed);
		}
	}
	for (guint i = 0; i < target->chosen->len; i++) {
		const struct index_change *entry = target->chosen->pdata[i];

		if (entry->kind == ENTRY_RENORMALISED)
			add_blob(new, entry->path, &entry->file, (struct tree_entry){ 0 });
	}
	return follow_line_endings(target, new, err) ?: hash_blobs(target, old, bases, err) ?: hash_blobs(target, new, target->taken, err);
}

/* The mode is the sandbox's only if it changed it: the committed one may differ from the file's. */
static uint32_t next_mode(const struct target *target, const struct share *share)
{
	GHashTable *config = target->site->config;
	struct tree_entry committed = committed_entry(target, share);
	uint32_t before = blob_mode(&share->file->base), after = blob_mode(&share->file->taken);

	/* Where every file is executable, git is told to pay that no heed. */
	if (S_ISREG(after) && gitconfig_is_false(config, "core.filemode"))
		return S_ISREG(committed.mode) ? committed.mode : MODE_FILE;
	return share->from && committed.mode && before == after ? committed.mode : after;
}

static void add_delta(struct target *target, const struct share *share, GHashTable *bases,
		      GPtrArray *deltas)
{
	struct tree_entry committed = committed_entry(target, share), base = committed;
	const struct tree_entry *taken = g_hash_table_lookup(target->taken, share->to);

	if (taken && !taken->mode) {
		commits_warn(target->commits, "Git refuses the name '%s', so it is not committed.",
			     share->file->path);
		return;
	}
	if (share->from && g_hash_table_contains(bases, share->from))
		base = tree_entry_make(committed.mode ?: MODE_FILE,
				       tree_entries_get(bases, share->from).id);
	if (share->from && strcmp(share->from, share->to))
		g_hash_table_insert(target->renames, (char *)share->to, (char *)share->from);
	tree_entries_put(target->results, share->to, committed);
	deltas_add(deltas, share->to, base,
		   tree_entry_make(next_mode(target, share), taken ? taken->id : committed.id));
}

/* The committed file as its smudge filter gives it, or NULL if that is no other. */
static GBytes *read_smudged(const struct target *target, const struct share *share)
{
	struct tree_entry committed = committed_entry(target, share);
	g_autofree char *path = g_strconcat("--path=", share->from, NULL);
	const struct git_call call = { .args = GIT_ARGS("cat-file", "--filters", path,
							committed.id) };
	g_autoptr(GBytes) content = NULL;

	if (!share->from || !S_ISREG(committed.mode) || share->file->base.size > MERGE_SIZE_MAX ||
	    git_run(target->site->repo, &call, &content, NULL) < 0)
		return NULL;
	g_autofree char *id = object_id("blob", content, target->site->digits);

	return strcmp(id, committed.id) ? g_steal_pointer(&content) : NULL;
}

/* Encrypted blobs never merge, but the text that they stand for may. Returns 1 if it did. */
static int merge_smudged(struct target *target, const struct share *share, struct ws_error *err)
{
	const struct commit_file *file = share->file;
	g_autoptr(GBytes) mine = S_ISREG(file->taken.mode) ? read_smudged(target, share) : NULL;
	g_autoptr(GBytes) base = NULL, taken = NULL, merged = NULL;
	g_autoptr(GArray) blobs = g_array_new(false, false, sizeof(struct blob));

	if (!mine || version_read(store_of(target), &file->base, &base) < 0 ||
	    version_read(store_of(target), &file->taken, &taken) < 0 ||
	    merge_text(base, mine, taken, FAVOR_NONE, &merged) != MERGE_CLEAN)
		return 0;
	g_autofree char *path = path_join(target->site->dir, "merged");
	struct tree_entry committed = committed_entry(target, share);
	const struct version version = { .mode = next_mode(target, share), .origin = path };
	int rc = write_file(path, g_bytes_get_data(merged, NULL), g_bytes_get_size(merged));

	if (rc < 0)
		return ws_fail(err, rc, "cannot write '%s'", path);
	add_blob(blobs, share->to, &version, committed);
	rc = hash_blobs(target, blobs, target->results, err);
	unlink(path);
	return rc < 0 ? rc : 1;
}

/* Gives the deltas that have clashed two more chances: without filters, and with the favor. */
static int merge_again(struct target *target, const GPtrArray *deltas, const GPtrArray *conflicts,
		       struct ws_error *err)
{
	g_autoptr(GHashTable) open = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) rest = g_ptr_array_new(), left = g_ptr_array_new();
	bool may_be_filtered = true;
	int rc = 0;

	for (guint i = 0; i < conflicts->len; i++)
		g_hash_table_add(open, conflicts->pdata[i]);
	/* Each try starts a process, so they end with the first that fails. */
	for (guint i = 0; may_be_filtered && i < target->shares->len; i++) {
		const struct share *share = &g_array_index(target->shares, struct share, i);

		if (!share->to || !g_hash_table_contains(open, share->to))
			continue;
		rc = merge_smudged(target, share, err);
		may_be_filtered = rc > 0 && g_hash_table_remove(open, share->to);
	}
	for (guint i = 0; i < deltas->len; i++)
		if (g_hash_table_contains(open, ((struct delta *)deltas->pdata[i])->path))
			g_ptr_array_add(rest, deltas->pdata[i]);
	if (rc >= 0)
		rc = cherry_pick(target->site, rest, target->results,
				 target->request->options.favor, left, err);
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
	for (guint i = 0; i < target->shares->len; i++) {
		const struct share *share = &g_array_index(target->shares, struct share, i);

		share->file->committed = true;
		if (share->from && !g_hash_table_contains(target->results, share->from))
			tree_entries_put(target->results, share->from, (struct tree_entry){ 0 });
		if (share->to)
			add_delta(target, share, bases, deltas);
	}
	rc = cherry_pick(target->site, deltas, target->results, FAVOR_NONE, conflicts, err);
	return rc < 0 || !conflicts->len ? rc : merge_again(target, deltas, conflicts, err);
}
