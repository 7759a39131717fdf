#include "base/path.h"
#include "changes/database.h"
#include "changes/hunks.h"
#include "changes/internal.h"
#include "git/revisions.h"

/*
 * Sets FLAG_DESTROYS. A deletion destroys a file that is not committed as it is. An edit destroys
 * the lines that it removes, if git's copy lacks them too; so adding to ~/.bashrc destroys nothing.
 */

/* Committed blobs are fetched for about this many bytes of files at a time. */
#define BATCH_SIZE ((int64_t)32 * 1024 * 1024)

/* The changes in one repository that remove content, which its HEAD may still have. */
struct repo_changes {
	struct git_repo *repo;
	GPtrArray *changes;
	GHashTable *tree_entries; /* of its HEAD */
};

static const char *source_of(const struct change *change)
{
	return change->old_path ?: change->path;
}

/* Calls visit with each line that is not blank, less the space around it. */
static void each_line(GBytes *text, GHashTable *set, void (*visit)(GHashTable *, GBytes *))
{
	size_t size = 0;
	const char *data = text ? g_bytes_get_data(text, &size) : NULL;

	for (size_t at = 0; at < size;) {
		const char *newline = memchr(data + at, '\n', size - at);
		size_t start = at, end = newline ? (size_t)(newline - data) : size;

		at = end + 1;
		while (start < end && g_ascii_isspace(data[start]))
			start++;
		while (start < end && g_ascii_isspace(data[end - 1]))
			end--;
		g_autoptr(GBytes) line = g_bytes_new_static(data + start, end - start);
		if (start < end)
			visit(set, line);
	}
}

static void add_line(GHashTable *set, GBytes *line)
{
	g_hash_table_add(set, g_bytes_ref(line));
}

static void remove_line(GHashTable *set, GBytes *line)
{
	g_hash_table_remove(set, line);
}

static bool has_prefix(GBytes *text, GBytes *prefix)
{
	size_t size = g_bytes_get_size(prefix);

	return !size ||
	       (text && g_bytes_get_size(text) >= size &&
		!memcmp(g_bytes_get_data(text, NULL), g_bytes_get_data(prefix, NULL), size));
}

/* Whether a line of old is in neither new nor committed. If real is given, only its lines count. */
static bool loses_line(GBytes *old, GBytes *new, GBytes *committed, GBytes *real)
{
	g_autoptr(GHashTable) lost = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							   (GDestroyNotify)g_bytes_unref, NULL);

	each_line(old, lost, add_line);
	each_line(new, lost, remove_line);
	each_line(committed, lost, remove_line);

	guint count = g_hash_table_size(lost);
	each_line(real, lost, remove_line);
	return real ? g_hash_table_size(lost) < count : count > 0;
}

/* NULL if the version has no content, or cannot be read. */
static GBytes *read_version(const struct changes *changes, const struct version *version)
{
	GBytes *bytes = NULL;

	if (version_has_content(version))
		version_read(changes->diff->store, version, &bytes);
	return bytes;
}

static GBytes *read_real(const struct changes *changes, const char *path)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(128);
	struct version real;

	return version_of_real(&real, path, strings) == 0 ? read_version(changes, &real) : NULL;
}

/* The version that the change's old file becomes: at its new path, if it was moved. */
static const struct version *successor_of(const struct change *change)
{
	return change->moved_to ? change->moved_to->new : change->new;
}

/* Whether applying the change loses content. committed is what git has at the path, or NULL. */
static bool destroys(const struct changes *changes, const struct change *change, GBytes *committed)
{
	if (!committed && !successor_of(change)->mode && !change->behind)
		return true;

	g_autoptr(GBytes) old = read_version(changes, change->old);
	g_autoptr(GBytes) new = read_version(changes, successor_of(change));
	if (!old)
		return !change->behind;
	if ((has_prefix(new, old) && !change->is_database) ||
	    (committed && g_bytes_equal(old, committed)))
		return false;
	if (lines_are_binary(old) || lines_count(old) > LINES_MAX)
		return !change->behind;

	g_autoptr(GBytes) real = change->behind ? read_real(changes, source_of(change)) : NULL;
	return (real || !change->behind) && loses_line(old, new, committed, real);
}

