#include "commit/internal.h"

#include "gitstate/unpin.h"

/* Prepares the undo of an apply's records: drops or reverts commits, and removes imports. */

static int undo_import(struct commits *commits, const struct commit_record *done,
		       const char *parent, struct ws_error *err)
{
	scoped(git_repo) repo = record_repo(done);
	g_autofree char *dir = NULL;

	if (done->stays) {
		commits_warn(commits,
			     "The repository '%s' stays, with the files that came in it, since you "
			     "have worked in it.",
			     done->top);
		return 0;
	}
	int rc = record_make_dir(parent, &dir, err);

	if (rc < 0)
		return rc;
	struct commit_record *record = record_add(commits, repo, dir);

	record->removal = path_join(dir, "removed");
	record->summary = g_strdup_printf("Removed the repository '%s'", done->top);
	return 0;
}

/* The commit on top of which the apply committed. */
static const char *base_of(const struct commit_record *done)
{
	return done->old_id ?: done->start;
}

/* Returns 1 if a remote-tracking branch has any applied commit. Testing the oldest is enough. */
static int is_pushed(const struct worktree *wt, const struct commit_record *done,
		     struct ws_error *err)
{
	g_autoptr(GString) known = g_string_new(base_of(done));
	g_autoptr(GPtrArray) revisions = NULL;
	g_autofree char *remote = NULL;
	int rc = revisions_list(wt->repo, done->new_id, known, &revisions, err);

	if (rc < 0 || !revisions->len)
		return rc;
	const struct git_call call = {
		.args = GIT_ARGS("for-each-ref", "--count=1", "--contains",
				 ((struct revision *)revisions->pdata[0])->id, "refs/remotes"),
	};

	rc = git_run_line(wt->repo, &call, &remote, err);
	return rc < 0 ? rc : *remote != '\0';
}

/* Makes a commit on tip that reverts done's commits. *id stays NULL if that changes nothing. */
static int revert(const struct worktree *wt, const struct commit_record *done, const char *subject,
		  const char *tip, char **id, struct ws_error *err)
{
	scoped(tree_builder) builder = tree_builder_new(wt->repo, tip, wt->digits);
	g_autofree char *message =
		g_strdup_printf("Revert \"%s\"\n\nThis reverts commit %s.", subject, done->new_id);
	g_autofree char *conflict = NULL, *tree = NULL;
	g_autoptr(GPtrArray) deltas = NULL;
	int rc = deltas_between(wt->repo, done->new_id, base_of(done), &deltas, err);

	if (rc >= 0)
		rc = cherry_pick_to_builder(wt, deltas, builder, FAVOR_NONE, &conflict, err);
	if (rc >= 0 && conflict) {
		ws_refuse(err, EBUSY,
			  "cannot revert " SHORT_ID " in '%s': a later commit conflicts in %s",
			  done->new_id, done->top, conflict);
		ws_hint(err, "Take back the later commit first, or use 'git revert'.");
		return -EBUSY;
	}
	if (rc <= 0)
		return rc;
	return worktree_check_identity(wt, err) ?: tree_builder_write(builder, wt->dir, &tree, err) ?:
		       worktree_commit(wt, tree, tip, message, NULL, id, err);
}

/* The ref to undo on. The current branch if it has the commit, since its files are restored. */
static const char *choose_ref(const struct worktree *wt, const struct commit_record *done)
{
	if (!strcmp(done->ref, "HEAD"))
		return wt->ref;
	bool carried = !done->side_branch && wt->head &&
		       git_is_ancestor(wt->repo, done->new_id, wt->head, NULL) == 1;

	return carried ? wt->ref : done->ref;
}

/* If the ref is the current branch, prepares an index with what the user had staged before. */
static int prepare_undo_index(const struct worktree *wt, const struct commit_record *done,
			      struct commit_record *record, struct ws_error *err)
{
	const struct index_merge merge = { .from = record->old_id,
					   .to = record->new_id,
					   .overrides = record->staged };

	if (strcmp(record->ref, wt->ref))
		return worktree_check_not_checked_out(wt, record->ref, err);
	for (guint i = 0; i < done->staged->len; i++) {
		const struct delta *delta = done->staged->pdata[i];

		deltas_add(record->staged, delta->path, delta->new, delta->old);
	}
	return worktree_check_idle(wt, err) ?: record_prepare_index(record, wt, &merge, err);
}

