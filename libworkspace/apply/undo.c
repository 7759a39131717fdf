#include "apply/plan.h"

#include "base/path.h"
#include "changes/changes.h"
#include "changes/database.h"
#include "commit/commit.h"
#include "layer/moves.h"
#include "session/edit.h"

/*
 * An undo is an apply of the opposite changes, from each effect's after to its before. They are
 * reconciled with the real files as usual, so later edits survive. Read undo() first.
 */
struct undoing {
	struct plan *plan;
	const struct journal *done;  /* of the apply that is undone */
	struct layer_diff *opposite; /* its effects, reversed */
	struct layer_diff *layer;    /* the workspace as it is now */
	struct moves *moves;
	struct ws_error *err;
};

/* Returns the version that the apply wrote: the real file itself, if it is unchanged since. */
static struct version as_written(const struct file_effect *effect, GStringChunk *strings)
{
	const struct fingerprint *placed = &effect->placed;
	struct version real;

	if (effect->after.mode && !S_ISDIR(effect->after.mode) &&
	    version_of_real(&real, effect->path, strings) == 0 && real.mode == effect->after.mode &&
	    real.fingerprint.ino == placed->ino && real.size == placed->size &&
	    real.mtime == placed->mtime) {
		real.content = effect->after.content;
		return real;
	}
	return effect->after;
}

/* Adds a reversed entry for each effect. Sockets and devices are not restored. */
static void fill_opposite(struct layer_diff *diff, const GPtrArray *effects)
{
	for (guint i = 0; i < effects->len; i++) {
		const struct file_effect *effect = effects->pdata[i];
		struct diff_entry *entry = g_new0(struct diff_entry, 1);
		uint32_t mode = effect->before.mode;

		entry->path = effect->path;
		entry->old = as_written(effect, diff->strings);
		if (!S_ISSOCK(mode) && !S_ISCHR(mode) && !S_ISBLK(mode))
			entry->new = effect->before;
		g_ptr_array_add(diff->entries, entry);
	}
	g_ptr_array_sort(diff->entries, diff_entries_compare);
}

/* Whether the undo's moves vacate path, or take something out of the directory there. */
static bool is_moved_off(const struct undoing *undoing, const char *path)
{
	const GArray *list = undoing->plan->journal->rebase.moves;
	const struct diff_entry *entry = layer_diff_find(undoing->opposite, path);

	for (guint i = 0; entry && S_ISDIR(entry->old.mode) && i < list->len; i++)
		if (path_within(g_array_index(list, struct move, i).from, path))
			return true;
	return !moves_carry(undoing->moves, path, path);
}

/* Adds an item for change, and reconciles it unless the moves clear its path. */
static int add(const struct undoing *undoing, const struct change *change)
{
	struct store *store = undoing->opposite->store;
	struct plan_item *item = plan_add(undoing->plan, change);

	item->change.is_database =
		version_is_database(store, change->old) || version_is_database(store, change->new);
	if (!change->old->mode && is_moved_off(undoing, change->path)) {
		item->merge =
			(struct reconciled){ .resolution = RESOLVE_WRITE, .result = *change->new };
		return 0;
	}
	int rc = plan_reconcile(undoing->plan, item, undoing->err);

	/* The view can reuse the content that was applied, and needs no new copy. */
	if (item->merge.verdict == REAL_UNCHANGED && !item->change.is_database)
		item->copy = item->change.old->content;
	return rc;
}

/* Adds the items for a reversed entry: two if a file and a directory swap. */
static int add_entry(const struct undoing *undoing, const struct diff_entry *entry)
{
	struct change change = { .path = entry->path, .old = &entry->old, .new = &entry->new };

	if ((!entry->old.mode && !entry->new.mode) || database_of_sidecar(undoing->opposite, entry))
		return 0;
	if (!entry->old.mode || !entry->new.mode ||
	    S_ISDIR(entry->old.mode) == S_ISDIR(entry->new.mode))
		return add(undoing, &change);

	struct change deletion = { .path = entry->path, .old = &entry->old, .new = &no_version };
	change.old = &no_version;
	return add(undoing, &deletion) ?: add(undoing, &change);
}