/* Whether only a program's state changes. That happens in every run, so a flag would be noise. */
static bool is_unflagged_settings_file(const struct changes *changes, const struct change *change)
{
	return change->new->mode && !(change->flags & FLAG_AUTORUN) &&
	       policy_flags_only_settings(changes->diff->policy, change->path);
}

static void flag_if_destroys(const struct changes *changes, struct change *change,
			     GBytes *committed)
{
	if (!is_unflagged_settings_file(changes, change) && destroys(changes, change, committed))
		change->flags |= FLAG_DESTROYS;
}

static const char *name_in(const struct repo_changes *in_repo, const struct change *change)
{
	return path_below(source_of(change), in_repo->repo->top);
}

static const char *committed_id(const struct repo_changes *in_repo, const struct change *change)
{
	const struct tree_entry *tree_entry =
		g_hash_table_lookup(in_repo->tree_entries, name_in(in_repo, change));

	return tree_entry ? tree_entry->id : NULL;
}

/* Checks each change in edited against its committed blob, reading those in batches. */
static void check_against_committed(const struct changes *changes,
				    const struct repo_changes *in_repo, GPtrArray *edited)
{
	for (guint first = 0, end = 0; first < edited->len; first = end) {
		g_autoptr(GPtrArray) ids = g_ptr_array_new();
		g_autoptr(GPtrArray) blobs = NULL;

		for (int64_t size = 0; end < edited->len && size < BATCH_SIZE; end++) {
			const struct change *change = edited->pdata[end];

			g_ptr_array_add(ids, (char *)committed_id(in_repo, change));
			size += change->old->size;
		}
		bool is_read = objects_read_present(in_repo->repo, ids, &blobs, NULL) == 0;
		for (guint i = first; i < end; i++)
			flag_if_destroys(changes, edited->pdata[i],
					 is_read ? blobs->pdata[i - first] : NULL);
	}
}

/* The names of the repository's files whose base is both the real file and what is committed. */
static GHashTable *find_clean(const struct repo_changes *in_repo)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	int64_t size = 0;

	for (guint i = 0; i < in_repo->changes->len; i++) {
		const struct change *change = in_repo->changes->pdata[i];

		if (!change->behind && S_ISREG(change->old->mode) &&
		    committed_id(in_repo, change)) {
			g_ptr_array_add(names, (char *)name_in(in_repo, change));
			size += change->old->size;
		}
	}
	return committed_find_clean(in_repo->repo, in_repo->tree_entries, names, size);
}

/* Checks the changes of one repository. A file that is clean in git cannot be destroyed. */
static void check_repository(const struct changes *changes, struct repo_changes *in_repo)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	g_autoptr(GPtrArray) edited = g_ptr_array_new();

	for (guint i = 0; i < in_repo->changes->len; i++)
		g_ptr_array_add(names, (char *)name_in(in_repo, in_repo->changes->pdata[i]));
	in_repo->tree_entries = committed_entries(in_repo->repo, names);
	g_autoptr(GHashTable) clean = find_clean(in_repo);

	for (guint i = 0; i < in_repo->changes->len; i++) {
		struct change *change = in_repo->changes->pdata[i];

		if (g_hash_table_contains(clean, names->pdata[i]))
			continue;
		if (committed_id(in_repo, change) && change->old->size <= MERGE_SIZE_MAX)
			g_ptr_array_add(edited, change);
		else
			flag_if_destroys(changes, change, NULL);
	}
	check_against_committed(changes, in_repo, edited);
}

/*
 * Whether a plain apply writes the moved file of entry at its new path, as far as flags and the
 * project's boundary decide.
 */
