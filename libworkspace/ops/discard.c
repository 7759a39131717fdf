#include "apply/apply.h"
#include "base/path.h"
#include "changes/changes.h"
#include "changes/database.h"
#include "changes/pathspec.h"
#include "changes/units.h"
#include "gitstate/held.h"
#include "keep/keep.h"
#include "layer/sorted.h"
#include "ops/history.h"
#include "ops/open.h"
#include "session/edit.h"
#include "session/mount.h"
#include "session/registry.h"
#include "store/content.h"
#include "store/rewind.h"

#include <assert.h>

/* Which paths of the layer a discard lets follow the real files again. */
struct choice {
	GPtrArray *paths;      /* the top-most ones, sorted; they belong to the scan */
	int64_t taken, spared; /* changes */
};

/* operands are as typed; without any, all is chosen. -ENOENT if one matches no change. */
static int choice_make(struct choice *choice, const struct changes *changes,
		       const char *const *operands, bool keep_ignored, struct ws_error *err);
static void choice_clear(struct choice *choice);
#define scoped_choice __attribute__((cleanup(choice_clear))) struct choice

struct chooser {
	const struct changes *changes;
	GPtrArray *specs;
	GHashTable *named;  /* paths that go for their own sake */
	GPtrArray *swept;   /* the top-most paths that go with all below them, sorted */
	GHashTable *havens; /* the ignored and scratch directories that are spared */
	GPtrArray *spared;  /* paths, sorted */
};

static void chooser_clear(struct chooser *chooser)
{
	g_ptr_array_unref(chooser->specs);
	g_hash_table_unref(chooser->named);
	g_ptr_array_unref(chooser->swept);
	g_hash_table_unref(chooser->havens);
	g_ptr_array_unref(chooser->spared);
}

/* Status lists no change in a git directory, yet naming one drops the sandbox's commits. */
static bool names_git_state(const struct layer_diff *diff, const struct pathspec *spec)
{
	return *spec->typed && strcmp(path_name(spec->path), ".git") == 0 &&
	       layer_diff_find(diff, spec->path);
}

static int check_matches(const struct changes *changes, const struct pathspec *spec,
			 struct ws_error *err)
{
	for (guint i = 0; i < changes->list->len; i++)
		if (pathspec_matches(spec, changes->list->pdata[i]))
			return 0;
	if (names_git_state(changes->diff, spec))
		return 0;
	ws_refuse(err, ENOENT, "cannot discard '%s': it matches no change", spec->typed);
	ws_hint(err, "'cowfs status --ignored' lists the changes.");
	return -ENOENT;
}

static bool is_wanted(const struct chooser *chooser, const struct change *change)
{
	for (guint i = 0; i < chooser->specs->len; i++)
		if (pathspec_matches(chooser->specs->pdata[i], change))
			return true;
	return !chooser->specs->len;
}

static GHashTable *find_wanted(const struct chooser *chooser)
{
	const GPtrArray *list = chooser->changes->list;
	GHashTable *wanted = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < list->len; i++)
		if (is_wanted(chooser, list->pdata[i]))
			g_hash_table_add(wanted, list->pdata[i]);
	units_complete(chooser->changes, wanted);
	return wanted;
}

static void sort_changes(struct chooser *chooser, bool keep_ignored, struct choice *choice)
{
	g_autoptr(GHashTable) wanted = find_wanted(chooser);

	for (guint i = 0; i < chooser->changes->list->len; i++) {
		const struct change *change = chooser->changes->list->pdata[i];

		if (!g_hash_table_contains(wanted, change)) {
			/* What was added at the other end of a move was not named. */
			if (change->new->mode && !change_is_dir(change) &&
			    sorted_holder(chooser->swept, change->path))
				g_ptr_array_add(chooser->spared, (void *)change->path);
			continue;
		}
		if (keep_ignored && change_is_quiet(change)) {
			g_ptr_array_add(chooser->spared, (void *)change->path);
			g_hash_table_add(chooser->havens, (void *)change->quiet_root);
			choice->spared += !change->implied;
			continue;
		}
		g_hash_table_add(chooser->named, (void *)change->path);
		if (change->old_path)
			g_hash_table_add(chooser->named, (void *)change->old_path);
		choice->taken += !change->implied;
	}
}