/* Returns the entry of a renamed file's old path, if a plain rename can take the file back. */
static const struct diff_entry *find_old_name(const struct undoing *undoing,
					      const struct file_effect *effect)
{
	const struct diff_entry *name =
		effect->came_from ? layer_diff_find(undoing->opposite, effect->came_from) : NULL;
	struct file_info info;

	if (!name || effect->before.mode || name->old.mode || !name->new.mode ||
	    S_ISDIR(name->new.mode) || real_stat(name->path, &info) != -ENOENT)
		return NULL;
	return name;
}

/* Adds the items of the undo: first the renames, then all other entries. */
static int add_items(const struct undoing *undoing)
{
	const GPtrArray *effects = undoing->done->effects, *entries = undoing->opposite->entries;
	g_autoptr(GHashTable) renamed = g_hash_table_new(NULL, NULL);
	const char *needed = bare_find_needed_object(undoing->opposite);
	int rc = 0;

	if (needed)
		return ws_refuse(undoing->err, EEXIST,
				 "cannot undo the apply: your newer refs may need '%s'", needed);
	for (guint i = 0; rc == 0 && i < effects->len; i++) {
		const struct file_effect *effect = effects->pdata[i];
		const struct diff_entry *from = layer_diff_find(undoing->opposite, effect->path);
		const struct diff_entry *to = find_old_name(undoing, effect);

		if (!to)
			continue;
		g_hash_table_add(renamed, (void *)from);
		g_hash_table_add(renamed, (void *)to);
		rc = add(undoing, &(struct change){ .path = to->path,
						    .old_path = from->path,
						    .old = &from->old,
						    .new = &to->new });
	}
	for (guint i = 0; rc == 0 && i < entries->len; i++)
		if (!g_hash_table_contains(renamed, entries->pdata[i]))
			rc = add_entry(undoing, entries->pdata[i]);
	if (rc == 0)
		plan_add_side_files(undoing->plan);
	return rc;
}

/* Fails with a message about the plan's first conflict. */
static int refuse(const struct undoing *undoing)
{
	const GArray *conflicts = undoing->plan->conflicts;
	const char *path = g_array_index(conflicts, struct plan_conflict, 0).path;
	const struct diff_entry *entry = layer_diff_find(undoing->opposite, path);
	g_autofree char *more =
		conflicts->len > 1 ? g_strdup_printf(" (and %u more)", conflicts->len - 1) : NULL;

	if (g_array_index(conflicts, struct plan_conflict, 0).why ==
	    conflict_describe(CONFLICT_IN_USE)) {
		ws_refuse(undoing->err, EBUSY,
			  "cannot undo the apply: a program of yours has '%s' open", path);
		ws_hint(undoing->err, "Nothing was changed. End that program first.");
		return -EBUSY;
	}
	ws_refuse(undoing->err, EEXIST,
		  "cannot undo the apply: later changes to '%s'%s do not merge with that", path,
		  more ?: "");
	if (entry && entry->new.origin)
		ws_hint(undoing->err,
			"Nothing was changed. Take them back first, or use the old file: %s",
			entry->new.origin);
	else
		ws_hint(undoing->err,
			"Nothing was changed. Take them back, or move the file away.");
	return -EEXIST;
}

/* If the user has already reverted the real file, notes that the layer must get the change back. */
static void note_reverted(const struct undoing *undoing, const struct plan_item *item)
{
	const struct change *change = &item->change;
	struct diff_entry lost = { .path = change->path, .old = *change->new, .new = *change->old };
	const char *origin = lost.new.content ? NULL : lost.new.origin;

	if (item->merge.verdict != REAL_EQUAL || item->merge.hidden || change->old_path ||
	    change_is_dir(change) || (origin && !path_within(origin, undoing->plan->ws->dir)))
		return;
	lost.old.fingerprint = lost.new.fingerprint = (struct fingerprint){ 0 };
	g_array_append_val(undoing->plan->journal->dropped, lost);
}

