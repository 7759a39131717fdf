/* Lists a workspace's pending changes, and its work in git. */

#include "base/path.h"
#include "changes/git_work.h"
#include "changes/groups.h"
#include "changes/pathspec.h"
#include "gitstate/index_changes.h"
#include "ops/confined.h"

#include <assert.h>

/* Changes come in path order, so those of one tree are adjacent. */
static void count(struct disposable_total *total, const struct change *change)
{
	const char *root = change->disposable_root;
	GArray *trees = total->trees;

	if (!trees->len ||
	    g_array_index(trees, struct disposable_tree, trees->len - 1).root != root) {
		const struct disposable_tree tree = { root, 0, strcmp(root, change->path) != 0 };

		g_array_append_val(trees, tree);
	}
	g_array_index(trees, struct disposable_tree, trees->len - 1).files++;
	total->files++;
	total->deleted += change->kind == CHANGE_DELETED;
	total->size += MIN(change->new->size, INT64_MAX - total->size);
}

static int compare_trees(const void *a, const void *b)
{
	guint left = ((const struct disposable_tree *)a)->files;
	guint right = ((const struct disposable_tree *)b)->files;

	return (left < right) - (left > right);
}

/* Adds a change that the paths match to shown, or else to the totals of what is left out. */
static void show_or_count(struct ws_listing *listing, struct change *change, bool with_disposable)
{
	const GPtrArray *specs = listing->specs;
	bool is_shown = with_disposable || !change_is_disposable(change);

	for (guint i = 0; i < specs->len; i++)
		is_shown = is_shown || pathspec_asks_for(specs->pdata[i], change);
	if (change->implied || !pathspecs_match(specs, change))
		return;
	listing->system_changes += change->is_system;
	if (is_shown) {
		g_ptr_array_add(listing->shown, change);
	} else if (change_is_dir(change)) {
		return;
	} else if (change->flags & FLAG_SCRATCH) {
		count(&listing->scratch, change);
	} else {
		count(&listing->ignored, change);
		count(change->newly_ignored ? &listing->newly_ignored : &listing->already_ignored,
		      change);
	}
}

static struct ws_listing *listing_new(struct changes *changes,
				      const struct ws_status_options *options)
{
	struct ws_listing *listing = g_new0(struct ws_listing, 1);
	struct disposable_total *const totals[] = { &listing->ignored, &listing->scratch,
						    &listing->newly_ignored,
						    &listing->already_ignored };

	listing->ws = changes->ws;
	listing->changes = changes;
	listing->shown = g_ptr_array_new();
	listing->specs = changes->specs;
	for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
		totals[i]->trees = g_array_new(false, false, sizeof(struct disposable_tree));
	for (guint i = 0; i < changes->list->len; i++)
		show_or_count(listing, changes->list->pdata[i], options->with_disposable);
	for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
		g_array_sort(totals[i]->trees, compare_trees);
	for (const GSList *link = changes->off_disk; link; link = link->next)
		listing->sparse_files += !change_is_dir(link->data);
	listing->is_between = changes->is_between;
	listing->is_sparse = changes->off_disk;
	return listing;
}

/* Returns the generation of the checkpoint with that number or label. */
static int64_t find_readable(struct ws_workspace *ws, const char *name, struct ws_error *err)
{
	scoped_checkpoint checkpoint = { 0 };
	int rc = confined_lookup(ws, name, &checkpoint, err)
			 ?: confined_check_readable(ws, &checkpoint, err);

	return rc < 0 ? rc : checkpoint.generation;
}

/* Loads the changes between the options' checkpoints, without the flags that are slow to find. */
static int load_changes(struct changes **out, struct ws_workspace *ws,
			const struct ws_status_options *options, struct ws_error *err)
{
	struct changes_query query = { .quick = true,
				       .whole = options->whole,
				       .paths = options->paths,
				       .against = options->against };

	assert(!options->against || (!options->since && !ws_is_confined(ws)));
	if (options->at && (query.at = find_readable(ws, options->at, err)) < 0)
		return (int)query.at;
	if (options->since && (query.since = find_readable(ws, options->since, err)) < 0)
		return (int)query.since;
	return changes_load(out, ws, &query, err);
}

/* Only the shown changes are compared with the real files and with git, and no concealed one. */
static int check_real(const struct ws_listing *listing, struct ws_error *err)
{
	const struct policy *policy = listing->changes->diff->policy;
	g_autoptr(GPtrArray) compared = g_ptr_array_sized_new(listing->shown->len);

	for (guint i = 0; i < listing->shown->len; i++) {
		struct change *change = listing->shown->pdata[i];

		if (!policy_conceals(policy, change->path, S_IFREG) &&
		    !policy_conceals(policy, change->path, S_IFDIR))
			g_ptr_array_add(compared, change);
	}
	return changes_check_real(listing->changes, compared, err);
}