/* Without the sandbox's index, what its sparse checkout left off the disk would count as deleted.
 */
static void follow_index(struct chooser *chooser)
{
	for (guint i = 0; i < chooser->specs->len; i++) {
		const struct pathspec *spec = chooser->specs->pdata[i];
		g_autofree char *top = path_parent(spec->path);

		if (!names_git_state(chooser->changes->diff, spec))
			continue;
		for (const GSList *link = chooser->changes->off_disk; link; link = link->next) {
			const struct change *change = link->data;

			if (path_within(change->path, top))
				g_hash_table_add(chooser->named, (void *)change->path);
		}
	}
}

/* The side files of a database go or stay with it. */
static void follow_databases(struct chooser *chooser)
{
	const struct layer_diff *diff = chooser->changes->diff;
	g_autoptr(GHashTable) spared = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < chooser->spared->len; i++)
		g_hash_table_add(spared, chooser->spared->pdata[i]);
	for (guint i = 0; i < diff->entries->len; i++) {
		const struct diff_entry *entry = diff->entries->pdata[i];
		const struct diff_entry *main = database_of_side(diff, entry);

		if (!main)
			continue;
		if (g_hash_table_contains(chooser->named, main->path))
			g_hash_table_add(chooser->named, (void *)entry->path);
		else if (g_hash_table_contains(spared, main->path))
			g_ptr_array_add(chooser->spared, (void *)entry->path);
	}
	g_ptr_array_sort(chooser->spared, path_compare_elements);
}

static void find_swept(struct chooser *chooser)
{
	const GArray *moves = chooser->changes->diff->moves;
	g_autoptr(GPtrArray) all = g_ptr_array_new();

	for (guint i = 0; i < chooser->specs->len; i++) {
		const struct pathspec *spec = chooser->specs->pdata[i];

		if (!spec->is_glob)
			g_ptr_array_add(all, spec->path);

		/* A directory that moved is a rename too. */
		for (guint j = 0; j < moves->len; j++) {
			const struct move *move = &g_array_index(moves, struct move, j);

			if (pathspec_covers(spec, move->from) || pathspec_covers(spec, move->to)) {
				g_ptr_array_add(all, (void *)move->from);
				g_ptr_array_add(all, (void *)move->to);
			}
		}
	}
	g_ptr_array_sort(all, path_compare_elements);
	for (guint i = 0; i < all->len; i++)
		if (!sorted_last_holds(chooser->swept, all->pdata[i]))
			g_ptr_array_add(chooser->swept, all->pdata[i]);
}

/* Going through sorted paths, keeps *inside at the outermost of marked that holds path. */
static bool track(const char **inside, GHashTable *marked, const char *path)
{
	if (!*inside || !path_within(path, *inside))
		*inside = g_hash_table_contains(marked, path) ? path : NULL;
	return *inside;
}

static void find_topmost(const struct chooser *chooser, GPtrArray *paths)
{
	const GPtrArray *entries = chooser->changes->diff->entries, *spared = chooser->spared;
	const char *haven = NULL;

	for (guint i = 0, next = 0; i < entries->len; i++) {
		const char *path = ((struct diff_entry *)entries->pdata[i])->path;
		bool goes = !chooser->specs->len || sorted_holder(chooser->swept, path);
		bool is_safe = track(&haven, chooser->havens, path);

		while (next < spared->len && path_compare(spared->pdata[next], path) < 0)
			next++;
		if (sorted_last_holds(paths, path) ||
		    (next < spared->len && path_within(spared->pdata[next], path)))
			continue;
		if ((goes && !is_safe) || g_hash_table_contains(chooser->named, path))
			g_ptr_array_add(paths, (void *)path);
	}
}

