#include "changes/surprises.h"

#include "base/path.h"
#include "gitstate/safe_repo.h"

#define MANY_DELETIONS 5

/* Files past this many bytes in all are not looked for in git, and so count as lost. */
#define HASHED_BYTES_MAX ((int64_t)64 * 1024 * 1024)

struct surprise_search {
	const struct changes *changes;
	GHashTable
		*named; /* the names of the files that the command removes or replaces outright */
	GHashTable *moved;     /* the paths that files have left for another name */
	GHashTable *lost;      /* the set of the struct change that lose content */
	GPtrArray *gitdirs;    /* the repositories that the sandbox has written to */
	GHashTable *checkouts; /* the set of those in which git has rewritten the work tree */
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
	/* Of the ignored files, only the user's database is clearly more than build output. */
	bool loses_database = change->is_database && !change->new->mode && !change->old->node &&
			      !(change->flags & FLAG_SCRATCH);

	return !change->implied && (!change_is_disposable(change) || loses_database) &&
	       !policy_is_kept(changes->diff->policy, change->path) &&
	       !is_expected(expected, change->path);
}

static bool is_moved(const struct surprise_search *search, const struct change *change)
{
	return change->old_path || change->moved_to ||
	       g_hash_table_contains(search->moved, change->path);
}

/* The run sees only its own file at such a path. A real one there must not show in the report. */
static bool is_concealed(const struct surprise_search *search, const struct change *change)
{
	return policy_conceals(search->changes->diff->policy, change->path, S_IFREG);
}

/* The set of the last components of the operands of rm and its like, and of redirections. */
static GHashTable *find_named(const char *command)
{
	g_autoptr(GRegex) operands =
		g_regex_new("(?:\\b(?:rm|unlink|mv|cp|tee|checkout|restore) |>)([^;&|]*)",
			    G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	GHashTable *named = owning_table(NULL);

	for (g_regex_match(operands, command, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *text = g_match_info_fetch(match, 1);
		g_auto(GStrv) words = g_strsplit_set(text, " \"'()", 0);

		for (char **word = words; *word; word++)
			g_hash_table_add(named, g_path_get_basename(*word));
	}
	return named;
}

/*
 * Whether the change takes nothing from the real file, and the command names the file or a
 * directory that the sandbox made for it.
 */
static bool drops_own_work_by_name(const struct surprise_search *search,
				   const struct change *change)
{
	const struct layer_diff *diff = search->changes->diff;
	g_autofree char *path = g_strdup(change->path);
	struct file_info info;
	struct version real;

	if (is_concealed(search, change))
		return true;
	while (!g_hash_table_contains(search->named, path_name(path))) {
		*strrchr(path, '/') = '\0';
		if (!*path || real_stat(path, &info) == 0)
			return false;
	}
	return version_of_real(&real, change->path, diff->strings) == 0 &&
	       (!real.mode || version_same_data(diff->store, &real, change->new) == 1);
}

/* The changes that replace content which may be nowhere else. */
static GPtrArray *find_candidates(const struct surprise_search *search, const GPtrArray *looked_at)
{
	g_autoptr(GPtrArray) of_real_files = g_ptr_array_new();
	GPtrArray *candidates = g_ptr_array_new();

	for (guint i = 0; i < looked_at->len; i++) {
		struct change *change = looked_at->pdata[i];
		struct file_info info;

		/* Of a file that the sandbox had changed before, only the real one's lines count.
		 */
		change->behind = change->old->node != 0;
		if (version_has_content(change->old) && !is_concealed(search, change) &&
		    (!change->behind || real_stat(change->path, &info) == 0))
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

static bool has_changed(const struct gitdir *gitdir, const char *name)
{
	g_autofree char *path = path_join(gitdir->repo->dir, name);
	const struct diff_entry *entry = layer_diff_find(gitdir->diff, path);

	return entry && diff_entry_differs(gitdir->diff, entry);
}

/* Finds the repositories in which git has switched, merged, reset or stashed. */
static void find_checkouts(const struct surprise_search *search)
{
	for (guint i = 0; i < search->gitdirs->len; i++) {
		struct gitdir *gitdir = search->gitdirs->pdata[i];

		if ((has_changed(gitdir, "HEAD") || has_changed(gitdir, "ORIG_HEAD")) &&
		    has_changed(gitdir, "index"))
			g_hash_table_add(search->checkouts, gitdir);
	}
}

static bool is_checked_out(const struct surprise_search *search, const char *path)
{
	return g_hash_table_contains(search->checkouts, gitdir_of(search, path));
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
	g_autoptr(GHashTable) named = find_named(command), checkouts = g_hash_table_new(NULL, NULL);
	struct surprise_search search = { changes, named, moved, lost, gitdirs, checkouts, 0 };

	g_ptr_array_extend_and_steal(gitdirs, created_list(changes->ws, changes->diff));
	for (guint i = 0; i < changes->diff->entries->len; i++)
		if (layer_diff_entry(changes->diff, i)->came_from)
			g_hash_table_add(moved,
					 (char *)layer_diff_entry(changes->diff, i)->came_from);
	find_checkouts(&search);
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
