#include "apply/plan.h"

#include "changes/follow.h"
#include "changes/git_conflicts.h"
#include "commit/commit.h"

#include <assert.h>

/* What an apply and an undo share: creating a plan, reconciling its items, and running it. */

#define MANY_FILES 2000
#define MANY_BYTES ((int64_t)64 * 1024 * 1024)

void progress_tell(const struct progress *progress, const char *activity, size_t done, size_t total)
{
	if (progress && progress->tell)
		progress->tell(activity, done, total, progress->context);
}

void progress_expect(const struct progress *progress, const char *activity, size_t files,
		     int64_t bytes)
{
	if (files >= MANY_FILES || bytes >= MANY_BYTES)
		progress_tell(progress, activity, 0, 1);
}

void progress_pause(const struct progress *progress)
{
	progress_tell(progress, "", 1, 1);
}

static void item_free(void *item)
{
	reconciled_clear(&((struct plan_item *)item)->merge);
	g_free(item);
}

int plan_new(struct plan **out, struct ws_workspace *ws, const struct layer_diff *diff,
	     const struct apply_options *options, struct ws_error *err)
{
	assert(ws_holds_apply_lock(ws) && ws_holds_verb_lock(ws));

	struct journal *journal;
	int rc = journal_create(&journal, ws, err);

	if (rc < 0)
		return rc;
	*out = g_new(struct plan, 1);
	**out = (struct plan){
		.ws = ws,
		.diff = diff,
		.options = *options,
		.items = g_ptr_array_new_with_free_func(item_free),
		.conflicts = g_array_new(false, false, sizeof(struct plan_conflict)),
		.stashed = g_ptr_array_new(),
		.journal = journal,
		.effects = g_hash_table_new(g_str_hash, g_str_equal),
	};
	return 0;
}

void plan_free(struct plan *plan)
{
	if (!plan->has_run)
		journal_discard(plan->journal);
	journal_free(plan->journal);
	g_ptr_array_unref(plan->items);
	g_array_unref(plan->conflicts);
	g_ptr_array_unref(plan->stashed);
	g_hash_table_unref(plan->effects);
	g_free(plan);
}

struct plan_item *plan_add(struct plan *plan, const struct change *change)
{
	struct plan_item *item = g_new0(struct plan_item, 1);

	item->change = *change;
	g_ptr_array_add(plan->items, item);
	return item;
}

void plan_note_conflict(struct plan *plan, const char *path, const char *why)
{
	struct plan_conflict conflict = { path, why };

	g_array_append_val(plan->conflicts, conflict);
}

const GArray *plan_conflicts(const struct plan *plan)
{
	return plan->conflicts;
}

bool plan_skips_stashed(const struct plan *plan, const struct change *change)
{
	return g_ptr_array_find(plan->stashed, change->path, NULL);
}

/* With FAVOR_MINE, cancels the deletion half of a move if the user's file wins at the new name. */
static int keep_source(const struct plan *plan, struct plan_item *item, struct ws_error *err)
{
	scoped_reconciled target = { 0 };
	int rc = reconcile_to_write(plan->diff, item->change.moved_to, FAVOR_NONE, &target, err);

	if (rc == 0 && target.verdict == REAL_CONFLICTS) {
		item->merge.verdict = REAL_CONFLICTS;
		item->merge.resolution = RESOLVE_LEAVE;
		item->merge.result = item->merge.real;
		item->merge.merged = true;
	}
	return rc;
}

int plan_reconcile(struct plan *plan, struct plan_item *item, struct ws_error *err)
{
	int rc = reconcile_to_write(plan->diff, &item->change, plan->options.commit.favor,
				    &item->merge, err);

	if (rc == 0 && item->change.moved_to && plan->options.commit.favor == FAVOR_MINE)
		rc = keep_source(plan, item, err);
	if (rc == 0 && item->merge.resolution == RESOLVE_NOT)
		plan_note_conflict(plan, item->change.path,
				   branch_describe_conflict(plan->ws, item->change.path,
							    item->merge.conflict));
	return rc;
}

int plan_change_base(const struct plan *plan, const struct plan_item *item,
		     const struct version *base, struct version *taken, struct ws_error *err)
{
	struct store *store = plan->ws->store;
	g_autoptr(GBytes) old = NULL;
	g_autoptr(GBytes) new = NULL;
	g_autoptr(GBytes) now = NULL;
	g_autoptr(GBytes) merged = NULL;

	*taken = *item->change.new;
	if (!S_ISREG(base->mode) || !S_ISREG(taken->mode) || !S_ISREG(item->change.old->mode) ||
	    version_read(store, item->change.old, &old) < 0 ||
	    version_read(store, taken, &new) < 0 || version_read(store, base, &now) < 0 ||
	    merge_text(old, now, new, FAVOR_NONE, &merged) != MERGE_CLEAN)
		return 0;
	return journal_save(plan->journal, merged, taken, err);
}

