#include "commit/internal.h"

#include "store/log.h"

/*
 * --branch leaves the layer as it is, so a second apply brings the same changes again. They are
 * merged into the commit at which the branch began, and replace what the first one put there.
 */

static int check_name(const struct target *target, const char *name, struct ws_error *err)
{
	const struct git_call call = { .args = GIT_ARGS("check-ref-format", target->ref),
				       .answers_no = true };
	int rc = git_run(target->site->repo, &call, NULL, err);

	if (rc > 0 || (rc == 0 && (name[0] == '-' || !strcmp(name, "HEAD"))))
		return ws_refuse(err, EINVAL, "cannot commit to '%s': that is no valid branch name",
				 name);
	return rc;
}

/* Takes over what the latest apply to this branch has noted. */
static int recall(struct target *target, char **ours, struct ws_error *err)
{
	struct store *store = target->request->changes->ws->store;
	g_autoptr(GPtrArray) events = NULL;
	int rc = log_read(store, "apply", &events);

	if (rc < 0)
		return store_fail(store, err, rc, "cannot read the log");
	for (guint i = events->len; !*ours && i--;) {
		const struct event *event = events->pdata[i];
		scoped(commits) done = NULL;

		if (event->undone ||
		    commits_from_json(&done, json_object_get(event->detail, "commits"), NULL) < 0)
			continue;
		for (guint k = 0; !*ours && k < done->records->len; k++) {
			struct commit_record *record = done->records->pdata[k];

			if (!record->aside || g_strcmp0(record->ref, target->ref) ||
			    strcmp(record->common_dir, target->site->repo->common_dir))
				continue;
			*ours = g_steal_pointer(&record->new_id);
			target->start = g_steal_pointer(&record->start);
			target->replayed = g_steal_pointer(&record->replayed);
		}
	}
	return 0;
}

int side_branch_open(struct target *target, char **ours, struct ws_error *err)
{
	const char *name = target->request->options.branch;
	const struct site *site = target->site;

	target->ref = g_strconcat("refs/heads/", name, NULL);
	int rc = check_name(target, name, err);

	if (rc < 0 || (rc = git_resolve(site->repo, target->ref, &target->old_id, err)) < 0)
		return rc;
	if (!target->old_id && strcmp(target->ref, site->ref)) {
		target->start = g_strdup(site->head);
		return 0;
	}
	if ((rc = recall(target, ours, err)) < 0)
		return rc;
	if (*ours && target->old_id &&
	    git_is_ancestor(site->repo, *ours, target->old_id, NULL) == 1)
		return site_check_not_checked_out(site, target->ref, err);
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
	int rc = deltas_between(target->site->repo, ours, target->old_id, &theirs, err);

	for (guint i = 0; rc >= 0 && i < theirs->len; i++) {
		const struct delta *delta = theirs->pdata[i];

		if (!g_hash_table_contains(target->results, delta->path))
			continue;
		deltas_add(deltas, delta->path, delta->old,
			   tree_entries_get(target->results, delta->path));
		tree_entries_put(target->results, delta->path, delta->new);
	}
	if (rc >= 0)
		rc = cherry_pick(target->site, deltas, target->results,
				 target->request->options.favor, conflicts, err);
	if (rc < 0 || !conflicts->len)
		return rc;
	g_autofree char *which = describe_paths(conflicts);

	ws_refuse(err, EBUSY, "cannot commit to branch '%s': a later commit there conflicts in %s",
		  git_short_ref(target->ref), which);
	ws_hint(err, "Choose another name, or add --conflict=agent or --conflict=mine.");
	return -EBUSY;
}
