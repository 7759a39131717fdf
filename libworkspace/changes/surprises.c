#include "changes/surprises.h"

#include "base/path.h"
#include "gitstate/safe_repo.h"

#define MANY_DELETIONS 5

/* Files past this many bytes in all are not looked for in git, and so count as lost. */
#define HASHED_BYTES_MAX ((int64_t)64 * 1024 * 1024)

struct surprise_search {
	const struct changes *changes;
	const char *command;
	GHashTable *moved;  /* the paths that files have left for another name */
	GHashTable *lost;   /* the set of the struct change that lose content */
	GPtrArray *gitdirs; /* the repositories that the sandbox has written to */
	int64_t hashed;
};

static bool is_expected(GHashTable *expected, const char *path)
{
	g_autofree char *above = g_strdup(path);

	for (char *end = strchr(above, '\0'); end; end = strrchr(above, '/')) {
		*end = '\0';
		if (g_hash_table_contains(expected, above))
			return true;
	}
	return false;
}

static bool is_worth_a_look(const struct changes *changes, const struct change *change,
			    GHashTable *expected)
{
	return !change->implied && !change_is_disposable(change) &&
	       !policy_is_kept(changes->diff->policy, change->path) &&
	       !is_expected(expected, change->path);
}

static bool is_moved(const struct surprise_search *search, const struct change *change)
{
	return change->old_path || change->moved_to ||
	       g_hash_table_contains(search->moved, change->path);
}

/* Whether the command names the file, and the change takes nothing from the real one. */
static bool drops_own_work_by_name(const struct surprise_search *search,
				   const struct change *change)
{
	const struct layer_diff *diff = search->changes->diff;
	struct version real;

	return strstr(search->command, path_name(change->path)) &&
	       version_of_real(&real, change->path, diff->strings) == 0 &&
	       (!real.mode || version_same_data(diff->store, &real, change->new) == 1);
}

/* The changes that replace content which may be nowhere else. */
static GPtrArray *find_candidates(const struct surprise_search *search, const GPtrArray *looked_at)
{
	g_autoptr(GPtrArray) of_real_files = g_ptr_array_new();
	GPtrArray *candidates = g_ptr_array_new();

	for (guint i = 0; i < looked_at->len; i++) {
		struct change *change = looked_at->pdata[i];

		if (version_has_content(change->old) && !change->old->node)
			g_ptr_array_add(of_real_files, change);
	}
	changes_flag_destroys(search->changes, of_real_files, NULL);

	for (guint i = 0; i < looked_at->len; i++) {
		struct change *change = looked_at->pdata[i];
		bool replaces_own = change->old->node && S_ISREG(change->old->mode) &&
				    change->old->size && !is_moved(search, change);

		if (change->flags & FLAG_DESTROYS ||
		    (replaces_own && !drops_own_work_by_name(search, change)))
			g_ptr_array_add(candidates, change);
	}
	return candidates;
}

/* The innermost of the sandbox's repositories that holds path, or NULL. */
static struct gitdir *gitdir_of(const struct surprise_search *search, const char *path)
{
	struct gitdir *found = NULL;

	for (guint i = 0; i < search->gitdirs->len; i++) {
		struct gitdir *gitdir = search->gitdirs->pdata[i];

		if (path_within(path, gitdir->repo->top) &&
		    (!found || path_within(gitdir->repo->top, found->repo->top)))
			found = gitdir;
	}
	return found;
}

/* The id that the version has as a blob. If it cannot be read, one that no repository has. */
static char *blob_id(struct surprise_search *search, const struct version *version, size_t digits)
{
	g_autoptr(GBytes) data = NULL;

	search->hashed += MIN(version->size, HASHED_BYTES_MAX);
	if (!version_has_content(version) || search->hashed > HASHED_BYTES_MAX ||
	    version_read(search->changes->diff->store, version, &data) < 0)
		return g_strnfill(digits, '0');
	return object_id("blob", data, digits);
}

/* Whether the command itself added the object, as git add does. */
static bool is_new_object(const struct gitdir *gitdir, const char *id)
{
	g_autofree char *path =
		g_strdup_printf("%s/objects/%.2s/%s", gitdir->repo->common_dir, id, id + 2);
	const struct diff_entry *entry = layer_diff_find(gitdir->diff, path);

	return entry && !entry->old.mode;
}

/*
 * Fills search->lost from the candidates in one repository, which is the real one if gitdir is
 * NULL. An agent edits its own work all the time. So that is lost only if most of the file goes, or
 * if the file returns to a version that git had before, as after git checkout.
 */
