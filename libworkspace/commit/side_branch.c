#include "commit/internal.h"

/*
 * apply --branch: commits to a branch that is not checked out. The changes stay pending, so a
 * second apply brings them again. They are merged into the commit at which the branch began, and
 * replace what the first apply put there.
 */

/* Sets *ours, start and replayed from the latest apply to this branch, if there was one. */
static int load_previous_apply(struct target *target, char **ours, struct ws_error *err)
{
	g_autoptr(GPtrArray) records = NULL;
	int rc = records_load_applied(target->request, target->wt->repo, &records, err);

	for (guint i = rc < 0 ? 0 : records->len; !*ours && i--;) {
		struct commit_record *record = records->pdata[i];

		if (!record->side_branch || g_strcmp0(record->ref, target->record->ref))
			continue;
		*ours = g_steal_pointer(&record->new_id);
		target->record->start = g_steal_pointer(&record->start);
		target->record->replayed = g_steal_pointer(&record->replayed);
	}
	return rc;
}

int side_branch_open(struct target *target, char **ours, struct ws_error *err)
{
	const char *name = target->options->branch;
	const struct worktree *wt = target->wt;

	assert(name);
	target->record->ref = g_strconcat("refs/heads/", name, NULL);
	const struct git_call check = { .args = GIT_ARGS("check-ref-format", target->record->ref),
					.answers_no = true };
	int rc = git_run(wt->repo, &check, NULL, err);

	if (rc > 0 || (rc == 0 && (name[0] == '-' || !strcmp(name, "HEAD"))))
		return ws_refuse(err, EINVAL, "cannot commit to '%s': that is no valid branch name",
				 name);
	if (rc < 0 ||
	    (rc = git_resolve(wt->repo, target->record->ref, &target->record->old_id, err)) < 0)
		return rc;
	if (!target->record->old_id && strcmp(target->record->ref, wt->ref)) {
		target->record->start = g_strdup(wt->head);
		return 0;
	}
	if ((rc = load_previous_apply(target, ours, err)) < 0)
		return rc;
	if (*ours && target->record->old_id &&
	    git_is_ancestor(wt->repo, *ours, target->record->old_id, NULL) == 1)
		return worktree_check_not_checked_out(wt, target->record->ref, err);
	ws_refuse(err, EEXIST,
		  "cannot commit to branch '%s' in '%s': it exists, and this workspace did not "
		  "make it",
		  name, target->top);
	ws_hint(err, "Choose another name.");
	return -EEXIST;
}

int side_branch_merge(struct target *target, const char *ours, struct ws_error *err)
{
	g_autoptr(GPtrArray) theirs = NULL, deltas = deltas_new(), conflicts = g_ptr_array_new();
	int rc = deltas_between(target->wt->repo, ours, target->record->old_id, &theirs, err);

	tree_builder_free(target->builder);
	target->builder = tree_builder_new(target->wt->repo, target->tip, target->wt->digits);
	for (guint i = 0; rc >= 0 && i < theirs->len; i++) {
		const struct delta *delta = theirs->pdata[i];

		if (!g_hash_table_contains(target->results, delta->path))
			continue;
		deltas_add(deltas, delta->path, delta->old,
			   tree_entries_get(target->results, delta->path));
		tree_entries_put(target->results, delta->path, delta->new);
	}
	if (rc >= 0)
		rc = cherry_pick(target->wt, deltas, target->results, target->options->favor,
				 conflicts, err);
	if (rc < 0 || !conflicts->len)
		return rc;
	g_autofree char *which = describe_paths(conflicts);

	ws_refuse(err, EBUSY, "cannot commit to branch '%s': a later commit there conflicts in %s",
		  git_short_ref(target->record->ref), which);
	ws_hint(err, "Choose another name, or add --conflict=agent or --conflict=mine.");
	return -EBUSY;
}
