#include "apply/plan.h"

#include "commit/commit.h"

#include <assert.h>

/*
 * The way into an apply: read apply_changes() first. The functions above it prepare the commits,
 * and record each applied path's next base (layer/rebase.h).
 */

/* Whether the real file gets conflict markers, or keeps the user's side of a conflict. */
static bool stays_in_conflict(const struct plan_item *item)
{
	const struct reconciled *merge = &item->merge;

	return merge->markers ||
	       (merge->verdict == REAL_CONFLICTS && merge->resolution == RESOLVE_LEAVE);
}

static bool is_committable(const struct plan_item *item)
{
	return !stays_in_conflict(item) && !item->merge.hidden && !item->change.repo_ignores &&
	       !(item->change.flags & FLAGS_DISPOSABLE);
}

/* Marks path, which may be NULL, for the private history if it belongs there. */
static void mark_archived(const struct plan *plan, const char *path)
{
	struct file_effect *effect = path ? g_hash_table_lookup(plan->effects, path) : NULL;

	if (effect && !effect->hidden && archive_accepts(path))
		effect->archived = true;
}

/* Announces a large commit, unless an editor or a hook will need the terminal. */
static void expect_commits(const struct plan *plan, const GArray *files)
{
	const struct commit_options *options = &plan->options.commit;
	int64_t bytes = 0;

	if (options->no_commit || options->edit || options->verify)
		return;
	for (guint i = 0; i < files->len; i++)
		bytes += g_array_index(files, struct commit_file, i).taken.size;
	progress_expect(&plan->options.progress, "Committing", files->len, bytes);
}

/* With FAVOR_MINE, commits the merge result, so that the rejected lines stay out of the commit. */
static int leave_out_rejected(const struct plan *plan, const struct plan_item *item,
			      struct commit_file *file, struct ws_error *err)
{
	if (plan->options.commit.favor != FAVOR_MINE || item->merge.verdict != REAL_CONFLICTS ||
	    file->in_conflict || !item->merge.bytes)
		return 0;
	file->base = item->merge.real;
	file->taken = item->merge.result;
	return journal_save(plan->journal, item->merge.bytes, &file->taken, err);
}

/* Gives the journal its message and count. Marks uncommitted files for the private history. */
static void note_commits(const struct plan *plan, const GArray *files)
{
	const struct commit_options *options = &plan->options.commit;
	struct journal *journal = plan->journal;

	journal->message = journal->commits->message ?: "Apply changes";
	for (guint i = 0; i < files->len && !options->no_commit; i++) {
		const struct commit_file *file = &g_array_index(files, struct commit_file, i);

		if (file->committed || file->skip_commit || item_is_secret(plan->items->pdata[i]))
			continue;
		mark_archived(plan, file->path);
		mark_archived(plan, file->old_path);
	}
	/* Changes of a directory's mode count only if there are no others. */
	journal->changes = journal->changes ?: plan->items->len;
	if (options->branch) {
		journal->changes = 0;
		for (guint i = 0; i < files->len; i++)
			journal->changes += g_array_index(files, struct commit_file, i).committed;
	}
}

/* Writes the git objects for the picked items, and puts the ref updates in the journal. */
static int prepare_commits(struct plan *plan, struct ws_error *err)
{
	struct journal *journal = plan->journal;
	g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct commit_file));
	const struct commit_request request = {
		.changes = plan->changes,
		.files = files,
		.scope = plan->options.scope,
		.dir = journal->dir,
		.options = plan->options.commit,
	};

	/* Items without a listed change come last, so files[i] belongs to items[i]. */
	for (guint i = 0; i < plan->items->len; i++) {
		const struct plan_item *item = plan->items->pdata[i];
		struct commit_file file = {
			.path = item->change.path,
			.old_path = item->change.old_path,
			.base = *item->change.old,
			.taken = *item->change.new,
			.partial = item->is_partial,
			.skip_commit = !is_committable(item),
			.in_conflict = stays_in_conflict(item),
		};
		int rc = leave_out_rejected(plan, item, &file, err);

		if (rc < 0)
			return rc;
		if (item->listed)
			g_array_append_val(files, file);
	}

	expect_commits(plan, files);
	int rc = request.options.refs ? refs_prepare(&journal->commits, &request, err)
				      : commits_prepare(&journal->commits, &request, err);
	progress_pause(&plan->options.progress);
	if (rc < 0)
		return rc;
	note_commits(plan, files);
	return 0;
}

