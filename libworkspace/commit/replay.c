#include "commit/internal.h"

#include "git/refs.h"
#include "gitstate/blobs.h"
#include "gitstate/refs.h"
#include "gitstate/safe_repo.h"

/*
 * apply --commits: rebases the sandbox's commits onto the user's branch. All checks are made on the
 * commits as the real repository has them, after their objects were verified.
 */

#define SQUASH_HINT "Without --commits, the net change becomes one commit."

/* The position in revisions after the commit replayed; 0 if that is not among them. */
static guint first_new(const GPtrArray *revisions, const char *replayed)
{
	for (guint i = revisions->len; i; i--)
		if (!g_strcmp0(((struct revision *)revisions->pdata[i - 1])->id, replayed))
			return i;
	return 0;
}

/* Copies base..tip to the real repository and lists it. Refuses if it is not based on the pin. */
static int fetch_commits(const struct target *target, const char *base, const char *tip,
			 GPtrArray **revisions, struct ws_error *err)
{
	const struct worktree *wt = target->wt;
	g_autoptr(GString) tips = g_string_new(NULL), known = g_string_new(NULL);
	g_autoptr(GPtrArray) deltas = NULL;
	scoped_head pinned = { 0 };
	int rc = safe_repo_open(target->pin, err);

	if (rc < 0 || (rc = refs_head(target->pin, SIDE_PINNED, &pinned, err)) < 0)
		return rc;
	g_string_printf(tips, "%s\n", tip);
	g_string_printf(known, "%s\n%s\n", pinned.id ?: "", wt->head ?: "");
	if ((rc = objects_transfer(target->pin->safe_repo, wt->repo, tips, known, err)) < 0 ||
	    (!wt->dry_run && (rc = gitdir_copy_lfs(target->pin, wt->repo->common_dir, err)) < 0))
		return rc;
	if (pinned.id && g_strcmp0(base, wt->head) &&
	    (rc = git_is_ancestor(wt->repo, pinned.id, tip, err)) == 0) {
		ws_refuse(err, EINVAL,
			  "cannot keep the commits in '%s': they do not build on yours, which the "
			  "sandbox has rewritten or left",
			  target->top);
		ws_hint(err, SQUASH_HINT);
		return -EINVAL;
	}
	if (rc < 0 || (rc = deltas_in_commits(wt->repo, tips, known, &deltas, err)) < 0 ||
	    (rc = placeholders_refuse(wt->repo, target->request->changes->diff->policy, deltas,
				      err)) < 0)
		return rc;
	g_string_printf(known, "%s\n", base ?: "");
	return revisions_list(wt->repo, tip, known, revisions, err);
}

/* The paths that revisions change, each against its first parent. */
static int touched_paths(const struct worktree *wt, const GPtrArray *revisions, GPtrArray **paths,
			 struct ws_error *err)
{
	g_autoptr(GString) pairs = g_string_new(NULL);
	const struct git_call call = {
		.args = GIT_ARGS("diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id",
				 "--no-renames", "--name-only"),
		.text = pairs,
	};

	for (guint i = 0; i < revisions->len; i++) {
		const struct revision *revision = revisions->pdata[i];
		const char *parent = revision->parents[0];

		g_string_append_printf(pairs, "%s%s%s\n", revision->id, parent ? " " : "",
				       parent ?: "");
	}
	return git_run_fields(wt->repo, &call, paths, err);
}

/* Adds the paths that are changed by new commits behind the further parents of merges. */
static int add_merged_paths(const struct worktree *wt, const GPtrArray *revisions, GPtrArray *paths,
			    struct ws_error *err)
{
	g_autoptr(GString) tips = g_string_new(NULL), known = g_string_new(NULL);
	g_autoptr(GPtrArray) deltas = NULL;

	for (guint i = 0; i < revisions->len; i++) {
		char **parents = ((struct revision *)revisions->pdata[i])->parents;

		for (int k = 1; parents[0] && parents[k]; k++)
			g_string_append_printf(tips, "%s\n", parents[k]);
	}
	if (!tips->len)
		return 0;
	g_string_printf(known, "%s\n", wt->head ?: "");
	int rc = git_list_tips(wt->repo, known, err);

	if (rc < 0 || (rc = deltas_in_commits(wt->repo, tips, known, &deltas, err)) < 0)
		return rc;
	for (guint i = 0; i < deltas->len; i++)
		g_ptr_array_add(paths, g_strdup(((struct delta *)deltas->pdata[i])->path));
	return 0;
}

