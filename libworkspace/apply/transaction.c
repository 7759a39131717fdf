#include "apply/journal.h"

#include "base/dirs.h"
#include "base/path.h"
#include "base/sync.h"
#include "session/edit.h"
#include "session/workspace.h"
#include "store/rows.h"

#include <assert.h>
#include <signal.h>
#include <stdio.h>

/* Runs a journal, rolls it back on failure, and recovers it after a crash. See run_paused(). */

/* The store setting that names the last journal for which the layer was rebased. */
#define REBASED_FOR "settled"

static const char *verb_of(const struct journal *journal)
{
	return journal->undoes ? "undo" : "apply";
}

/* Builds the detail of the log's event. apply.h lists the keys. */
static json_t *describe(const struct journal *journal)
{
	const GPtrArray *records = journal->commits->records;
	json_t *summaries = json_array();

	for (guint i = 0; i < records->len; i++) {
		const struct commit_record *record = records->pdata[i];

		if (record->summary)
			json_array_append_new(summaries, text_to_json(record->summary));
	}

	json_t *detail =
		json_pack("{sI so so so ss}", "changes", (json_int_t)journal->changes, "message",
			  text_to_json(journal->message ?: ""), "summaries", summaries, "commits",
			  commits_to_json(journal->commits), "data", journal->name);
	if (journal->undoes) {
		json_object_set_new(detail, "undoes", json_integer(journal->undoes));
		json_object_set_new(detail, "what", json_string("apply"));
	} else {
		json_object_set_new(detail, "taken", json_integer(journal->commits->generation));
	}
	return detail;
}

/* A ws_editor that runs the first phase of the rebase. */
static int prepare_layer(struct ws_workspace *ws, int64_t generation G_GNUC_UNUSED, void *context,
			 struct ws_error *err)
{
	const struct journal *journal = context;
	const struct policy *policy;
	int rc = ws_policy(ws, &policy, err);

	if (rc < 0)
		return rc;
	scoped(layer) layer = layer_open(ws->store, policy);
	return rebase_prepare(layer, &journal->rebase);
}

/* Copies a version's data into the store if it is only in an undo record, which will be deleted. */
static int import_from_record(struct layer *layer, const struct ws_workspace *ws,
			      struct version *version)
{
	bool is_in_record = S_ISREG(version->mode) && !version->content && version->origin &&
			    path_within(version->origin, ws->dir);

	return is_in_record ? layer_import(layer, version) : 0;
}

/* Puts the changes that an apply dropped back into the layer, with their bases. */
static int restore_dropped(struct layer *layer, const struct ws_workspace *ws,
			   const GArray *dropped)
{
	int rc = 0;

	for (guint i = 0; rc == 0 && i < dropped->len; i++) {
		struct diff_entry entry = g_array_index(dropped, struct diff_entry, i);

		rc = import_from_record(layer, ws, &entry.old)
			     ?: import_from_record(layer, ws, &entry.new);
		if (rc == 0)
			rc = layer_put(layer, entry.path, &entry.new)
				     ?: layer_set_base(layer, entry.path, &entry.old);
	}
	return rc;
}

/* A ws_editor that finishes the rebase and logs the event. Does nothing the second time. */
static int finish_layer(struct ws_workspace *ws, int64_t generation, void *context,
			struct ws_error *err)
{
	const struct journal *journal = context;
	g_autofree char *rebased_for = NULL;
	const struct policy *policy;
	int rc = ws_policy(ws, &policy, err) ?: store_setting(ws->store, REBASED_FOR, &rebased_for);

	if (rc < 0 || g_strcmp0(rebased_for, journal->name) == 0)
		return rc;

	scoped(layer) layer = layer_open(ws->store, policy);
	rc = rebase_finish(layer, &journal->rebase);
	if (rc == 0 && journal->undoes)
		rc = restore_dropped(layer, ws, journal->dropped)
			     ?: log_mark_undone(ws->store, journal->undoes);
	if (rc < 0)
		return rc;
	int64_t id = log_add(ws->store, verb_of(journal), generation, describe(journal));
	return id < 0 ? (int)id : store_set_setting(ws->store, REBASED_FOR, journal->name);
}

/* Syncs every directory that the steps change. */
static int sync_steps(const struct journal *journal, struct ws_error *err)
{
	g_autoptr(GHashTable) batch = sync_batch_new();

	for (guint i = 0; i < journal->steps->len; i++) {
		const struct step *step = journal->steps->pdata[i];

		sync_batch_add(batch, step->kind == STEP_CHMOD ? g_strdup(step->path)
							       : path_parent(step->path));
	}
	int rc = work_dirs_sync(journal->work_dirs, batch);
	return rc < 0 ? ws_fail(err, rc, "cannot flush the real files to disk") : 0;
}

