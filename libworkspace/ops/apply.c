/*
 * The apply and review verbs. Both end in apply_picks(), which calls apply_changes():
 *
 *   ws_apply()              apply_selected() -> apply_picks()
 *   ws_apply() with choose  apply_selected() -> apply_chosen() -> apply_picks()
 *   ws_review_finish()      apply_chosen() -> apply_picks()
 */

#include "apply/apply.h"

#include "changes/git_work.h"
#include "changes/groups.h"
#include "changes/reconcile.h"
#include "history.h"
#include "keep/keep.h"
#include "run.h"
#include "session/edit.h"
#include "store/rewind.h"

#include <assert.h>

struct apply_job {
	const struct changes *changes;
	const struct ws_apply_options *options;
	const char *const *scope;          /* as in struct apply_options */
	const struct selection *selection; /* NULL in a review, and with refs */
	GArray *losses;                    /* struct plan_loss; set within apply_picks() */
};

static void report_result(const struct apply_job *job, struct ws_apply_result result)
{
	result.selection = job->selection;
	if (job->options->finished)
		job->options->finished(&result, job->options->context);
}

/* The picked changes with each move as one rename, and without implied directories. */
static GPtrArray *picks_for_people(const struct changes *changes, const GArray *picks,
				   const struct plan *plan)
{
	GPtrArray *list = g_ptr_array_new();

	for (guint i = 0; i < picks->len; i++) {
		const struct change *change = g_array_index(picks, struct pick, i).change;
		struct change *joined = change_as_rename(changes, change);

		if (!change->implied && joined->moved_to != change &&
		    !(plan && plan_skips_stashed(plan, change)))
			g_ptr_array_add(list, joined);
	}
	return list;
}

static int check_conflicts(const struct apply_job *job, const struct plan *plan,
			   struct ws_error *err)
{
	const GArray *conflicts = plan_conflicts(plan);
	struct ws_apply_result result = { .conflicts = conflicts, .only_in_use = true };

	if (!conflicts->len)
		return 0;
	for (guint i = 0; i < conflicts->len; i++)
		if (g_array_index(conflicts, struct plan_conflict, i).why !=
		    conflict_describe(CONFLICT_IN_USE))
			result.only_in_use = false;
	report_result(job, result);
	return ws_refuse(err, ECANCELED, "cannot apply: there are conflicts with the real files");
}

/* Warns if the sandbox's commits will land on another branch, or hold more than a diff shows. */
static void warn_of_commits(const struct apply_job *job)
{
	const struct ws_apply_options *options = job->options;
	g_autoptr(GPtrArray) list = ws_git_work(job->changes);

	for (guint i = 0; i < list->len; i++) {
		const struct gitstate_work *work = list->pdata[i];
		g_autoptr(GPtrArray) lines = unreviewed_describe(work->unreviewed);

		if (!scope_covers(job->scope, work->top))
			continue;
		if (work->has_switched && !options->commit.branch && options->other_branch)
			options->other_branch(work, options->context);
		for (guint k = 0; k < lines->len; k++)
			ws_warn(job->changes->ws, NULL, UNREVIEWED_WARNING, work->top,
				(char *)lines->pdata[k]);
	}
}

/* Fills losses, and lets the caller stop the apply if there are any. */
static int confirm_losses(const struct ws_apply_options *options, struct plan *plan, GArray *losses,
			  struct ws_error *err)
{
	bool writes_files = !options->commit.branch && !options->commit.refs;
	int rc = writes_files ? plan_find_losses(plan, losses, err) : 0;

	if (rc == 0 && losses->len && options->confirm &&
	    !options->confirm(losses, options->context))
		return ws_refuse(err, ECANCELED, "the apply was not confirmed");
	return rc;
}

/* The callback apply_options.check: stops at conflicts, and confirms losses. */
static int check_plan(struct plan *plan, void *context, struct ws_error *err)
{
	const struct apply_job *job = context;
	int rc = check_conflicts(job, plan, err);

	if (rc == 0 && job->options->commit.keep_commits)
		warn_of_commits(job);
	return rc ?: confirm_losses(job->options, plan, job->losses, err);
}