/* A table from each pending path to its change, or to NULL if this apply takes all of it. */
static GHashTable *pending_paths(const struct commit_request *request)
{
	GHashTable *pending = g_hash_table_new(g_str_hash, g_str_equal);

	for (guint i = 0; i < request->changes->list->len; i++) {
		struct change *change = request->changes->list->pdata[i];

		if (S_ISDIR(change->old->mode) || S_ISDIR(change->new->mode))
			continue;
		g_hash_table_insert(pending, (char *)change->path, change);
		if (change->old_path)
			g_hash_table_insert(pending, (char *)change->old_path, change);
	}
	for (guint i = 0; i < request->files->len; i++) {
		const struct commit_file *file = request_file(request, i);

		if (!file->partial)
			g_hash_table_insert(pending, (char *)file->path, NULL);
		if (file->old_path)
			g_hash_table_insert(pending, (char *)file->old_path, NULL);
	}
	return pending;
}

/* Refuses a path that the commits touch but the apply leaves out or holds back. */
static int check_path(const struct target *target, GHashTable *pending, const char *relative,
		      struct ws_error *err)
{
	const struct commit_request *request = target->request;
	const struct policy *policy = request->changes->diff->policy;
	g_autofree char *path = path_join(target->top, relative);
	const struct change *change = NULL;

	if (path_is_too_deep(path)) {
		ws_refuse(err, ENAMETOOLONG, "cannot keep the commits: '%.200s...' is " TOO_DEEP,
			  path);
		ws_hint(err, SQUASH_HINT);
		return -ENAMETOOLONG;
	}
	bool is_pending = g_hash_table_lookup_extended(pending, path, NULL, (void **)&change);
	bool flagged =
		change ? change->flags & FLAGS_GUARDED
		       : policy_autorun(policy, path, S_IFREG) || policy_is_secret(policy, path);

	if (is_pending && !change)
		return 0;
	if (flagged && !request->options.flagged) {
		ws_refuse(err, EPERM,
			  "cannot keep the commits: they touch '%s', which is held back", path);
		ws_hint(err, "Once you have read it, add --flagged. " SQUASH_HINT);
		return -EPERM;
	}
	if (!change)
		return 0;
	ws_refuse(err, EINVAL,
		  "cannot keep the commits: they touch '%s', which is not applied with them", path);
	ws_hint(err, "Name it too, and take it whole. " SQUASH_HINT);
	return -EINVAL;
}

static int check_paths(const struct target *target, GHashTable *pending, const GPtrArray *revisions,
		       struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = NULL;
	int rc = touched_paths(target->wt, revisions, &paths, err);

	if (rc >= 0)
		rc = add_merged_paths(target->wt, revisions, paths, err);
	for (guint i = 0; rc >= 0 && i < paths->len; i++)
		rc = check_path(target, pending, paths->pdata[i], err);
	return rc;
}

/* Fast-forwards tip if it can and no signing is needed; else cherry-picks each commit. */
static int rebase_onto_tip(struct target *target, const GPtrArray *revisions, struct ws_error *err)
{
	const struct revision *first = revisions->pdata[0],
			      *last = revisions->pdata[revisions->len - 1];
	const struct worktree *wt = target->wt;

	if (!g_strcmp0(first->parents[0], target->tip) && !worktree_signs(wt)) {
		g_free(target->tip);
		target->tip = g_strdup(last->id);
		target->kept = revisions->len;
		tree_builder_free(target->builder);
		target->builder = tree_builder_new(wt->repo, target->tip, wt->digits);
		return 0;
	}
	for (guint i = 0; i < revisions->len; i++) {
		const struct revision *revision = revisions->pdata[i];
		g_autofree char *conflict = NULL;
		int rc = cherry_pick_commit(wt, revision, target->builder, target->options->favor,
					    &target->tip, &conflict, err);

		if (rc < 0)
			return rc;
		if (conflict) {
			ws_refuse(err, EBUSY,
				  "cannot replay commit " SHORT_ID
				  " in '%s': it conflicts with yours in %s",
				  revision->id, target->top, conflict);
			ws_hint(err, SQUASH_HINT);
			return -EBUSY;
		}
		target->kept += rc > 0;
	}
	return 0;
}

