#include "commit/internal.h"

#include "changes/follow.h"
#include "gitstate/refs.h"
#include "gitstate/unapplied.h"

/* Prepares the commits of an apply. Start reading at commits_prepare(), at the end. */

#define NO_COMMIT_HINT "To write the files without a commit, add --no-commit."

static bool keeps_commits(const struct target *target)
{
	return target->options->keep_commits && target->sandbox_commits &&
	       target->sandbox_commits->len;
}

/* Fills in sandbox_commits. Except for --branch, marks them and the sandbox's index as applied. */
static int read_pin(struct target *target, GHashTable *marks, struct ws_error *err)
{
	struct commits *commits = target->commits;
	g_autoptr(GPtrArray) staged = NULL;
	char *mark = NULL;
	GPtrArray *made = NULL;
	int rc = refs_touched(target->pin) ? unapplied_commits(target->pin, marks, &made, err) : 0;
	guint before = commits->marks->len;

	target->sandbox_commits = made;
	if (rc < 0 || target->options->branch)
		return rc;
	if (made && made->len) {
		const struct revision *tip = made->pdata[made->len - 1];

		g_ptr_array_add(commits->marks, g_strdup(tip->id));
	}
	if (unapplied_staged(target->pin, &staged, &mark, NULL) == 0 && mark)
		g_ptr_array_add(commits->marks, mark);
	if (commits->marks->len > before)
		g_ptr_array_add(commits->sources, g_strdup(target->pin->repo->common_dir));
	return 0;
}

static int read_sandbox_commits(const struct commit_request *request, const GPtrArray *targets,
				struct ws_error *err)
{
	g_autoptr(GHashTable) marks = NULL;
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < targets->len; i++) {
		struct target *target = targets->pdata[i];

		if (!target->pin || (!marks && (rc = applied_marks_load(request->changes->ws->store,
									&marks, err)) < 0))
			continue;
		/* A damaged git directory in the sandbox stops only --commits. */
		int read_rc = read_pin(target, marks, err);

		rc = request->options.keep_commits ? read_rc : 0;
	}
	return rc;
}

static int check_ready(const struct target *target, struct ws_error *err)
{
	if (target->options->branch)
		return worktree_check_identity(target->wt, err);
	int rc = worktree_check_idle(target->wt, err) ?: worktree_check_identity(target->wt, err);
	g_autofree char *hint = rc < 0 && err ? g_strdup(err->hint) : NULL;

	if (hint)
		ws_hint(err, "%s " NO_COMMIT_HINT, hint);
	return rc;
}

/* Refuses if there are conflicts. With --conflict=markers it only warns. */
static int report_conflicts(struct target *target, struct ws_error *err)
{
	if (!target->conflicts->len)
		return 0;
	g_autofree char *which = describe_paths(target->conflicts);

	if (target->options->favor == FAVOR_MARKERS) {
		commits_warn(target->commits, "The commit leaves out the conflicting change to %s.",
			     which);
		return 0;
	}
	if (target->options->branch) {
		ws_refuse(err, EBUSY,
			  "cannot commit %s in '%s': the sandbox's change does not merge with HEAD",
			  which, target->top);
		ws_hint(err, "Run 'cowfs sync', or add --conflict=agent or --conflict=mine.");
		return -EBUSY;
	}
	ws_refuse(err, EBUSY,
		  "cannot commit %s in '%s': the sandbox's change cannot be separated from your "
		  "uncommitted work",
		  which, target->top);
	ws_hint(err, "Commit yours first. " NO_COMMIT_HINT);
	return -EBUSY;
}

/* Puts results into the builder. If that changes it, writes it and sets target->tree. */
static int write_tree(struct target *target, struct ws_error *err)
{
	g_autoptr(GPtrArray) collisions = g_ptr_array_new();
	int changed = entries_to_builder(target->results, target->builder, collisions, err);

	for (guint i = 0; i < collisions->len; i++)
		g_ptr_array_add(target->conflicts, g_strdup(collisions->pdata[i]));
	int rc = changed < 0 ? changed : report_conflicts(target, err);

	if (rc < 0 || !changed)
		return rc;
	return tree_builder_write(target->builder, target->wt->dir, &target->tree, err);
}

static int prepare_index(struct target *target, struct ws_error *err)
{
	const struct index_merge merge = { target->record->old_id, target->tree ?: target->tip,
					   target->renames, target->options->favor,
					   .staged = target->record->staged };
	int rc = record_prepare_index(target->record, target->wt, &merge, err);

	if (rc == -EBUSY)
		ws_hint(err, "Commit or unstage that first. " NO_COMMIT_HINT);
	return rc;
}

