#include "gitstate/index_changes.h"

#include "base/path.h"
#include "git/config.h"
#include "git/tree_builder.h"
#include "gitstate/blobs.h"
#include "gitstate/safe_repo.h"
#include "gitstate/unapplied.h"

void index_change_free(void *entry)
{
	g_free(((struct index_change *)entry)->path);
	g_free(entry);
}

static int compare_to_entry(const void *path, const void *entry)
{
	return strcmp(path, (*(struct index_change *const *)entry)->path);
}

const struct index_change *index_find(const GPtrArray *entries, const char *path)
{
	struct index_change **found = entries && entries->len
					      ? bsearch(path, entries->pdata, entries->len,
							sizeof(void *), compare_to_entry)
					      : NULL;

	return found ? *found : NULL;
}

bool entry_is_pending(const struct index_change *entry)
{
	return entry->kind >= ENTRY_UNTRACKED && entry->kind <= ENTRY_OFF_DISK;
}

const char *entry_describe(const struct index_change *entry)
{
	if (entry->kind == ENTRY_MODE)
		return entry->new.mode == MODE_EXECUTABLE ? "executable" : "not executable";
	if (entry->kind == ENTRY_SUBMODULE && entry->new.mode)
		return entry->old.mode ? "submodule at another commit" : "new submodule";
	if (entry->kind == ENTRY_OFF_DISK)
		return "changed outside the sparse checkout";
	return entry->kind == ENTRY_RENORMALISED ? "renormalised" : "no longer tracked";
}

/* Reading the two indexes */

/* Whether path stays within the work tree. Git does not check that when it only lists an index. */
static bool is_valid_path(const char *path)
{
	g_autofree char *enclosed = g_strconcat("/", path, "/", NULL);

	return !strstr(enclosed, "//") && !strstr(enclosed, "/./") && !strstr(enclosed, "/../") &&
	       !path_git_component(enclosed);
}

static void add_if_changed(GPtrArray *entries, const struct index_entry *old,
			   const struct index_entry *new)
{
	struct index_change entry = {
		.old = tree_entry_make(old->mode, old->id),
		.new = tree_entry_make(new->mode, new->id),
		.skipped = new->skipped,
		.was_skipped = old->skipped,
		.assumed = new->assumed,
	};
	const char *path = old->path ?: new->path;

	if (old->unmerged || new->unmerged ||
	    (tree_entry_equal(&entry.old, &entry.new) && old->skipped == new->skipped &&
	     old->assumed == new->assumed) ||
	    !is_valid_path(path))
		return;
	entry.path = g_strdup(path);
	g_ptr_array_add(entries, g_memdup2(&entry, sizeof(entry)));
}

/* Whether the sandbox changed the entries of the index, and not just their stat data. */
static bool index_was_edited(const struct gitdir *gitdir)
{
	const char *dir = gitdir->repo->dir;
	g_autofree char *path = path_join(dir, "index");
	const struct diff_entry *diff_entry = layer_diff_find(gitdir->diff, path);
	g_autoptr(GBytes) before = NULL, after = NULL;

	if (!diff_entry || !diff_entry_differs(gitdir->diff, diff_entry))
		return false;
	gitdir_read(gitdir, SIDE_PINNED, dir, "index", &before, NULL);
	gitdir_read(gitdir, SIDE_VIEW, dir, "index", &after, NULL);
	return after && !(before && index_only_refreshed(before, after, gitdir->digits));
}

/* NULL if that side's index cannot be read. */
static struct index_file *read_index(struct gitdir *gitdir, enum gitdir_side side)
{
	g_autofree char *index = NULL;
	struct index_file *index_file = NULL;

	if (safe_repo_index(gitdir, side, &index, NULL) >= 0)
		index_read(&index_file, gitdir->safe_repo, index, NULL, NULL);
	return index_file;
}

/* Lists the entries that differ between the pinned index and the view's, without their kinds. */
static GPtrArray *read_entries(struct gitdir *gitdir)
{
	static const struct index_entry none;
	GPtrArray *entries = g_ptr_array_new_with_free_func(index_change_free);
	scoped(index_file) view = index_was_edited(gitdir) ? read_index(gitdir, SIDE_VIEW) : NULL;
	scoped(index_file) pinned = view ? read_index(gitdir, SIDE_PINNED) : NULL;

	for (guint i = 0, k = 0; pinned;) {
		const struct index_entry *old = index_nth(pinned, i), *new = index_nth(view, k);

		if (!old && !new)
			break;
		int order = old && new ? strcmp(old->path, new->path) : old ? -1 : 1;

		add_if_changed(entries, order <= 0 ? old : &none, order >= 0 ? new : &none);
		i += order <= 0;
		k += order >= 0;
	}
	return entries;
}