static int undo_commit(struct commits *commits, const struct worktree *wt,
		       const struct commit_record *done, const char *subject, struct ws_error *err)
{
	const char *ref = choose_ref(wt, done);
	g_autofree char *where = describe_ref(ref);
	g_autofree char *tip = NULL, *id = NULL;
	int rc = done->side_branch ? worktree_check_not_checked_out(wt, ref, err) : 0;

	if (rc < 0 || (rc = git_resolve(wt->repo, ref, &tip, err)) < 0)
		return rc;
	if (!tip || git_resolve(wt->repo, done->new_id, &id, NULL) < 0 || !id) {
		commits_warn(commits, "Commit " SHORT_ID " is no longer in '%s'.", done->new_id,
			     done->top);
		return 0;
	}
	bool drops = !strcmp(tip, id) && (rc = is_pushed(wt, done, err)) == 0;

	g_clear_pointer(&id, g_free);
	if (rc < 0 || (!drops && ((rc = revert(wt, done, subject, tip, &id, err)) < 0 || !id)))
		return rc;
	struct commit_record *record = record_add(commits, wt->repo, wt->dir);
	bool same_ref = !strcmp(ref, done->ref);

	record->ref = g_strdup(ref);
	record->old_id = g_steal_pointer(&tip);
	record->new_id = g_strdup(drops ? done->old_id : id);
	record->summary =
		g_strdup_printf("%s " SHORT_ID " on %s in '%s'", drops ? "Dropped" : "Reverted",
				done->new_id, where, done->top);
	if (!same_ref && strcmp(done->ref, "HEAD"))
		commits_warn(commits, "Branch '%s' is left as it is.", git_short_ref(done->ref));
	return prepare_undo_index(wt, done, record, err);
}

/* Says where the user's staged versions are, when the undo does not restore the index. */
static void warn_of_staged(struct commits *commits, const struct commit_record *done)
{
	for (guint i = 0; i < done->staged->len; i++) {
		const struct delta *delta = done->staged->pdata[i];

		if (S_ISREG(delta->old.mode) && !tree_entry_equal(&delta->old, &delta->new))
			commits_warn(commits,
				     "What you had staged in '%s/%s' is not staged again: 'git "
				     "show " SHORT_ID "' prints it.",
				     done->top, delta->path, delta->old.id);
	}
}

static int undo_in_place(struct commits *commits, const struct commit_record *done, const char *dir,
			 const char *subject, struct ws_error *err)
{
	const GPtrArray *records = commits->records;
	guint count = records->len;
	scoped(worktree) wt = NULL;
	int rc = worktree_open(&wt, record_repo(done), dir, false, err)
			 ?: undo_commit(commits, wt, done, subject, err);

	if (records->len == count || !((struct commit_record *)records->pdata[count])->staged->len)
		warn_of_staged(commits, done);
	return rc;
}

int commits_prepare_undo(struct commits **out, const struct commits *done, const char *done_dir,
			 const char *dir, struct ws_error *err)
{
	scoped(commits) commits = commits_new();
	g_autofree char *subject = message_subject(done->message ?: "");
	int rc = 0;

	commits->message = g_strdup_printf("Undo \"%s\"", subject);
	for (guint i = done->records->len; rc >= 0 && i--;) {
		const struct commit_record *record = done->records->pdata[i];

		if (access(record->git_dir, F_OK) < 0)
			commits_warn(commits, "The repository '%s' is gone.", record->top);
		else if (record->updates->len)
			rc = refs_prepare_undo(commits, record, dir, err);
		else if (record->import_dir)
			rc = undo_import(commits, record, dir, err);
		else
			rc = staged_unpack(record, done_dir, err)
				     ?: undo_in_place(commits, record, dir, subject, err);
	}
	if (rc >= 0)
		*out = g_steal_pointer(&commits);
	return rc;
}

/* Whether source is in an import that stays. Restoring it would hide the user's work there. */
static bool has_stayed(const struct commits *done, const char *source)
{
	for (guint i = 0; i < done->records->len; i++) {
		const struct commit_record *record = done->records->pdata[i];

		if (record->import_dir && path_within(source, record->git_dir) &&
		    access(record->git_dir, F_OK) == 0)
			return true;
	}
	return false;
}

int commits_restore_sandbox(struct ws_workspace *ws, const struct commits *done,
			    struct ws_error *err)
{
	g_autoptr(GPtrArray) sources = g_ptr_array_new();

	for (guint i = 0; i < done->sources->len; i++)
		if (!has_stayed(done, done->sources->pdata[i]))
			g_ptr_array_add(sources, done->sources->pdata[i]);
	return sources->len ? pins_restore(ws, done->generation, sources, err) : 0;
}