/* Opens the work tree, and starts a record for the ref that is going to move. */
static int open_target(struct target *target, char **ours, struct ws_error *err)
{
	const struct commit_request *request = target->request;
	int rc = worktree_open(&target->wt, g_steal_pointer(&target->repo), request->dir,
			       request->options.dry_run, err);

	if (rc < 0 || (rc = worktree_begin_quarantine(target->wt, err)) < 0)
		return rc;
	target->record = record_new(target->wt->repo, target->wt->dir);
	if (request->options.branch)
		return side_branch_open(target, ours, err);
	target->record->ref = g_strdup(target->wt->ref);
	target->record->old_id = g_strdup(target->wt->head);
	target->record->start = g_strdup(target->wt->head);
	return 0;
}

static bool has_commit(const struct target *target)
{
	return target->tree || target->kept;
}

static bool has_work(const struct target *target)
{
	return target->files->len || target->selected->len || keeps_commits(target);
}

/* Builds one repository's tree and index. The final commit has to wait for its message. */
static int prepare_tree(struct target *target, struct ws_error *err)
{
	g_autofree char *ours = NULL;

	if (!has_work(target))
		return 0;
	int rc = open_target(target, &ours, err) ?: squash_select(target, err);

	if (rc < 0 || !has_work(target))
		return rc;
	if ((rc = check_ready(target, err)) < 0 || (rc = filters_check(target, err)) < 0 ||
	    (rc = squash_merge(target, err)) < 0)
		return rc;
	target->tip = g_strdup(target->record->old_id ?: target->record->start);
	if (ours)
		rc = side_branch_merge(target, ours, err);
	if (rc >= 0 && keeps_commits(target))
		rc = replay_commits(target, err);
	if (rc < 0 || (rc = sandbox_index_merge(target, err)) < 0 ||
	    (rc = write_tree(target, err)) < 0)
		return rc;
	return has_commit(target) && !target->options->branch ? prepare_index(target, err) : 0;
}

/* Sets commits->message, from -m or composed, and then edited if the user asked for that. */
static int choose_message(const struct commit_request *request, const GPtrArray *targets,
			  struct commits *commits, struct ws_error *err)
{
	const struct commit_options *options = &request->options;
	g_autoptr(GPtrArray) squashed = g_ptr_array_new();
	const struct worktree *wt = NULL;
	bool any_kept = false;

	for (guint i = 0; i < targets->len; i++) {
		const struct target *target = targets->pdata[i];

		wt = wt || !target->tree ? wt : target->wt;
		any_kept |= target->kept > 0;
		if (target->sandbox_commits && !options->keep_commits)
			g_ptr_array_extend(squashed, target->sandbox_commits, NULL, NULL);
	}
	commits->message = options->message ? g_strstrip(g_strdup(options->message))
					    : message_compose(request, squashed);
	if (options->edit && !options->dry_run && !options->no_commit && (wt || !any_kept))
		return message_edit(wt, request, &commits->message, err);
	if (*commits->message || options->dry_run)
		return 0;
	ws_refuse(err, EINVAL, "nothing was applied: the commit message is empty");
	ws_hint(err, "Without -m, a message is composed for you.");
	return -EINVAL;
}

/* Warns if the user has switched branch since the work in the workspace began. */
static int warn_of_branch(const struct target *target, struct ws_error *err)
{
	struct ws_workspace *ws = target->request->changes->ws;
	g_autofree char *began = NULL;
	g_autofree char *where = describe_ref(target->record->ref);
	int rc = strcmp(target->top, ws->project) ? 0 : starting_branch_load(ws, &began, err);

	if (began && !target->options->branch && strcmp(began, git_short_ref(target->record->ref)))
		commits_warn(target->commits, "The work began on branch '%s', but goes to %s.",
			     began, where);
	return rc;
}

static void warn_of_sandbox_branch(const struct target *target)
{
	scoped_head view = { 0 };
	scoped_head pinned = { 0 };

	if (!target->pin || target->options->branch || !refs_touched(target->pin) ||
	    refs_head(target->pin, SIDE_VIEW, &view, NULL) < 0 ||
	    refs_head(target->pin, SIDE_PINNED, &pinned, NULL) < 0 || !view.ref ||
	    !g_strcmp0(view.ref, pinned.ref) || !strcmp(view.ref, target->record->ref))
		return;
	g_autofree char *from = describe_ref(view.ref), *to = describe_ref(target->record->ref);

	commits_warn(target->commits, "The sandbox has switched to %s, but its work goes to %s.",
		     from, to);
}