/* Carries out the steps in order and syncs them. Stops at the first that fails. */
static int do_steps(const struct journal *journal, const struct progress *progress,
		    struct ws_error *err)
{
	for (guint i = 0; i < journal->steps->len; i++) {
		const struct step *step = journal->steps->pdata[i];
		int rc = step_do(step, journal->work_dirs);

		if (rc == -ESTALE) {
			ws_refuse(err, rc, "cannot write '%s': it changed just now", step->path);
			ws_hint(err, "Nothing was written. Run the command again.");
			return rc;
		}
		if (rc == -ETXTBSY) {
			ws_refuse(err, rc, "cannot write '%s': a program of yours has it open",
				  step->path);
			ws_hint(err, "Nothing was written. End that program first.");
			return rc;
		}
		if (rc < 0)
			return ws_fail(err, rc, "cannot write '%s'", step->path);
		progress_tell(progress, "Writing", i + 1, journal->steps->len);
	}
	return sync_steps(journal, err);
}

static int move_dir(const char *from, const char *to, struct ws_error *err)
{
	g_autofree char *parent = path_parent(to);
	int rc = dirs_make(parent, err);

	if (rc < 0)
		return rc;
	if (rename(from, to) < 0)
		return ws_fail(err, errno, "cannot create '%s'", to);
	sync_path(parent);
	return 0;
}

/* Moves the journal's directory to rescued/, because old files could not be put back. */
static int rescue(const struct ws_workspace *ws, const struct journal *journal,
		  const struct step *stuck, char **note, struct ws_error *err)
{
	g_autofree char *dir = g_build_filename(ws->places.state, "rescued", journal->name, NULL);
	int rc = move_dir(journal->dir, dir, err);

	if (rc == 0)
		*note = g_strdup_printf(
			"An interrupted %s was reversed, except for paths that have "
			"changed since. What was at '%s' before is now '%s/%u'.",
			verb_of(journal), stuck->path,
			stuck->work_dir ? work_dir_path(journal->work_dirs, stuck->work_dir) : dir,
			stuck->slot);
	return rc;
}

/* Whether the step has taken the old regular file away from its path. */
static bool has_displaced(const struct step *step)
{
	struct file_info now;

	return S_ISREG(step->old_mode) &&
	       (real_stat(step->path, &now) < 0 || now.ino != step->old.ino);
}

/* Stores the file's new ctime in its base, if they matched before and nothing else differs. */
static int renew_fingerprint(struct store *store, const struct step *step)
{
	scoped_base_row base = { 0 };
	struct file_info now;
	int rc = base_get(store, GENERATION_NOW, step->path, &base);

	if (rc <= 0 || base.fingerprint.ctime != step->old.ctime || real_stat(step->path, &now) < 0)
		return MIN(rc, 0);
	base.fingerprint.ctime = now.ctime;
	return fingerprint_matches(&base.fingerprint, &now) ? base_put(store, &base) : 0;
}

/* A ws_editor. Putting a file back changes its ctime, which would look like an edit by the user. */
static int renew_fingerprints(struct ws_workspace *ws, int64_t generation G_GNUC_UNUSED,
			      void *context, struct ws_error *err G_GNUC_UNUSED)
{
	const GPtrArray *steps = context;
	int rc = 0;

	for (guint i = 0; rc == 0 && i < steps->len; i++)
		rc = renew_fingerprint(ws->store, steps->pdata[i]);
	return rc;
}

/* Reverts the steps and the ref updates. Sets *note only if some file could not be put back. */
static int reverse(struct ws_workspace *ws, const struct journal *journal, char **note,
		   struct ws_error *err)
{
	g_autoptr(GPtrArray) displacing = g_ptr_array_new();
	const struct step *stuck = NULL;

	for (guint i = journal->steps->len; i-- > 0;) {
		struct step *step = journal->steps->pdata[i];

		if (has_displaced(step))
			g_ptr_array_add(displacing, step);

		int rc = step_revert(step, journal->work_dirs);
		if (rc < 0)
			return ws_fail(err, rc, "cannot put '%s' back", step->path);
		if (rc > 0)
			stuck = step;
	}

	int rc = sync_steps(journal, err) ?: commits_roll_back(journal->commits, err);
	if (rc < 0)
		return rc;
	/* This may fail on a full disk. The files then count as conflicts, which loses nothing. */
	if (ws->store && displacing->len)
		ws_edit(ws, renew_fingerprints, displacing, &(struct ws_error){ 0 });
	if (stuck)
		return rescue(ws, journal, stuck, note, err);
	journal_discard(journal);
	return 0;
}