/* Runs apply_changes(), and reports its result. Hold apply_lock_and_recover(). */
static int apply_picks(struct apply_job job, const GArray *picks, struct ws_error *err)
{
	const struct ws_apply_options *options = job.options;
	const struct apply_options plan_options = { options->commit, job.scope, options->progress,
						    check_plan, &job };
	g_autoptr(GArray) losses = g_array_new(false, false, sizeof(struct plan_loss));
	scoped(plan) plan = NULL;
	scoped_report report = { 0 };

	job.losses = losses;
	int rc = apply_changes(&plan, job.changes, picks, &plan_options, &report, err);
	progress_pause(&options->progress);
	if (rc != 0)
		return rc;

	g_autoptr(GPtrArray) planned =
		options->commit.dry_run ? picks_for_people(job.changes, picks, plan) : NULL;
	report_result(&job, (struct ws_apply_result){
				    .report = &report, .losses = losses, .planned = planned });
	return 0;
}

/* Copies a caller's picks into path order, splitting each joined rename into its two changes. */
static GArray *expand_picks(const GArray *chosen, bool to_discard)
{
	GArray *picks = picks_new();

	for (guint i = 0; i < chosen->len; i++) {
		struct pick pick = g_array_index(chosen, struct pick, i);

		if (pick.part)
			g_bytes_ref(pick.part);
		/* A moved file that only loses some hunks stays moved. */
		if (to_discard && pick.part && pick.change->moved_to)
			pick.change = pick.change->moved_to;
		picks_add(picks, pick);
	}
	picks_sort(picks);
	return picks;
}

/* Applies what a user has chosen by hand, except for groups that were only partly chosen. */
static int apply_chosen(struct apply_job job, const GArray *chosen, struct ws_error *err)
{
	g_autoptr(GArray) picks = expand_picks(chosen, false);
	scoped_selection left = { 0 };

	picks_drop_partial(picks, job.changes, &left);
	if (left.partial->len && job.options->incomplete)
		job.options->incomplete(&left, job.options->context);

	/* An apply without picks would still import new repositories and the sandbox's commits. */
	if (!picks->len) {
		report_result(&job, (struct ws_apply_result){ 0 });
		return 0;
	}

	g_autoptr(GPtrArray) scope = picks_find_scope(picks, job.changes->diff);
	for (guint i = scope->len - 1; i--;)
		if (!scope_covers(job.scope, scope->pdata[i]))
			g_ptr_array_remove_index(scope, i);
	job.scope = (const char *const *)scope->pdata;
	return apply_picks(job, picks, err);
}

/* Offers each selected change to the choose callback. Other workspaces may apply meanwhile. */
static int ask_for_picks(const struct apply_job *job, GArray *chosen, struct ws_error *err)
{
	g_autoptr(GPtrArray) offered = picks_for_people(job->changes, job->selection->picks, NULL);

	ws_unlock_applying(job->changes->ws);
	for (guint i = 0; i < offered->len; i++) {
		struct pick pick = { .change = offered->pdata[i] };

		if (job->options->choose(job->changes, &pick, job->options->context))
			g_array_append_val(chosen, pick);
	}
	return apply_lock_and_recover(job->changes->ws, err);
}

/* Applies the changes that pass the filter, or those of them that the user chooses. */
static int apply_selected(struct apply_job job, const struct apply_filter *filter,
			  struct ws_error *err)
{
	g_autoptr(GArray) chosen = picks_new();
	scoped_selection selection = { 0 };
	int rc = apply_select(&selection, job.changes, filter, err);

	if (rc < 0)
		return rc;
	job.selection = &selection;
	/* A workspace that does not exist yet has nothing to apply. */
	if (!job.changes->ws->dir)
		return apply_chosen(job, chosen, err);
	if (job.options->choose)
		return ask_for_picks(&job, chosen, err) ?: apply_chosen(job, chosen, err);
	return apply_picks(job, selection.picks, err);
}