/* The deltas from the pinned HEAD to the sandbox's last applied commit; or NULL. */
static GPtrArray *list_applied(struct gitdir *gitdir)
{
	g_autoptr(GHashTable) marks = NULL;
	g_autoptr(GPtrArray) unapplied = NULL;
	GPtrArray *deltas = NULL;
	scoped_head pinned = { 0 };
	scoped_head view = { 0 };

	if (!refs_touched(gitdir) || applied_marks_load(gitdir->ws->store, &marks, NULL) < 0 ||
	    !g_hash_table_size(marks) || refs_head(gitdir, SIDE_PINNED, &pinned, NULL) < 0 ||
	    refs_head(gitdir, SIDE_VIEW, &view, NULL) < 0 ||
	    unapplied_commits(gitdir, marks, &unapplied, NULL) < 0)
		return NULL;
	const char *last =
		unapplied->len ? ((struct revision *)unapplied->pdata[0])->parents[0] : view.id;

	if (last && g_strcmp0(last, pinned.id) && g_hash_table_contains(marks, last) &&
	    safe_repo_open(gitdir, NULL) >= 0)
		deltas_between(gitdir->safe_repo, pinned.id, last, &deltas, NULL);
	return deltas;
}

static int compare_entries(const void *a, const void *b)
{
	return compare_to_entry((*(struct index_change *const *)a)->path, b);
}

/*
 * Adds the entries that undo an applied commit, as when a file that it added is untracked again.
 * They equal the pinned index, which can outlast an apply, so read_entries() misses them.
 */
static void add_undoing_applied(struct gitdir *gitdir, GPtrArray *entries)
{
	g_autoptr(GPtrArray) applied = list_applied(gitdir);
	scoped(index_file) view = applied && applied->len ? read_index(gitdir, SIDE_VIEW) : NULL;

	if (!view || !index_nth(view, 0))
		return;
	GPtrArray *found = g_ptr_array_new_with_free_func(index_change_free);

	for (guint i = 0; i < applied->len; i++) {
		const struct delta *delta = applied->pdata[i];
		struct index_entry old = { .path = delta->path,
					   .id = delta->new.id,
					   .mode = delta->new.mode };
		struct index_entry new = index_at(view, delta->path);

		if (old.mode != new.mode && !index_find(entries, delta->path))
			add_if_changed(found, &old, &new);
	}
	for (guint i = 0; i < found->len; i++)
		((struct index_change *)found->pdata[i])->undoes_applied = true;
	g_ptr_array_extend_and_steal(entries, found);
	g_ptr_array_sort(entries, compare_entries);
}

/* Classifying the entries */

struct index_classifier {
	struct gitdir *gitdir;
	GHashTable *config;           /* the real one */
	struct tree_builder *head;    /* the real one */
	struct tree_builder *rewound; /* the sandbox's HEAD, if it is behind the pinned one */
};

/* The base and the view of a file in the work tree, whether or not the layer has it. */
static struct diff_entry file_of(const struct gitdir *gitdir, const char *relative)
{
	g_autofree char *path = path_join(gitdir->repo->top, relative);
	const struct diff_entry *diff_entry = layer_diff_find(gitdir->diff, path);
	struct version version = { 0 };

	if (diff_entry)
		return *diff_entry;
	layer_diff_view(gitdir->diff, path, &version);
	return (struct diff_entry){ .old = version, .new = version };
}

static enum entry_kind classify_submodule(const struct index_classifier *classifier,
					  const struct index_change *entry,
					  const struct tree_entry *committed)
{
	g_autofree char *git_dir = path_join(entry->path, ".git");

	if (!entry->old.mode && file_of(classifier->gitdir, git_dir).old.mode &&
	    !gitdir_pending(classifier->gitdir, ".gitmodules"))
		return ENTRY_USERS;
	return tree_entry_equal(committed, &entry->old) ? ENTRY_SUBMODULE : ENTRY_SUPERSEDED;
}

/* Whether the mode was staged by hand (git add --chmod), and no chmod of the file overrides it. */
static bool stages_mode(const struct index_classifier *classifier, const struct index_change *entry,
			const struct diff_entry *file)
{
	if (!S_ISREG(entry->new.mode) || !S_ISREG(file->new.mode) ||
	    entry->new.mode == (S_ISREG(entry->old.mode) ? entry->old.mode : MODE_FILE))
		return false;
	if (gitconfig_is_false(classifier->config, "core.filemode"))
		return true;
	return (entry->undoes_applied || blob_mode(&file->new) != entry->new.mode) &&
	       (!file->old.mode || blob_mode(&file->old) == blob_mode(&file->new));
}