/* Does what follows the commit point: installs git's indexes, and rebases the layer. */
static int complete(struct ws_workspace *ws, struct journal *journal, struct ws_error *err)
{
	return commits_finish(journal->commits, err) ?: ws_edit(ws, finish_layer, journal, err);
}

/* Returns to the sandbox the git state that an undone apply took, and deletes its undo record. */
static int close_undone(struct ws_workspace *ws, const char *name, struct ws_error *err)
{
	g_autofree char *dir = journal_record_dir(ws, name);
	scoped(journal) done = NULL;
	int rc = journal_load(&done, dir, err);

	if (rc == JOURNAL_COMMITTED)
		rc = commits_restore_sandbox(ws, done->commits, err);
	dirs_remove(dir);
	return rc;
}

/* Unlinks the displaced files that undo does not need, such as a renamed large file's old name. */
static void drop_unused_slots(const struct journal *journal)
{
	g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < journal->effects->len; i++) {
		const struct file_effect *effect = journal->effects->pdata[i];

		if (effect->before.origin)
			g_hash_table_add(needed, (void *)effect->before.origin);
	}
	for (guint i = 0; i < journal->steps->len; i++) {
		const struct step *step = journal->steps->pdata[i];
		g_autofree char *slot = journal_slot_path(journal, step);

		if (S_ISREG(step->old_mode) && !g_hash_table_contains(needed, slot))
			unlink(slot);
	}
}

/* Updates the private history and turns the journal into an undo record. Needs no pause. */
static int finish_record(struct ws_workspace *ws, const struct journal *journal, char **history,
			 GPtrArray *warnings, struct ws_error *err)
{
	g_autofree char *record = journal_record_dir(ws, journal->name);
	struct ws_error why;

	if (archive_record(ws, journal, history, &why) < 0)
		g_ptr_array_add(warnings, g_strdup(why.message));
	if (journal->undone_name && close_undone(ws, journal->undone_name, &why) < 0)
		g_ptr_array_add(warnings, g_strdup(why.message));

	drop_unused_slots(journal);
	int rc = work_dirs_remove(journal->work_dirs);
	if (rc < 0)
		return ws_fail(err, rc, "cannot remove '%s'", work_dir_path(journal->work_dirs, 1));
	return move_dir(journal->dir, record, err);
}

/* Rolls back after a failure before the commit point. Adds a hint to err if that is incomplete. */
static void back_out(struct ws_workspace *ws, const struct journal *journal, struct ws_error *err)
{
	g_autofree char *note = NULL;
	struct ws_error why;

	if (journal_state(journal) == JOURNAL_PREPARING)
		journal_discard(journal);
	else if (reverse(ws, journal, &note, &why) < 0)
		ws_hint(err, "The next cowfs command takes back the rest (%s).", why.message);
	else if (note)
		ws_hint(err, "%s", note);
}

/* The transaction itself. journal_commit() is its commit point. */
static int run_paused(struct ws_workspace *ws, struct journal *journal,
		      const struct progress *progress, bool *is_committed, struct ws_error *err)
{
	assert(ws_is_paused(ws));

	/* The copy-up must be durable first: the steps take away the files that it reads. */
	int rc = ws_edit(ws, prepare_layer, journal, err) ?: ws_fsync(ws, NULL, err);

	if (rc == 0)
		rc = journal_write(journal, err);
	if (rc == 0)
		rc = commits_publish(journal->commits, err);
	if (rc == 0)
		rc = do_steps(journal, progress, err);
	if (rc == 0)
		rc = journal_commit(journal, err);

	*is_committed = rc == 0 || journal_state(journal) == JOURNAL_COMMITTED;
	if (rc == 0)
		return complete(ws, journal, err);
	if (!*is_committed)
		back_out(ws, journal, err);
	return rc;
}

int transaction_run(struct ws_workspace *ws, struct journal *journal,
		    const struct progress *progress, struct apply_report *report,
		    struct ws_error *err)
{
	static const int blocked[] = { SIGINT, SIGQUIT, SIGTSTP, SIGHUP, SIGTERM };
	sigset_t held, before;
	struct ws_error why;
	bool is_committed;
	int rc = ws_pause(ws, err);

	if (rc < 0) {
		journal_discard(journal);
		return rc;
	}

	/* Recovery handles a kill, but Ctrl-C should not leave the files half written. */
	sigemptyset(&held);
	for (size_t i = 0; i < G_N_ELEMENTS(blocked); i++)
		sigaddset(&held, blocked[i]);
	pthread_sigmask(SIG_BLOCK, &held, &before);