/* Imports the branches and tags of the repositories in the scope, and writes no files. */
static int apply_refs(const struct apply_job *job, const GPtrArray *specs, struct ws_error *err)
{
	g_autoptr(GArray) none = picks_new();

	for (guint i = 0; i < specs->len; i++)
		if (!g_file_test(job->scope[i], G_FILE_TEST_IS_DIR))
			return ws_refuse(
				err, EDOM,
				"--refs takes the directories of repositories, and '%s' is none",
				job->scope[i]);
	return job->changes->ws->dir ? apply_picks(*job, none, err) : apply_chosen(*job, none, err);
}

/* The directories whose new repositories are imported, ending in NULL; NULL for all. */
static const char **find_scope(const struct ws_workspace *ws, const struct apply_filter *filter)
{
	if (filter->all && !filter->specs->len)
		return NULL;

	const char **scope = g_new0(const char *, filter->specs->len + 2);
	scope[0] = ws->project;
	for (guint i = 0; i < filter->specs->len; i++)
		scope[i] = ((const struct pathspec *)filter->specs->pdata[i])->path;
	return scope;
}

static int apply_paths(const struct changes *changes, const struct ws_apply_options *options,
		       struct ws_error *err)
{
	GPtrArray *specs = changes->specs;
	const struct apply_filter filter = { specs, options->all, options->commit.flagged };
	g_autofree const char **scope = find_scope(changes->ws, &filter);
	const struct apply_job job = { .changes = changes, .options = options, .scope = scope };

	return options->commit.refs ? apply_refs(&job, specs, err)
				    : apply_selected(job, &filter, err);
}

/* Lets the config set keep_commits, unless an option settles the matter. */
static int read_config(const struct ws_workspace *ws, struct ws_apply_options *options,
		       struct ws_error *err)
{
	struct commit_options *commit = &options->commit;
	scoped(policy) policy = NULL;

	if (commit->keep_commits || commit->no_commit || commit->refs || options->squash ||
	    options->choose)
		return 0;

	int rc = policy_load(&policy, &ws->places, ws->project, NULL, NULL, err);
	if (rc == 0)
		commit->keep_commits = policy_switch(policy, OPTION_COMMITS);
	return rc;
}

/*
 * Whether an apply of the specs has no use for the new files elsewhere: each names one file, so no
 * package or new repository goes along, and no directory is renamed.
 */
static bool names_only_files(const struct changes *changes)
{
	for (guint i = 0; i < changes->specs->len; i++) {
		const struct pathspec *spec = changes->specs->pdata[i];

		if (spec->is_dir || changes_below_git(changes, spec->path))
			return false;
		for (guint k = changes_position(changes, spec->path);
		     k < changes_end(changes, spec->path); k++) {
			const struct change *change = changes->list->pdata[k];

			/* The other half of a move may be in a package. */
			if (change->moved_to || change->moved_from)
				return false;
		}
	}
	return !changes->diff->moves->len;
}

/* Loads the changes of a frozen generation, which a running command cannot alter. */
static int load_frozen(struct changes **out, struct ws_workspace *ws,
		       const struct ws_apply_options *options, struct ws_error *err)
{
	int64_t at = (options->at ? checkpoint_find(ws->store, options->at, err) : 0)
			     ?: ws_freeze(ws, err);

	/* The plan finds conflicts itself. Only choose needs the flags that are slow to find. */
	struct changes_query query = { .at = at,
				       .quick = !options->choose,
				       .paths = options->paths };

	if (at < 0)
		return (int)at;
	query.whole = options->choose || options->commit.keep_commits || options->commit.refs ||
		      !rows_added_exceed(ws->store, 0, LARGE_LAYER_FILES);
	int rc = changes_load(out, ws, &query, err);
	if (rc < 0 || !changes_are_partial(*out) || names_only_files(*out))
		return rc;
	g_clear_pointer(out, changes_free);
	query.whole = true;
	return changes_load(out, ws, &query, err);
}