/* Returns the kind of an entry that differs from the pinned one, and may set entry->file. */
static enum entry_kind classify_entry(const struct index_classifier *classifier,
				      struct index_change *entry)
{
	const struct tree_entry *old = &entry->old, *new = &entry->new;
	struct tree_entry committed = tree_builder_get(classifier->head, entry->path);

	if (tree_entry_equal(&committed, new))
		return ENTRY_FOLLOWS_FILE;
	if (new->mode == MODE_SUBMODULE || (old->mode == MODE_SUBMODULE && !new->mode))
		return classify_submodule(classifier, entry, &committed);

	struct diff_entry file = file_of(classifier->gitdir, entry->path);
	bool has_file = version_has_content(&file.new);
	struct tree_entry earlier =
		classifier->rewound ? tree_builder_get(classifier->rewound, entry->path) : *old;

	entry->file = file.new;
	if (entry->skipped && !has_file)
		return ENTRY_OFF_DISK;
	/* "git reset HEAD~" only unstages. */
	if (has_file && tree_entry_equal(&earlier, new))
		return ENTRY_FOLLOWS_FILE;
	if (!new->mode)
		return has_file || entry->was_skipped ? ENTRY_UNTRACKED : ENTRY_FOLLOWS_FILE;
	if (!old->mode && !committed.mode && version_has_content(&file.old))
		return ENTRY_USERS;
	if (committed.mode != new->mode && stages_mode(classifier, entry, &file))
		return ENTRY_MODE;
	if (!strcmp(old->id, new->id) || gitdir_pending(classifier->gitdir, entry->path))
		return ENTRY_FOLLOWS_FILE;
	/* So far only a guess: see confirm_renormalised(). */
	if (S_ISREG(file.new.mode) && S_ISREG(old->mode) && tree_entry_equal(&committed, old) &&
	    version_holes(classifier->gitdir->diff->store, &file.new) <= HOLES_MAX)
		return ENTRY_RENORMALISED;
	return has_file ? ENTRY_FOLLOWS_FILE : ENTRY_SUPERSEDED;
}

/* Adds a struct blob for each .gitattributes that the sandbox changed. */
static void add_edited_attributes(const struct gitdir *gitdir, GArray *blobs)
{
	g_autoptr(GPtrArray) entries = diff_entries_below(gitdir->diff, gitdir->repo->top, "");

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *diff_entry = entries->pdata[i];
		const char *path = path_below(diff_entry->path, gitdir->repo->top);

		if (!strcmp(path_name(diff_entry->path), ".gitattributes") &&
		    diff_entry_differs(gitdir->diff, diff_entry))
			blobs_add(blobs, path, &diff_entry->new, (struct tree_entry){ 0 });
	}
}

/*
 * Checks entries that changed although their files did not. Each stays ENTRY_RENORMALISED only if
 * its file was clean before, and hashes to the new id under the view's attributes.
 */
static void confirm_renormalised(const struct index_classifier *classifier,
				 const GPtrArray *guesses)
{
	struct gitdir *gitdir = classifier->gitdir;
	const struct blob_maker maker = { gitdir->repo,   gitdir->diff->store, classifier->config,
					  gitdir->digits, gitdir->scratch,     .ids_only = true };
	g_autoptr(GArray) before = g_array_new(false, false, sizeof(struct blob));
	g_autoptr(GArray) after = g_array_new(false, false, sizeof(struct blob));

	for (guint i = 0; i < guesses->len; i++) {
		const struct index_change *entry = guesses->pdata[i];

		blobs_add(before, entry->path, &entry->file, entry->old);
		blobs_add(after, entry->path, &entry->file, (struct tree_entry){ 0 });
	}
	add_edited_attributes(gitdir, after);
	bool hashed = blobs_make(&maker, before, NULL) >= 0 && blobs_make(&maker, after, NULL) >= 0;

	for (guint i = 0; i < guesses->len; i++) {
		struct index_change *entry = guesses->pdata[i];

		if (!hashed ||
		    strcmp(g_array_index(after, struct blob, i).tree_entry.id, entry->new.id))
			entry->kind = ENTRY_SUPERSEDED;
		else if (strcmp(g_array_index(before, struct blob, i).tree_entry.id,
				entry->old.id) &&
			 !blob_is_verbatim(maker.store, &entry->file, &entry->old))
			entry->kind = ENTRY_FOLLOWS_FILE; /* it is the user's uncommitted edit */
	}
}

/* Loads what commit has at paths. NULL if it cannot be read. */
static struct tree_builder *load_tree(const struct gitdir *gitdir, const char *commit,
				      const GPtrArray *paths)
{
	scoped(tree_builder) builder = tree_builder_new(gitdir->repo, commit, gitdir->digits);

	return tree_builder_load(builder, paths, NULL) < 0 ? NULL : g_steal_pointer(&builder);
}