	rc = run_paused(ws, journal, progress, &is_committed, err);
	if (ws_resume(ws, &why) < 0)
		g_ptr_array_add(report->warnings, g_strdup(why.message));
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	if (rc == 0)
		rc = finish_record(ws, journal, &report->history, report->warnings, err);
	if (rc < 0 && is_committed)
		ws_hint(err, "The files are written. The next cowfs command completes the %s.",
			verb_of(journal));

	/* A post-commit hook may apply another workspace. */
	ws_unlock_applying(ws);
	return rc;
}

static void clear_git_locks(const struct ws_workspace *ws, const struct journal *journal)
{
	const GPtrArray *warnings = journal->commits->warnings;

	commits_clear_locks(journal->commits);
	for (guint i = 0; i < warnings->len; i++)
		ws_warn(ws, NULL, "%s", (const char *)warnings->pdata[i]);
}

/* Completes an interrupted transaction that had passed its commit point. */
static int go_forward(struct ws_workspace *ws, struct journal *journal, char **note,
		      struct ws_error *err)
{
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *history = NULL;
	int rc = complete(ws, journal, err) ?: finish_record(ws, journal, &history, warnings, err);

	if (rc < 0)
		return rc;

	GString *text = g_string_new(NULL);
	g_string_printf(text, "An interrupted %s was completed.", verb_of(journal));
	for (guint i = 0; i < warnings->len; i++)
		g_string_append_printf(text, " Warning: %s.", (char *)warnings->pdata[i]);
	*note = g_string_free(text, false);
	return 0;
}

static int recover(struct ws_workspace *ws, const char *dir, char **note, struct ws_error *err)
{
	scoped(journal) journal = NULL;
	int state = journal_load(&journal, dir, err), rc;

	if (state < 0)
		return state;
	if (state == JOURNAL_PREPARING) {
		journal_discard(journal);
		return 0;
	}
	if (state == JOURNAL_WRITTEN) {
		clear_git_locks(ws, journal);
		rc = reverse(ws, journal, note, err);
	} else {
		rc = go_forward(ws, journal, note, err);
	}
	if (rc == 0)
		secrets_prune_rules(ws, journal);
	if (rc < 0)
		ws_hint(err,
			"An %s was interrupted. Once this is fixed, any cowfs command ends it.",
			verb_of(journal));
	else if (!*note)
		*note = g_strdup_printf("An interrupted %s was reversed: nothing is written.",
					verb_of(journal));
	return rc;
}

int transaction_recover(struct ws_workspace *ws, char **note, struct ws_error *err)
{
	g_autofree char *dir = ws->dir ? journal_active_dir(ws->dir) : NULL;

	*note = NULL;
	if (!dir || access(dir, F_OK) < 0)
		return 0;

	bool was_locked = ws->verb_lock >= 0;
	int rc = ws_lock(ws, false, err);
	if (rc < 0) /* Whoever holds the lock is still at work. */
		return rc == -EBUSY ? 0 : rc;
	rc = recover(ws, dir, note, err);
	if (!was_locked)
		ws_unlock(ws);
	return rc;
}

int apply_abandon(struct ws_workspace *ws, struct ws_error *err)
{
	g_autofree char *dir = journal_active_dir(ws->dir);
	g_autofree char *note = NULL;
	scoped(journal) journal = NULL;
	int state = access(dir, F_OK) == 0 ? ws_lock_applying(ws, true, err) : 0;

	if (state < 0 || (state = journal_load(&journal, dir, err)) < 0)
		return state;
	if (state != JOURNAL_WRITTEN) {
		int rc = journal->commits ? commits_finish(journal->commits, err) : 0;

		if (rc == 0)
			work_dirs_remove(journal->work_dirs);
		return rc;
	}
	clear_git_locks(ws, journal);
	int rc = reverse(ws, journal, &note, err);
	if (note)
		return ws_refuse(err, EAGAIN, "%s", note);
	if (rc < 0)
		ws_hint(err, "An interrupted %s still holds files of yours.", verb_of(journal));
	return rc;
}

void apply_expire(const struct ws_workspace *ws, int64_t oldest)
{
	g_autofree char *records = ws->dir ? journal_record_dir(ws, NULL) : NULL;
	g_autoptr(GPtrArray) names = NULL;

	if (!records || real_list(records, &names) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *record = path_join(records, names->pdata[i]);

		if (g_ascii_strtoll(names->pdata[i], NULL, 10) < oldest)
			dirs_remove(record);
	}
}