int ws_apply(struct ws_workspace *ws, const struct ws_apply_options *options, struct ws_error *err)
{
	struct ws_apply_options configured = *options;
	scoped(changes) changes = NULL;
	int rc = read_config(ws, &configured, err);

	if (rc == 0)
		rc = apply_lock_and_recover(ws, err);
	/* Copy kept files first, or the apply would take them. The run reports any failure. */
	if (rc == 0 && !configured.commit.dry_run && ws_is_running(ws))
		keep_catch_up(ws, &(struct ws_error){ 0 });
	if (rc == 0)
		rc = load_frozen(&changes, ws, &configured, err);
	if (rc == 0)
		rc = apply_paths(changes, &configured, err);
	ws_unlock_applying(ws);
	ws_unlock(ws);
	return rc;
}

int ws_review_start(struct ws_listing **out, struct ws_workspace *ws,
		    const struct ws_status_options *options, struct ws_error *err)
{
	struct ws_status_options at_checkpoint = *options;
	scoped_checkpoint checkpoint = { 0 };
	int rc = 0;

	assert(!options->since && !options->quick);
	if (options->at)
		rc = checkpoint_lookup(ws->store, options->at, &checkpoint, err);
	else if (ws->dir)
		rc = checkpoint_make(ws, CHECKPOINT_REVIEW, "review", NULL, &checkpoint, err);

	g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, checkpoint.id);
	at_checkpoint.whole = true;
	at_checkpoint.at = checkpoint.id ? number : options->at;
	if (rc < 0 || (rc = ws_status(out, ws, &at_checkpoint, err)) < 0)
		return rc;

	/* With nothing to review, the new checkpoint would only clutter the log. */
	if (!(*out)->shown->len && checkpoint.id && !options->at)
		checkpoint_remove(ws->store, checkpoint.id);
	(*out)->checkpoint = checkpoint.id;
	return 0;
}

bool ws_review_has_conflicts(const struct ws_listing *listing, const GArray *to_apply)
{
	g_autoptr(GArray) picks = expand_picks(to_apply, false);
	g_autoptr(GPtrArray) taken = g_ptr_array_new();
	unsigned flags = 0;

	for (guint i = 0; i < picks->len; i++)
		g_ptr_array_add(taken, (void *)g_array_index(picks, struct pick, i).change);
	/* A failure here will also stop the apply, which reports it. */
	changes_check_real(listing->changes, taken, &(struct ws_error){ 0 });
	for (guint i = 0; i < taken->len; i++)
		flags |= ((const struct change *)taken->pdata[i])->flags;
	return flags & FLAG_CONFLICT;
}

/* Fails if the review's checkpoint is gone: a purge may then have freed what was shown. */
static int check_checkpoint(const struct ws_listing *listing, struct ws_error *err)
{
	g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, listing->checkpoint);

	int64_t generation = checkpoint_find(listing->ws->store, number, err);
	return generation < 0 ? (int)generation : 0;
}

static int discard_chosen(const struct ws_listing *listing, const GArray *chosen,
			  struct ws_review_result *result, struct ws_error *err)
{
	g_autoptr(GArray) picks = expand_picks(chosen, true);

	result->spared = g_ptr_array_new();
	int count = picks->len ? discard_seen(listing->changes, picks, result->spared, err) : 0;
	if (count > 0) {
		result->discarded = count;
		unpin_git(listing->ws);
	}
	return MIN(count, 0);
}

int ws_review_finish(const struct ws_listing *listing, const GArray *to_apply,
		     const GArray *to_discard, const struct ws_apply_options *options,
		     struct ws_review_result *result, struct ws_error *err)
{
	const struct apply_job job = { .changes = listing->changes, .options = options };
	int rc = apply_lock_and_recover(listing->ws, err) ?: check_checkpoint(listing, err);

	*result = (struct ws_review_result){ 0 };
	if (rc == 0) {
		rc = apply_chosen(job, to_apply, err);
		result->can_retry = rc != 0;
	}
	if (rc == 0)
		rc = discard_chosen(listing, to_discard, result, err);
	ws_unlock_applying(listing->ws);
	ws_unlock(listing->ws);
	return rc;
}