static void find_lost_in(struct surprise_search *search, struct gitdir *gitdir,
			 const GPtrArray *candidates)
{
	const struct git_repo *repo = search->changes->repo;
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free), blobs = NULL;

	if (gitdir)
		repo = safe_repo_open(gitdir, NULL) == 0 ? gitdir->safe_repo : NULL;
	if (repo) {
		size_t digits = 2 * g_checksum_type_get_length(git_object_hash(repo));

		for (guint i = 0; i < candidates->len; i++) {
			const struct change *change = candidates->pdata[i];

			g_ptr_array_add(ids, blob_id(search, change->old, digits));
			g_ptr_array_add(ids, blob_id(search, change->new, digits));
		}
		objects_read_present(repo, ids, &blobs, NULL);
	}
	for (guint i = 0, old = 0, new = 1; i < candidates->len; i++, old += 2, new += 2) {
		struct change *change = candidates->pdata[i];
		bool is_in_git = blobs && blobs->pdata[old];
		bool is_reverted = blobs && blobs->pdata[new] &&
				   !(gitdir && is_new_object(gitdir, ids->pdata[new]));

		if (!is_in_git && (change->flags & FLAG_DESTROYS || is_reverted ||
				   change->new->size * 2 < change->old->size))
			g_hash_table_add(search->lost, change);
	}
}

static void find_lost(struct surprise_search *search, const GPtrArray *looked_at)
{
	g_autoptr(GPtrArray) candidates = find_candidates(search, looked_at);

	for (guint which = 0; which <= search->gitdirs->len; which++) {
		struct gitdir *gitdir =
			which < search->gitdirs->len ? search->gitdirs->pdata[which] : NULL;
		g_autoptr(GPtrArray) within = g_ptr_array_new();

		for (guint i = 0; i < candidates->len; i++)
			if (gitdir_of(search, ((struct change *)candidates->pdata[i])->path) ==
			    gitdir)
				g_ptr_array_add(within, candidates->pdata[i]);
		if (within->len)
			find_lost_in(search, gitdir, within);
	}
}

/* Whether git has switched, merged, reset or stashed in the repository that holds path. */
static bool is_checked_out(const struct surprise_search *search, const char *path)
{
	static const char *const heads[] = { "HEAD", "ORIG_HEAD" };
	const struct gitdir *gitdir = gitdir_of(search, path);

	for (size_t i = 0; gitdir && i < G_N_ELEMENTS(heads); i++) {
		g_autofree char *head = path_join(gitdir->repo->dir, heads[i]);
		const struct diff_entry *entry = layer_diff_find(gitdir->diff, head);

		if (entry && diff_entry_differs(gitdir->diff, entry))
			return true;
	}
	return false;
}

/* Returns SURPRISES for a change that is none. */
static enum surprise classify(const struct surprise_search *search, const struct change *change)
{
	bool is_outside = !path_within(change->path, search->changes->ws->project);

	if (g_hash_table_contains(search->lost, change))
		return SURPRISE_LOST;
	if (S_ISREG(change->old->mode) && S_ISREG(change->new->mode) && change->old->size &&
	    !change->new->size && !is_checked_out(search, change->path))
		return SURPRISE_EMPTIED;
	if (change->flags & FLAG_AUTORUN)
		return SURPRISE_AUTORUN;
	if (change->flags & FLAG_SECRET)
		return SURPRISE_SECRET;
	if (is_outside)
		return SURPRISE_OUTSIDE;
	if (change->kind == CHANGE_DELETED && !change_is_dir(change) && !is_moved(search, change) &&
	    !drops_own_work_by_name(search, change) && !is_checked_out(search, change->path))
		return SURPRISE_TRACKED;
	return SURPRISES;
}

static void classify_all(struct surprises *found, const struct changes *changes,
			 const GPtrArray *looked_at, const char *command)
{
	g_autoptr(GHashTable) moved = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) lost = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) gitdirs = gitdirs_pinned(changes->ws, changes->diff);
	struct surprise_search search = { changes, command, moved, lost, gitdirs, 0 };

	g_ptr_array_extend_and_steal(gitdirs, created_list(changes->ws, changes->diff));
	for (guint i = 0; i < changes->diff->entries->len; i++)
		if (layer_diff_entry(changes->diff, i)->came_from)
			g_hash_table_add(moved,
					 (char *)layer_diff_entry(changes->diff, i)->came_from);
	find_lost(&search, looked_at);
	for (guint i = 0; i < looked_at->len; i++) {
		enum surprise surprise = classify(&search, looked_at->pdata[i]);

		if (surprise != SURPRISES)
			g_ptr_array_add(found->changes[surprise], looked_at->pdata[i]);
	}
	if (found->changes[SURPRISE_TRACKED]->len < MANY_DELETIONS)
		g_ptr_array_set_size(found->changes[SURPRISE_TRACKED], 0);
}

struct surprises *surprises_find(const struct changes *changes, GHashTable *expected,
				 const char *command)
{
	struct surprises *found = g_new(struct surprises, 1);
	g_autoptr(GPtrArray) looked_at = g_ptr_array_new();

	for (int i = 0; i < SURPRISES; i++)
		found->changes[i] = g_ptr_array_new();
	for (guint i = 0; i < changes->list->len; i++)
		if (is_worth_a_look(changes, changes->list->pdata[i], expected))
			g_ptr_array_add(looked_at, changes->list->pdata[i]);
	if (looked_at->len)
		classify_all(found, changes, looked_at, command);
	return found;
}

void surprises_free(struct surprises *surprises)
{
	for (int i = 0; i < SURPRISES; i++)
		g_ptr_array_unref(surprises->changes[i]);
	g_free(surprises);
}