/*
 * Handles paths that the replayed commits change, but that have no pending change. If the real file
 * matches the old blob, the sandbox took its change back, and the final commit does so too.
 * Otherwise the commits include the user's uncommitted work, which gets a warning.
 */
static int restore_unchanged(struct target *target, const GPtrArray *deltas, struct ws_error *err)
{
	g_autoptr(GArray) blobs = g_array_new(false, false, sizeof(struct blob));
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	g_autoptr(GPtrArray) users = g_ptr_array_new(), compared = g_ptr_array_new();
	g_autofree struct version *reals = g_new0(struct version, deltas->len);

	for (guint i = 0; i < deltas->len; i++) {
		struct delta *delta = deltas->pdata[i];
		g_autofree char *path = path_join(target->top, delta->path);

		/* A file that is unreadable, or too sparse to hash, counts as the user's work. */
		if (version_of_real(&reals[i], path, strings) < 0 ||
		    version_holes(target->store, &reals[i]) > HOLES_MAX) {
			g_ptr_array_add(users, delta->path);
			continue;
		}
		blobs_add(blobs, delta->path, &reals[i], delta->old);
		g_ptr_array_add(compared, delta);
	}
	int rc = target_make_blobs(target, blobs, true, err);

	for (guint i = 0; rc >= 0 && i < compared->len; i++) {
		const struct delta *delta = compared->pdata[i];

		if (strcmp(g_array_index(blobs, struct blob, i).tree_entry.id, delta->old.id))
			g_ptr_array_add(users, delta->path);
		else
			tree_entries_put(target->results, delta->path, delta->old);
	}
	warn_of_paths(target, "The sandbox's commits include your uncommitted work in", users, "");
	return rc;
}

/* Removes from results and conflicts what the sandbox's commits base..tip already cover. */
static int drop_committed(struct target *target, GHashTable *pending, const char *base,
			  const char *tip, struct ws_error *err)
{
	const struct git_repo *repo = target->wt->repo;
	g_autoptr(GPtrArray) inside = NULL, replayed = NULL, unchanged = g_ptr_array_new();
	guint at;
	int rc = deltas_between(repo, base, tip, &inside, err);

	if (rc < 0 || (rc = deltas_between(repo, target->record->old_id ?: target->record->start,
					   target->tip, &replayed, err)) < 0)
		return rc;
	for (guint i = 0; i < inside->len; i++) {
		const struct delta *delta = inside->pdata[i];
		const struct tree_entry *taken = g_hash_table_lookup(target->taken, delta->path);
		bool conflicted = g_ptr_array_find_with_equal_func(target->conflicts, delta->path,
								   g_str_equal, &at);

		if (conflicted || (taken && tree_entry_equal(taken, &delta->new)))
			g_hash_table_remove(target->results, delta->path);
		if (conflicted)
			g_ptr_array_remove_index(target->conflicts, at);
	}
	for (guint i = 0; i < replayed->len; i++) {
		struct delta *delta = replayed->pdata[i];
		g_autofree char *path = path_join(target->top, delta->path);
		const struct index_change *entry = index_find(target->entries, delta->path);

		if (g_hash_table_contains(pending, path) ||
		    (entry && entry_is_pending(entry) && entry->kind != ENTRY_MODE))
			continue;
		if (delta->old.mode != MODE_SUBMODULE && delta->new.mode != MODE_SUBMODULE)
			g_ptr_array_add(unchanged, delta);
	}
	return restore_unchanged(target, unchanged, err);
}

int replay_commits(struct target *target, struct ws_error *err)
{
	assert(target->pin && target->sandbox_commits);
	const GPtrArray *made = target->sandbox_commits;
	guint first = first_new(made, target->record->replayed);

	if (first == made->len)
		return 0;
	const char *base = ((struct revision *)made->pdata[first])->parents[0];
	const char *tip = ((struct revision *)made->pdata[made->len - 1])->id;
	g_autoptr(GHashTable) pending = pending_paths(target->request);
	g_autoptr(GPtrArray) revisions = NULL;
	int rc = fetch_commits(target, base, tip, &revisions, err);

	if (rc < 0 || !revisions->len || (rc = check_paths(target, pending, revisions, err)) < 0 ||
	    (rc = rebase_onto_tip(target, revisions, err)) < 0)
		return rc;
	g_free(target->record->replayed);
	target->record->replayed = g_strdup(tip);
	return drop_committed(target, pending, base, tip, err);
}