int ws_status(struct ws_listing **out, struct ws_workspace *ws,
	      const struct ws_status_options *options, struct ws_error *err)
{
	struct changes *changes = NULL;
	int rc = load_changes(&changes, ws, options, err);

	if (rc < 0)
		return rc;
	scoped(ws_listing) listing = listing_new(changes, options);

	rc = options->quick ? 0 : check_real(listing, err);
	if (rc == 0)
		rc = layer_diff_check(changes->diff, err);
	if (rc < 0)
		return rc;
	*out = g_steal_pointer(&listing);
	return 0;
}

GPtrArray *listing_for_people(const struct ws_listing *listing)
{
	g_autoptr(GHashTable) moves = g_hash_table_new(NULL, NULL);
	GPtrArray *list = g_ptr_array_sized_new(listing->shown->len);

	for (guint i = 0; i < listing->shown->len; i++) {
		struct change *change =
			change_as_rename(listing->changes, listing->shown->pdata[i]);

		if (!change->moved_to || g_hash_table_add(moves, change->moved_to))
			g_ptr_array_add(list, change);
	}
	return list;
}

void ws_listing_free(struct ws_listing *listing)
{
	g_ptr_array_unref(listing->shown);
	g_array_unref(listing->ignored.trees);
	g_array_unref(listing->scratch.trees);
	g_array_unref(listing->newly_ignored.trees);
	g_array_unref(listing->already_ignored.trees);
	changes_free(listing->changes);
	g_free(listing);
}

bool listing_may_fold(const struct ws_listing *listing, const char *dir)
{
	for (guint i = 0; i < listing->specs->len; i++)
		if (path_within(((struct pathspec *)listing->specs->pdata[i])->path, dir))
			return false;
	return !path_within(listing->ws->project, dir) &&
	       !path_within(listing->ws->places.home, dir);
}

GPtrArray *listing_whole_dirs(const struct ws_listing *listing, bool are_new)
{
	const GPtrArray *entries = listing->changes->diff->entries;
	GPtrArray *dirs = g_ptr_array_new();

	for (guint i = 0; i < entries->len; i++) {
		const struct diff_entry *entry = entries->pdata[i];

		if (S_ISDIR(entry->new.mode) == are_new && S_ISDIR(entry->old.mode) != are_new &&
		    !sorted_last_contains(dirs, entry->path) &&
		    listing_may_fold(listing, entry->path))
			g_ptr_array_add(dirs, (void *)entry->path);
	}
	return dirs;
}

/*
 * A run is told of no work in git: history may hold hidden files, and the run has git itself. Of
 * two workspaces, only the files are compared.
 */
static bool has_git_work(const struct changes *changes)
{
	return !ws_is_confined(changes->ws) && !changes->is_against;
}

GPtrArray *ws_git_work(const struct changes *changes)
{
	GPtrArray *list = NULL;
	struct ws_error err;

	if (!has_git_work(changes))
		return g_ptr_array_new();
	if (git_work_list(changes, &list, &err) == 0)
		return list;
	ws_warn(changes->ws, NULL, "warning: %s", err.message);
	return g_ptr_array_new();
}

char *ws_git_leftovers(const struct changes *changes)
{
	g_autoptr(GPtrArray) phrases = has_git_work(changes) ? inventory_list(changes) : NULL;

	return phrases && phrases->len ? inventory_join(phrases) : NULL;
}

static void clear_git_path(void *file)
{
	g_free(((struct ws_git_path *)file)->path);
}

GArray *ws_git_unreviewed(const GPtrArray *unreviewed)
{
	GArray *files = owning_array(sizeof(struct ws_git_path), clear_git_path);

	for (guint i = 0; i < unreviewed->len; i++) {
		const struct unreviewed *from = unreviewed->pdata[i];
		struct ws_git_path file = { g_strdup(from->path), unreviewed_name(from->reason),
					    NULL };

		g_array_append_val(files, file);
	}
	return files;
}

GArray *ws_git_index(const struct ws_listing *listing, bool ignore_paths)
{
	static const char *const kinds[] = {
		[ENTRY_UNTRACKED] = "untracked", [ENTRY_MODE] = "mode",
		[ENTRY_SUBMODULE] = "submodule", [ENTRY_RENORMALISED] = "renormalised",
		[ENTRY_OFF_DISK] = "sparse",
	};
	g_autoptr(GPtrArray) entries = has_git_work(listing->changes)
					       ? index_list_pending(listing->changes)
					       : g_ptr_array_new();
	GArray *files = owning_array(sizeof(struct ws_git_path), clear_git_path);

	for (guint i = 0; i < entries->len; i++) {
		const struct index_change *entry = entries->pdata[i];

		if (!ignore_paths && !pathspecs_cover(listing->specs, entry->path))
			continue;
		struct ws_git_path file = { g_strdup(entry->path), kinds[entry->kind],
					    entry_describe(entry) };
		g_array_append_val(files, file);
	}
	return files;
}