static int choice_make(struct choice *choice, const struct changes *changes,
		       const char *const *operands, bool keep_ignored, struct ws_error *err)
{
	__attribute__((cleanup(chooser_clear))) struct chooser chooser = {
		.changes = changes,
		.specs = pathspecs_resolve(changes->diff, operands),
		.named = g_hash_table_new(g_str_hash, g_str_equal),
		.swept = g_ptr_array_new(),
		.havens = g_hash_table_new(g_str_hash, g_str_equal),
		.spared = g_ptr_array_new(),
	};

	*choice = (struct choice){ .paths = g_ptr_array_new() };
	for (guint i = 0; i < chooser.specs->len; i++) {
		int rc = check_matches(changes, chooser.specs->pdata[i], err);

		if (rc < 0)
			return rc;
	}
	find_swept(&chooser);
	sort_changes(&chooser, keep_ignored, choice);
	follow_index(&chooser);
	follow_databases(&chooser);
	find_topmost(&chooser, choice->paths);
	return 0;
}

static void choice_clear(struct choice *choice)
{
	g_clear_pointer(&choice->paths, g_ptr_array_unref);
}

struct discard {
	const struct ws_discard_options *options;
	struct ws_discard_result *result;
	bool takes_tmp;
	int64_t generation; /* of its edit */
};

/* Takes the lock first: waiting for it may take long, and a run may start meanwhile. */
static int lock_idle(struct ws_workspace *ws, struct ws_error *err)
{
	int rc = ws_lock(ws, true, err);

	return rc < 0 ? rc
		      : require_idle(ws, "discard the whole workspace",
				     "End it first, or name what to drop: 'cowfs discard PATH'.",
				     err);
}

int discard_follow(struct ws_workspace *ws, const struct layer_diff *diff, const GPtrArray *paths,
		   struct ws_error *err)
{
	scoped(layer) layer = layer_open(ws->store, diff->policy);

	for (guint i = 0; i < paths->len; i++) {
		int rc = layer_follow(layer, paths->pdata[i]);

		if (rc == 0)
			continue;
		g_autofree char *what =
			g_strdup_printf("cannot discard '%s'", (char *)paths->pdata[i]);
		store_fail(ws->store, err, rc, what);
		if (rc == -ENOTDIR)
			ws_hint(err, "A file stands where its directory was. Discard that one.");
		return rc;
	}
	return remove_empty_parents(layer, diff, NULL, paths);
}

static int drop_some(struct ws_workspace *ws, const struct changes *changes,
		     const struct choice *choice, const struct discard *discard,
		     struct ws_error *err)
{
	int64_t generation = store_counters(ws->store)->generation;
	json_t *detail =
		json_pack("{so sI sb}", "paths", record_paths(discard->options->paths), "changes",
			  (json_int_t)choice->taken, "purged", discard->options->purge);
	int64_t id = discard->options->purge
			     ? log_add(ws->store, "discard", generation, detail)
			     : record_edit(ws->store, "discard", generation, detail);
	int rc = id < 0 ? (int)id : discard_follow(ws, changes->diff, choice->paths, err);

	return rc < 0 || !discard->options->purge ? rc : gc_after_purge(ws->store, generation);
}

static int edit_some(struct ws_workspace *ws, int64_t generation, void *context,
		     struct ws_error *err)
{
	struct discard *discard = context;
	const struct changes_query query = { .at = generation - 1, .quick = true };
	scoped(changes) changes = NULL;
	scoped_choice choice = { 0 };
	int rc = changes_load(&changes, ws, &query, err);

	if (rc == 0)
		rc = choice_make(&choice, changes, discard->options->paths,
				 discard->options->keep_ignored, err);
	if (rc != 0)
		return rc;
	discard->generation = generation;
	discard->result->dropped = choice.paths->len || (discard->takes_tmp && shelf_is_needed(ws));
	discard->result->changes = choice.taken;
	discard->result->spared = choice.spared;
	return discard->result->dropped ? drop_some(ws, changes, &choice, discard, err) : 0;
}

static int discard_some(struct ws_workspace *ws, const struct ws_discard_options *options,
			struct ws_discard_result *result, struct ws_error *err)
{
	struct discard discard = { .options = options, .result = result };

	if (!ws->dir)
		return edit_some(ws, GENERATION_NOW, &discard, err);