/* Makes the restored file the path's base, without the user's edits that the view has not seen. */
static int add_rebase_item(const struct undoing *undoing, const struct plan_item *item)
{
	const struct diff_entry *entry = layer_diff_find(undoing->layer, item->change.path);
	const struct file_effect *effect =
		g_hash_table_lookup(undoing->plan->effects, item->change.path);
	struct version taken = item->written.mode ? item->written : item->merge.result;
	bool merged = false;
	int rc = 0;

	if (effect && effect->hidden) {
		taken = no_version;
		merged = true;
	} else if (entry && S_ISREG(entry->old.mode) && S_ISREG(taken.mode) &&
		   version_same_data(undoing->layer->store, &entry->old, &item->merge.real) != 1) {
		rc = plan_change_base(undoing->plan, item, &entry->old, &taken, undoing->err);
		merged = true;
	} else if (!entry) {
		note_reverted(undoing, item);
	}
	plan_add_rebase_items(undoing->plan, item, &taken, merged);
	return rc;
}

/* Copies the old journal's archived and hidden flags and its dropped changes to the new one. */
static void copy_flags(const struct undoing *undoing)
{
	const struct journal *done = undoing->done;

	for (guint i = 0; i < done->effects->len; i++) {
		const struct file_effect *old = done->effects->pdata[i];
		struct file_effect *effect = g_hash_table_lookup(undoing->plan->effects, old->path);

		if (effect) {
			effect->archived = old->archived && !effect->hidden;
			effect->hidden = old->hidden;
		}
	}
	/* A path that the sandbox has changed since holds newer work, which stays. */
	for (guint i = 0; i < done->dropped->len; i++) {
		const struct diff_entry *dropped =
			&g_array_index(done->dropped, struct diff_entry, i);

		if (!layer_diff_find(undoing->layer, dropped->path))
			g_array_append_vals(undoing->plan->journal->dropped, dropped, 1);
	}
}

/* Adds a move for each large file that is renamed back, so that the view needs no copy of it. */
static void note_kept_inodes(const struct plan *plan)
{
	const struct journal *journal = plan->journal;

	for (guint i = 0; i < journal->steps->len; i++) {
		const struct step *step = journal->steps->pdata[i];

		if (step_keeps_inode(step))
			g_array_append_vals(
				journal->rebase.moves,
				&(struct move){ step->item->change.old_path, step->path }, 1);
	}
}

static int add_rebase_items(const struct undoing *undoing)
{
	const GPtrArray *items = undoing->plan->items;
	int rc = 0;

	copy_flags(undoing);
	note_kept_inodes(undoing->plan);
	for (guint i = 0; rc == 0 && i < items->len; i++)
		rc = add_rebase_item(undoing, items->pdata[i]);
	return rc;
}

/* Fills in the undo's journal from the apply's, and reverses the moves. */
static void start_journal(struct journal *journal, const struct journal *done, int64_t event)
{
	g_autofree char *message = g_strdup_printf("Undo: %s", done->message);

	journal->undoes = event;
	journal->undone_name = done->name;
	journal->changes = done->changes;
	journal->message = journal_keep(journal, message);
	for (guint i = 0; i < done->rebase.moves->len; i++) {
		const struct move *move = &g_array_index(done->rebase.moves, struct move, i);

		g_array_append_vals(journal->rebase.moves, &(struct move){ move->to, move->from },
				    1);
	}
}

/* An undo from start to end. Only plan_run() changes real files, refs or the layer. */
static int undo(struct undoing *undoing, struct apply_report *report)
{
	struct plan *plan = undoing->plan;
	struct journal *journal = plan->journal;
	scoped(moves) moves = moves_index(journal->rebase.moves);

	undoing->moves = moves;
	fill_opposite(undoing->opposite, undoing->done->effects);

	int rc = add_items(undoing);
	if (rc == 0 && plan->conflicts->len)
		return refuse(undoing);
	if (rc == 0)
		rc = commits_prepare_undo(&journal->commits, undoing->done->commits,
					  undoing->done->dir, journal->dir, undoing->err);
	if (rc == 0)
		rc = plan_schedule(plan, undoing->err);
	if (rc == 0)
		rc = plan_stage(plan, undoing->err);
	if (rc == 0)
		rc = add_rebase_items(undoing);
	return rc ?: plan_run(plan, report, undoing->err);
}