static char *summarise(const struct target *target, const char *id, const char *message)
{
	g_autofree char *where = describe_ref(target->record->ref);
	g_autofree char *subject = message_subject(message);
	guint count = target->kept + (target->tree != NULL);

	if (target->wt->dry_run)
		return g_strdup_printf("Would make %u commit%s on %s in '%s'", count,
				       count == 1 ? "" : "s", where, target->top);
	if (target->kept)
		return g_strdup_printf("Made %u commit%s on %s in '%s', up to " SHORT_ID, count,
				       count == 1 ? "" : "s", where, target->top, id);
	return g_strdup_printf("Committed " SHORT_ID " on %s in '%s': %s", id, where, target->top,
			       subject);
}

/* Runs the hooks, writes the final commit, and moves the completed record to commits. */
static int make_commit(struct target *target, struct ws_error *err)
{
	const struct commit_options *options = target->options;
	struct commit_record *record = target->record;
	struct worktree *wt = target->wt;
	g_autofree char *message = g_strdup(target->commits->message);
	g_autofree char *hooks = hooks_fingerprint(wt);
	g_autofree char *id = NULL;
	int rc = 0;

	assert(has_commit(target) && message);
	if (hooks && !options->verify)
		commits_warn(target->commits,
			     "The commit hooks of '%s' are skipped; --verify runs them.",
			     target->top);
	/* Migrate first: a hook may make lasting references to the objects, such as a stash. */
	if (hooks && options->verify && !options->dry_run)
		rc = worktree_end_quarantine(wt, err)
			     ?: hooks_verify(wt, target->tree ?: target->tip, &message, err);
	if (rc >= 0 && target->tree)
		rc = worktree_commit(wt, target->tree, target->tip, message, NULL, &id, err);
	if (rc < 0 || (rc = worktree_end_quarantine(wt, err)) < 0)
		return rc;
	record->new_id = g_strdup(id ?: target->tip);
	record->summary = summarise(target, record->new_id, message);
	record->side_branch = options->branch != NULL;
	record->hooks = options->verify ? g_steal_pointer(&hooks) : NULL;
	rc = warn_of_branch(target, err);
	warn_of_sandbox_branch(target);
	g_ptr_array_add(target->commits->records, g_steal_pointer(&target->record));
	return rc < 0 || options->dry_run ? rc : staged_pack(record, err);
}

/* --branch writes no real files, so it is refused if no repository takes anything. */
static int check_branch_has_work(const struct commit_request *request, const GPtrArray *targets,
				 struct ws_error *err)
{
	for (guint i = 0; i < targets->len; i++)
		if (((struct target *)targets->pdata[i])->tip)
			return 0;
	for (guint i = 0; i < request->files->len; i++)
		if (request_file(request, i)->committed)
			return 0;
	ws_refuse(err, ENOENT, "cannot commit to branch '%s': no git repository takes these files",
		  request->options.branch);
	ws_hint(err, "Without --branch they are written to the real files.");
	return -ENOENT;
}

int commits_prepare(struct commits **out, const struct commit_request *request,
		    struct ws_error *err)
{
	const struct changes *changes = request->changes;
	const struct commit_options *options = &request->options;
	scoped(commits) commits = commits_new();
	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	g_autoptr(GPtrArray) targets = targets_find(request, pinned, commits);
	int rc = read_sandbox_commits(request, targets, err);

	commits->generation = changes->diff->generation;
	for (guint i = 0; rc >= 0 && !options->no_commit && i < targets->len; i++)
		rc = prepare_tree(targets->pdata[i], err);
	for (guint i = 0; rc >= 0 && i < targets->len; i++)
		rc = sandbox_index_check_submodules(targets->pdata[i], targets, err);
	if (rc >= 0 && options->branch && request->files->len)
		rc = check_branch_has_work(request, targets, err);
	if (rc >= 0)
		rc = choose_message(request, targets, commits, err);
	for (guint i = 0; rc >= 0 && i < targets->len; i++)
		if (has_commit(targets->pdata[i]))
			rc = make_commit(targets->pdata[i], err);
	if (rc == -EIO && !options->branch)
		ws_hint(err, NO_COMMIT_HINT);
	if (rc < 0)
		return rc;
	if (!options->branch)
		imports_prepare(request, commits);
	if ((rc = annex_copy_linked(request, commits, err)) < 0)
		return rc;
	if (!options->dry_run)
		gitdir_add_moved(changes->diff);
	*out = g_steal_pointer(&commits);
	return 0;
}