	int rc = *options->paths ? ws_lock(ws, true, err) : lock_idle(ws, err);
	discard.takes_tmp = !*options->paths;
	if (rc == 0)
		rc = ws_edit(ws, edit_some, &discard, err);
	if (rc == 0 && discard.takes_tmp && result->dropped)
		rc = shelf_put(ws, discard.generation, err);
	if (rc < 0 || !options->purge)
		return rc;

	ws_unlock(ws);
	rc = gc_if_due(ws, err);
	result->lingers = contents_ended_since(ws->store, discard.generation) > 0;
	return rc;
}

static int edit_all(struct ws_workspace *ws, int64_t generation, void *context,
		    G_GNUC_UNUSED struct ws_error *err)
{
	struct discard *discard = context;
	int rc = rows_exist(ws->store) ?: shelf_is_needed(ws);

	if (rc <= 0)
		return rc;
	discard->generation = generation;
	discard->result->dropped = true;
	int64_t saved = record_edit(ws->store, "discard", generation, json_pack("{s[]}", "paths"));
	rc = saved < 0 ? (int)saved : rows_end_all(ws->store);

	/* A daemon reads the rows as soon as the pause ends. */
	return rc < 0 || ws->pause < 0 ? rc : rows_finish_ending(ws->store);
}

/* Takes constant time: the rows are ended when the store is next opened, as gc does. */
static int discard_all(struct ws_workspace *ws, struct ws_discard_result *result,
		       struct ws_error *err)
{
	struct discard discard = { .result = result };

	result->changes = -1;
	if (!ws->dir)
		return 0;

	int rc = lock_idle(ws, err);
	if (rc == 0)
		rc = ws_edit(ws, edit_all, &discard, err);
	return rc < 0 || !result->dropped ? rc : shelf_put(ws, discard.generation, err);
}

/* Copies out the kept files that a killed run left in the layer, such as a refreshed login. */
static void rescue_kept(struct ws_workspace *ws, const struct ws_discard_options *options)
{
	struct ws_error err = { 0 };

	if (keep_catch_up(ws, &err) < 0)
		ws_warn(ws, err.hint[0] ? err.hint : NULL, "%s", err.message);
	if (!ws->store || !options->truncated)
		return;

	g_autoptr(GPtrArray) events = ws_take_truncations(ws, 0);
	options->truncated(ws, events);
}

/* Names the git work that the sandbox had before the discard and has no longer, or returns NULL. */
static char *describe_lost_git_work(struct ws_workspace *ws, GPtrArray *before, bool is_whole)
{
	g_autoptr(GPtrArray) gone =
		is_whole || !before->len ? g_ptr_array_ref(before) : held_gone(ws, before);

	return gone->len ? held_join(gone) : NULL;
}

int ws_discard(struct ws_workspace *ws, const struct ws_discard_options *options,
	       struct ws_discard_result *result, struct ws_error *err)
{
	bool is_whole = !*options->paths && !options->keep_ignored && !options->purge;

	if (!*options->paths)
		rescue_kept(ws, options);
	g_autoptr(GPtrArray) git_work = held_list_all(ws);
	int rc = is_whole ? discard_all(ws, result, err) : discard_some(ws, options, result, err);

	if (rc < 0)
		return rc;
	result->git_work = describe_lost_git_work(ws, git_work, is_whole);
	if (!is_whole)
		unpin_git(ws);
	return 0;
}

void ws_discard_result_clear(struct ws_discard_result *result)
{
	g_clear_pointer(&result->git_work, g_free);
}

int ws_destroy(struct ws_workspace *ws, const struct ws_discard_options *options,
	       struct ws_error *err)
{
	assert(ws->dir);
	rescue_kept(ws, options);

	int rc = lock_idle(ws, err) ?: apply_abandon(ws, err);
	if (rc == 0 && is_mounted(ws))
		rc = daemon_unmount(ws, err);
	if (rc < 0)
		return rc;

	scoped_fd lock = prune_lock(&ws->places, err);
	if (lock < 0)
		return lock;
	g_autoptr(GArray) pools = NULL;
	rc = prune_plan(ws, &pools, err);
	if (rc == 0)
		rc = ws_remove(ws, err);
	return rc < 0 ? rc : prune_pools(&ws->places, pools, err);
}