/* Loads the undo record of an "apply" event. */
static int load_done(struct journal **out, const struct ws_workspace *ws, const struct event *event,
		     struct ws_error *err)
{
	const char *name = json_string_value(json_object_get(event->detail, "data"));
	g_autofree char *dir = name ? journal_record_dir(ws, name) : NULL;
	int state = dir ? journal_load(out, dir, err) : JOURNAL_PREPARING;

	if (state < 0 || state == JOURNAL_COMMITTED)
		return MIN(state, 0);
	ws_refuse(err, ENOENT,
		  "cannot undo the apply: it is more than %d days old, or another workspace's",
		  UNDO_DAYS);
	return -ENOENT;
}

/* Whether the apply created this path in the repository at top, or as a parent directory of it. */
static bool came_with_import(const struct journal *done, const struct file_effect *effect,
			     const char *top)
{
	const GArray *moves = done->rebase.moves;

	if (effect->before.mode || effect->came_from)
		return false;
	for (guint i = 0; i < moves->len; i++)
		if (path_within(effect->path, g_array_index(moves, struct move, i).to))
			return false;
	return path_within(effect->path, top) || path_within(top, effect->path);
}

/* Whether a file that the apply wrote within top has since been removed. */
static bool lacks_a_file(const struct journal *done, const char *top)
{
	for (guint i = 0; i < done->effects->len; i++) {
		const struct file_effect *effect = done->effects->pdata[i];
		struct file_info info;

		if (effect->after.mode && path_within(effect->path, top) &&
		    real_is_missing(real_stat(effect->path, &info)))
			return true;
	}
	return false;
}

/* Marks the repositories within top as staying, and drops their files from done. */
static void keep_import(struct journal *done, const char *top)
{
	const GPtrArray *records = done->commits->records;

	for (guint i = 0; i < records->len; i++) {
		struct commit_record *record = records->pdata[i];

		record->stays |= record->import_dir && path_within(record->top, top);
	}
	for (guint i = done->effects->len; i-- > 0;)
		if (came_with_import(done, done->effects->pdata[i], top))
			g_ptr_array_remove_index(done->effects, i);
}

/*
 * Finds the repositories that the apply imported and that the user has since worked in. Marks their
 * records and drops their files from done, so that the undo removes neither. The times are those of
 * import_was_used().
 */
static int keep_used_imports(struct journal *done, int64_t time, int64_t undone,
			     struct ws_error *err)
{
	for (guint i = 0; i < done->commits->records->len; i++) {
		const struct commit_record *record = done->commits->records->pdata[i];

		if (!record->import_dir || access(record->git_dir, F_OK) < 0)
			continue;

		int rc = lacks_a_file(done, record->top)
				 ? 1
				 : import_was_used(record, time, undone, err);
		if (rc < 0)
			return rc;
		if (rc > 0)
			keep_import(done, record->top);
	}
	return 0;
}

int apply_undo(struct ws_workspace *ws, const struct event *event, const struct progress *progress,
	       struct apply_report *report, struct ws_error *err)
{
	const struct apply_options options = { .progress = progress ? *progress
								    : (struct progress){ 0 } };
	const struct policy *policy;
	scoped(journal) done = NULL;
	scoped(layer_diff) layer = NULL;
	int rc = load_done(&done, ws, event, err) ?: ws_policy(ws, &policy, err);

	if (rc == 0)
		rc = keep_used_imports(done, event->time, log_latest_time(ws->store, "undo"), err);
	if (rc != 0)
		return rc;
	int64_t generation = ws_freeze(ws, err);
	if (generation < 0)
		return (int)generation;
	rc = layer_diff_load(&layer, ws->store, policy, generation, err);
	if (rc < 0)
		return rc;

	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
	struct layer_diff opposite = {
		.store = ws->store,
		.policy = policy,
		.generation = generation,
		.entries = entries,
		.strings = done->strings,
	};
	scoped(plan) plan = NULL;

	rc = plan_new(&plan, ws, &opposite, &options, err);
	if (rc < 0)
		return rc;
	start_journal(plan->journal, done, event->id);
	return undo(&(struct undoing){ plan, done, &opposite, layer, NULL, err }, report);
}