/* Saves the layer's state of path, which may be NULL, so that an undo can put it back. */
static void save_for_undo(const struct plan *plan, const char *path)
{
	const struct diff_entry *entry = path ? layer_diff_find(plan->diff, path) : NULL;

	if (entry && !S_ISDIR(entry->new.mode) && (entry->new.content || !entry->new.origin))
		g_array_append_vals(plan->journal->dropped, entry, 1);
}

/*
 * Finds the item's new base. That is normally its new side. But if a sync or discard has changed
 * the base since the checkpoint that is applied, the change is merged into the present base.
 */
static int find_next_base(const struct plan *plan, const struct plan_item *item,
			  struct version *taken, struct ws_error *err)
{
	struct store *store = plan->ws->store;
	scoped_base_row row = { 0 };

	*taken = *item->change.new;
	if (item->merge.verdict != REAL_MERGES || !item->merge.bytes)
		return 0;

	int rc = base_get(store, GENERATION_NOW, item_source(item), &row);
	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the layer");

	struct version base = rc ? version_of_base(&row, plan->diff->strings) : item->merge.real;
	return version_same_data(store, &base, item->change.old) == 1
		       ? 0
		       : plan_change_base(plan, item, &base, taken, err);
}

/* Gives the journal each item's new base, and the changes that an undo could not rebuild. */
static int add_rebase_items(const struct plan *plan, struct ws_error *err)
{
	for (guint i = 0; i < plan->items->len; i++) {
		const struct plan_item *item = plan->items->pdata[i];
		struct version taken;
		int rc = find_next_base(plan, item, &taken, err);

		if (rc < 0)
			return rc;
		plan_add_rebase_items(plan, item, &taken, item->merge.merged);
		if (item->merge.verdict == REAL_CONFLICTS || item_is_secret(item)) {
			save_for_undo(plan, item->change.path);
			save_for_undo(plan, item->change.old_path);
		}
	}
	return 0;
}

int apply_changes(struct plan **out, const struct changes *changes, const GArray *picks,
		  const struct apply_options *options, struct apply_report *report,
		  struct ws_error *err)
{
	bool writes_files = !options->commit.branch;

	/* Reconcile the picks with the real files, and turn them into steps. */
	int rc = plan_gather(out, changes, picks, options, err);
	struct plan *plan = *out;
	if (rc == 0 && writes_files && !plan->conflicts->len)
		rc = plan_schedule_with_moves(plan, err);
	progress_pause(&options->progress);
	if (rc != 0)
		return rc;

	rc = options->check(plan, options->context, err);
	if (rc != 0)
		return rc;
	assert(!plan->conflicts->len);

	/* Prepare the commits, the new files and the rebase. No real file or ref changes yet. */
	rc = prepare_commits(plan, err);
	if (rc == 0 && !options->commit.dry_run)
		rc = plan_stage(plan, err);
	if (rc == 0 && writes_files)
		rc = add_rebase_items(plan, err);
	if (rc == 0)
		rc = layer_diff_check(changes->diff, err);
	if (rc < 0)
		return rc;
	if (!writes_files && !plan->journal->commits->records->len)
		g_ptr_array_set_size(plan->items, 0);

	/* Write the journal, move the refs, run the steps and rebase the layer: all or nothing. */
	return plan_run(plan, report, err);
}