/* Sets the kind of each entry. If the repository cannot be read, all stay ENTRY_FOLLOWS_FILE. */
static void classify_entries(struct gitdir *gitdir, const GPtrArray *entries)
{
	g_autoptr(GPtrArray) paths = g_ptr_array_new(), guesses = g_ptr_array_new();
	g_autoptr(GHashTable) config = NULL;
	scoped_head real = { 0 };
	scoped_head pinned = { 0 };
	scoped_head view = { 0 };

	for (guint i = 0; i < entries->len; i++) {
		const struct index_change *entry = entries->pdata[i];

		if (!tree_entry_equal(&entry->old, &entry->new))
			g_ptr_array_add(paths, entry->path);
	}
	if (!paths->len || gitconfig_load(gitdir->repo, &config, NULL) < 0 ||
	    refs_head(gitdir, SIDE_REAL, &real, NULL) < 0 ||
	    refs_head(gitdir, SIDE_PINNED, &pinned, NULL) < 0 ||
	    refs_head(gitdir, SIDE_VIEW, &view, NULL) < 0)
		return;
	bool went_back = view.id && pinned.id && strcmp(view.id, pinned.id) &&
			 git_is_ancestor(gitdir->repo, view.id, pinned.id, NULL) == 1;
	scoped(tree_builder) head = load_tree(gitdir, real.id, paths);
	scoped(tree_builder) rewound = went_back ? load_tree(gitdir, view.id, paths) : NULL;
	const struct index_classifier classifier = { gitdir, config, head, rewound };

	for (guint i = 0; head && i < entries->len; i++) {
		struct index_change *entry = entries->pdata[i];

		if (!tree_entry_equal(&entry->old, &entry->new))
			entry->kind = classify_entry(&classifier, entry);
		if (entry->kind == ENTRY_RENORMALISED)
			g_ptr_array_add(guesses, entry);
	}
	if (guesses->len)
		confirm_renormalised(&classifier, guesses);
}

GPtrArray *index_changes(struct gitdir *gitdir)
{
	GPtrArray *entries = read_entries(gitdir);

	add_undoing_applied(gitdir, entries);
	classify_entries(gitdir, entries);
	return entries;
}

/* Queries */

/* The diff entry of a real file that the sandbox's sparse checkout removed, or NULL. */
static const struct diff_entry *left_off_disk(const struct gitdir *gitdir,
					      const struct index_change *entry)
{
	const struct diff_entry *diff_entry =
		entry->skipped && !entry->was_skipped ? gitdir_pending(gitdir, entry->path) : NULL;

	return diff_entry && !diff_entry->new.mode && !diff_entry->carried ? diff_entry : NULL;
}

bool index_holds_work(struct gitdir *gitdir)
{
	g_autoptr(GPtrArray) entries = index_changes(gitdir);

	for (guint i = 0; i < entries->len; i++)
		if (entry_is_pending(entries->pdata[i]) || left_off_disk(gitdir, entries->pdata[i]))
			return true;
	return false;
}

int index_skip_new_files(struct gitdir *gitdir, const char *index, const char *from, const char *to,
			 struct ws_error *err)
{
	g_autoptr(GPtrArray) entries = read_entries(gitdir), deltas = NULL;
	g_autoptr(GString) paths = g_string_new(NULL);
	bool is_sparse = false;

	for (guint i = 0; !is_sparse && i < entries->len; i++)
		is_sparse = left_off_disk(gitdir, entries->pdata[i]);
	int rc = is_sparse ? deltas_between(gitdir->safe_repo, from, to, &deltas, err) : 0;

	for (guint i = 0; deltas && i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		struct diff_entry file = file_of(gitdir, delta->path);

		if (!delta->old.mode && !file.new.mode)
			g_string_append_printf(paths, "%s%c", delta->path, '\0');
	}
	return rc < 0 ? rc : index_skip_worktree(gitdir->safe_repo, index, paths, err);
}

/* Adds top/relative to set, and each directory between top and it. */
static void add_with_parents(GHashTable *set, const char *top, const char *relative)
{
	g_autofree char *path = path_join(top, relative);

	while (strlen(path) > strlen(top) && g_hash_table_add(set, g_strdup(path)))
		*strrchr(path, '/') = '\0';
}

void index_find_corrections(struct gitdir *gitdir, GHashTable *tracked, GHashTable *off_disk)
{
	g_autoptr(GPtrArray) entries = read_entries(gitdir);

	for (guint i = 0; i < entries->len; i++) {
		const struct index_change *entry = entries->pdata[i];

		if (left_off_disk(gitdir, entry))
			add_with_parents(off_disk, gitdir->repo->top, entry->path);
		else if (!entry->old.mode && gitdir_pending(gitdir, entry->path))
			add_with_parents(tracked, gitdir->repo->top, entry->path);
	}
}