static bool plain_apply_writes(const struct changes *changes, const struct diff_entry *entry)
{
	const struct change *target = changes_find(changes, entry->path, true);
	const char *project = changes->ws->project;

	if (!target || target->old_path)
		return target != NULL;
	return !(target->flags & (FLAGS_DISPOSABLE | FLAGS_GUARDED)) &&
	       (path_within(entry->path, project) || !path_within(entry->came_from, project));
}

/* Maps the old path of each moved file that gets written to its version at the new path. */
static GHashTable *find_survivors(const struct changes *changes, GHashTable *written)
{
	GHashTable *survivors = g_hash_table_new(g_str_hash, g_str_equal);
	const GPtrArray *entries = changes->diff->entries;

	for (guint i = 0; i < entries->len; i++) {
		struct diff_entry *entry = entries->pdata[i];

		if (entry->came_from && (written ? g_hash_table_contains(written, entry->path)
						 : plain_apply_writes(changes, entry)))
			g_hash_table_insert(survivors, (char *)entry->came_from, &entry->new);
	}
	return survivors;
}

/* Whether the change replaces or deletes content that does not survive under another name. */
static bool removes_content(const struct changes *changes, const struct change *change,
			    GHashTable *survivors)
{
	if (!S_ISREG(change->old->mode) && !S_ISLNK(change->old->mode))
		return false;

	const struct version *survivor = g_hash_table_lookup(survivors, source_of(change));
	if (survivor && version_same_data(changes->diff->store, change->old, survivor) == 1)
		return false;
	/* What is modified with the same mode is known to differ. */
	return (change->kind == CHANGE_MODIFIED && change->old->mode == change->new->mode) ||
	       version_same_data(changes->diff->store, change->old, successor_of(change)) != 1;
}

/* Whether the base is a database with rows in its log, which git's copy would lack. */
static bool removes_logged_rows(const struct changes *changes, const struct change *change)
{
	if (!change->is_database || change->behind)
		return false;

	const struct database base =
		database_in_base(changes->diff, source_of(change), change->old);
	return database_has_log(changes->diff->store, &base);
}

static void repo_changes_free(void *pointer)
{
	struct repo_changes *in_repo = pointer;

	git_repo_free(in_repo->repo);
	g_clear_pointer(&in_repo->tree_entries, g_hash_table_unref);
	g_ptr_array_unref(in_repo->changes);
	g_free(in_repo);
}

/* Finds or adds the entry of dir's repository in repos. NULL outside any repository. */
static struct repo_changes *repo_changes_for(GHashTable *repos, const char *dir)
{
	scoped(git_repo) repo = git_repo_find(dir);
	struct repo_changes *in_repo = repo ? g_hash_table_lookup(repos, repo->top) : NULL;

	if (repo && !in_repo) {
		in_repo = g_new(struct repo_changes, 1);
		*in_repo = (struct repo_changes){ g_steal_pointer(&repo), g_ptr_array_new(), NULL };
		g_hash_table_insert(repos, in_repo->repo->top, in_repo);
	}
	return in_repo;
}

void changes_flag_destroys(const struct changes *changes, GPtrArray *some, GHashTable *written)
{
	g_autoptr(GHashTable) survivors = find_survivors(changes, written);
	g_autoptr(GHashTable) repos =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, repo_changes_free);
	g_autofree char *last_dir = NULL;
	struct repo_changes *in_repo = NULL;

	for (guint i = 0; i < some->len; i++) {
		struct change *change = some->pdata[i];

		if (!removes_content(changes, change, survivors))
			continue;
		if (removes_logged_rows(changes, change))
			change->flags |= FLAG_DESTROYS;
		g_autofree char *dir = path_parent(source_of(change));
		if (g_strcmp0(dir, last_dir) != 0) {
			in_repo = repo_changes_for(repos, dir);
			g_free(last_dir);
			last_dir = g_steal_pointer(&dir);
		}
		if (in_repo)
			g_ptr_array_add(in_repo->changes, change);
		else
			flag_if_destroys(changes, change, NULL);
	}

	g_autoptr(GList) all = g_hash_table_get_values(repos);
	for (GList *at = all; at; at = at->next)
		check_repository(changes, at->data);
}