void plan_add_rebase_items(const struct plan *plan, const struct plan_item *item,
			   const struct version *taken, bool merged)
{
	const struct change *change = &item->change;
	const struct rebase *rebase = &plan->journal->rebase;
	struct rebase_item removal = { .path = item_source(item), .copy = item->copy };
	struct rebase_item write = { .path = change->path, .taken = *taken, .merged = merged };

	/* With moves, the old and the new file at one path may be in different directories. */
	if (!taken->mode || change->old_path || (change->old->mode && rebase->moves->len))
		g_array_append_val(rebase->items, removal);
	else
		write.copy = item->copy;
	if (taken->mode)
		g_array_append_val(rebase->items, write);
}

/* Warns of files that have conflict markers from a sync. Reads none if there was no sync. */
static void warn_of_markers(struct apply_report *report, const struct plan *plan)
{
	struct store *store = plan->ws->store;
	g_autoptr(GPtrArray) syncs = NULL;

	if (log_read(store, "sync", &syncs) < 0 || syncs->len == 0)
		return;
	for (guint i = 0; i < plan->items->len; i++) {
		const struct change *change = &((struct plan_item *)plan->items->pdata[i])->change;
		g_autoptr(GBytes) text = NULL;

		if (S_ISREG(change->new->mode) && version_read(store, change->new, &text) == 0 &&
		    merge_has_markers(text))
			g_ptr_array_add(
				report->warnings,
				g_strdup_printf("'%s' still has conflict markers", change->path));
	}
}

static void start_report(struct apply_report *report, const struct plan *plan)
{
	const struct commits *commits = plan->journal->commits;
	g_autofree char *stashed = plan->stashed->len ? describe_paths(plan->stashed) : NULL;

	report->changes = plan->journal->changes;
	report->summaries = g_ptr_array_new_with_free_func(g_free);
	report->warnings = g_ptr_array_new_with_free_func(g_free);
	report->marked = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		if (record->summary)
			g_ptr_array_add(report->summaries, g_strdup(record->summary));
	}
	for (guint i = 0; commits->warnings && i < commits->warnings->len; i++)
		g_ptr_array_add(report->warnings, g_strdup(commits->warnings->pdata[i]));
	for (guint i = 0; i < plan->items->len; i++) {
		const struct plan_item *item = plan->items->pdata[i];

		if (item->merge.markers)
			g_ptr_array_add(report->marked, g_strdup(item->change.path));
	}
	warn_of_markers(report, plan);
	if (stashed)
		g_ptr_array_add(
			report->warnings,
			g_strdup_printf("left %s as you have it: " STASHED_REASON, stashed));
}

static bool is_empty(const struct plan *plan)
{
	const struct commits *commits = plan->journal->commits;

	return !plan->journal->undoes && !plan->items->len && !commits->records->len &&
	       !commits->marks->len;
}

int plan_run(struct plan *plan, struct apply_report *report, struct ws_error *err)
{
	struct journal *journal = plan->journal;
	struct ws_error why;

	start_report(report, plan);
	if (plan->options.commit.dry_run || is_empty(plan))
		return 0;

	int rc = plan_check_side_files(plan, err)
			 ?: secrets_keep_hidden(plan->ws, journal, report->warnings, err);
	plan->has_run = rc >= 0;
	if (plan->has_run)
		rc = transaction_run(plan->ws, journal, &plan->options.progress, report, err);
	/* A journal that is left for recovery may still move files. */
	if (!plan->has_run || access(journal->dir, F_OK) < 0)
		secrets_prune_rules(plan->ws, journal);
	if (rc < 0)
		return rc;
	if (!journal->undoes && !plan->options.commit.refs &&
	    follow_git(plan->ws, report->warnings, &why) < 0)
		g_ptr_array_add(report->warnings, g_strdup(why.message));
	commits_run_post_commit(journal->commits, report->warnings);
	apply_expire(plan->ws, time_now() - UNDO_DAYS * NS_PER_DAY);
	return 0;
}

void apply_report_clear(struct apply_report *report)
{
	g_clear_pointer(&report->summaries, g_ptr_array_unref);
	g_clear_pointer(&report->warnings, g_ptr_array_unref);
	g_clear_pointer(&report->marked, g_ptr_array_unref);
	g_clear_pointer(&report->history, g_free);
}
