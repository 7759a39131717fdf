/*
 * The git half of a sync. Git works in a safe repo, and repin.c copies its results into the layer.
 * Start reading at rebase_repository().
 */

#include "ops/sync.h"

#include "base/path.h"
#include "commit/worktree.h"
#include "git/config.h"
#include "git/index.h"
#include "git/revisions.h"
#include "gitstate/index_changes.h"
#include "gitstate/safe_repo.h"
#include "gitstate/unapplied.h"
#include "gitstate/unpin.h"

#include <assert.h>

struct sync_rebase {
	struct layer *layer;
	GHashTable *marks;      /* from applied_marks_load() */
	bool mounted, git_runs; /* the view is mounted; a git process runs in it */
	struct rebase_report *report;
};

/* The plan for moving one work tree's commits onto the user's HEAD. */
struct branch_move {
	struct gitdir *gitdir;
	struct head view, pinned, real;
	struct head next;   /* the view's HEAD afterwards */
	GPtrArray *commits; /* the sandbox's, which no apply has taken */
	bool has_real;      /* the user's HEAD is in the view's history already */
	struct worktree wt; /* the safe repo, where git does the work */
	char *committer;
	char *index; /* the path of the view's next index, or NULL to keep the present one */
	struct rebased result;
};

static void rebased_clear(void *data)
{
	struct rebased *rebased = data;

	g_free(rebased->top);
	g_free(rebased->obstacle);
	g_free(rebased->command);
}

static void move_free(void *data)
{
	struct branch_move *move = data;

	head_clear(&move->view);
	head_clear(&move->pinned);
	head_clear(&move->real);
	head_clear(&move->next);
	g_clear_pointer(&move->commits, g_ptr_array_unref);
	g_clear_pointer(&move->wt.config, g_hash_table_unref);
	g_free(move->wt.dir);
	g_free(move->committer);
	g_free(move->index);
	rebased_clear(&move->result);
	g_free(move);
}

static bool user_has_moved(const struct branch_move *move)
{
	return g_strcmp0(move->pinned.id, move->real.id) ||
	       g_strcmp0(move->pinned.ref, move->real.ref);
}

/* Gives up on the move. Records why (owned) and a git command that does it inside. Returns 0. */
static int leave_to_git(struct branch_move *move, char *why)
{
	const struct revision *first = move->commits->len ? move->commits->pdata[0] : NULL;
	const char *fork_point = first ? first->parents[0] : move->view.id;

	move->result.obstacle = why;
	move->result.command = g_strdup_printf("git rebase --autostash --onto %.12s %.12s",
					       move->real.id, fork_point ?: "--root");
	return 0;
}

/* Opens the safe repo. Git reads no config there, so this passes in the user's identity. */
static int open_worktree(struct branch_move *move, struct ws_error *err)
{
	const struct git_call ask = { .args = GIT_ARGS("var", "GIT_COMMITTER_IDENT") };
	struct gitdir *gitdir = move->gitdir;
	int rc = safe_repo_open(gitdir, err);

	if (rc < 0)
		return rc;
	if (git_run_line(gitdir->repo, &ask, &move->committer, NULL) < 0)
		move->committer =
			g_strdup_printf("cowfs <cowfs@localhost> %" G_GINT64_FORMAT " +0000",
					time_now() / NS_PER_SECOND);
	g_auto(GStrv) parts = g_strsplit_set(move->committer, "<>", 3);

	git_repo_setenv(gitdir->safe_repo, "GIT_COMMITTER_NAME", parts[0]);
	git_repo_setenv(gitdir->safe_repo, "GIT_COMMITTER_EMAIL", parts[1]);
	git_repo_setenv(gitdir->safe_repo, "GIT_CONFIG_COUNT", "0");
	gitdir->safe_repo->env =
		gitconfig_export(gitdir->safe_repo->env, "core.splitIndex", "false");
	move->wt = (struct worktree){
		.repo = gitdir->safe_repo,
		.config = g_hash_table_new(g_str_hash, g_str_equal),
		.digits = gitdir->digits,
		.dir = g_strdup(gitdir_scratch(gitdir, err)),
	};
	return 0;
}

/* Returns lines of "=ID" for the commits whose patch the user has, and of "+ID" for the others. */
static int mark_picked(const struct branch_move *move, GBytes **marked, struct ws_error *err)
{
	g_autofree char *range = g_strconcat(move->real.id, "...", move->view.id, NULL);
	const struct git_call call = {
		.args = GIT_ARGS("rev-list", "--cherry-mark", "--right-only", range, "--"),
	};

	return git_run(move->wt.repo, &call, marked, err);
}

static int replay_one(struct branch_move *move, const struct revision *commit,
		      struct tree_builder *builder, struct ws_error *err)
{
	g_autofree char *conflict = NULL;
	int rc = cherry_pick_commit(&move->wt, commit, builder, FAVOR_NONE, &move->next.id,
				    &conflict, err);

	if (rc >= 0 && conflict)
		return leave_to_git(move, g_strdup_printf("commit %.7s conflicts with yours in %s",
							  commit->id, conflict));
	move->result.moved += rc > 0;
	return MIN(rc, 0);
}

/* Gives up on a merge if the user rewrote history: its other parents would bring that back. */
static int check_merge(struct branch_move *move, const struct revision *commit,
		       struct ws_error *err)
{
	if (!commit->parents[0] || !commit->parents[1] || !move->pinned.id)
		return 0;
	int rc = git_is_ancestor(move->wt.repo, move->pinned.id, move->real.id, err);

	if (rc != 0)
		return MIN(rc, 0);
	return leave_to_git(
		move, g_strdup_printf("commit %.7s is a merge of history that you have replaced",
				      commit->id));
}

/* Cherry-picks the commits that the user lacks onto the user's HEAD, and sets move->next.id. */
static int replay(struct branch_move *move, struct ws_error *err)
{
	scoped(tree_builder) builder =
		tree_builder_new(move->wt.repo, move->real.id, move->wt.digits);
	g_autoptr(GBytes) marked = NULL;
	int rc = move->commits->len ? mark_picked(move, &marked, err) : 0;

	move->next.id = g_strdup(move->real.id);
	for (guint i = 0; rc >= 0 && !move->result.obstacle && i < move->commits->len; i++) {
		const struct revision *commit = move->commits->pdata[i];
		g_autofree char *picked = g_strconcat("=", commit->id, NULL);

		if (strstr(g_bytes_get_data(marked, NULL) ?: "", picked))
			continue;
		rc = check_merge(move, commit, err);
		if (rc >= 0 && !move->result.obstacle)
			rc = replay_one(move, commit, builder, err);
	}
	move->result.dropped = move->commits->len - move->result.moved;
	return rc;
}

/* Adds a reset for each path that the user, not the sandbox, had staged when the pin was made. */
static int unstage_inherited(const struct branch_move *move, const char *index, GPtrArray *resets,
			     struct ws_error *err)
{
	const struct worktree *wt = &move->wt;
	scoped(tree_builder) next = tree_builder_new(wt->repo, move->next.id, wt->digits);
	g_autoptr(GPtrArray) staged = NULL, own = NULL;
	g_autofree char *mark = NULL;
	int rc = deltas_staged(wt->repo, move->view.id, index, wt->digits, &staged, err);

	if (rc < 0 || (rc = unapplied_staged(move->gitdir, &own, &mark, err)) < 0)
		return rc;
	g_autoptr(GPtrArray) paths = deltas_paths(staged);
	g_autoptr(GHashTable) kept = deltas_results(own);

	rc = tree_builder_load(next, paths, err);
	for (guint i = 0; rc >= 0 && i < staged->len; i++) {
		const struct delta *delta = staged->pdata[i];

		if (!g_hash_table_contains(kept, delta->path))
			deltas_add(resets, delta->path, delta->new,
				   tree_builder_get(next, delta->path));
	}
	return rc;
}

/* Copies the view's index into the safe repo, and returns the copy's path. */
static int copy_view_index(const struct branch_move *move, char **index, struct ws_error *err)
{
	g_autofree char *source = NULL;
	int rc = safe_repo_index(move->gitdir, SIDE_VIEW, &source, err);

	if (rc < 0)
		return rc;
	*index = path_join(move->wt.repo->dir, "index");
	unlink(*index);
	rc = index_copy(source, *index);
	return rc < 0 && rc != -ENOENT ? ws_fail(err, rc, "cannot write '%s'", *index) : 0;
}

/* Builds move->index for the new HEAD, keeping what the sandbox has staged. */
static int move_index(struct branch_move *move, struct ws_error *err)
{
	g_autoptr(GPtrArray) resets = deltas_new();
	const struct index_merge merge = { move->view.id, move->next.id, .overrides = resets };
	g_autofree char *index = NULL, *next = path_join(move->wt.dir, "next-index");
	int rc = copy_view_index(move, &index, err) ?: unstage_inherited(move, index, resets, err);

	if (rc >= 0)
		rc = index_merge_write(&move->wt, &merge, next, err);
	if (rc >= 0)
		rc = index_skip_new_files(move->gitdir, next, move->view.id, move->next.id, err);
	if (rc >= 0)
		move->index = g_steal_pointer(&next);
	if (rc != -EBUSY)
		return rc;
	*err = (struct ws_error){ 0 };
	return leave_to_git(move, g_strdup("what is staged there conflicts with your commits"));
}

/*
 * Returns 1, with an obstacle, if the view's history lacks the pinned HEAD. A sync merges only the
 * user's edits since the pin into the files, so they would take back the commits before it.
 */
static int left_user_branch(struct branch_move *move, struct ws_error *err)
{
	g_autofree char *users = NULL;
	int rc = move->view.id && move->pinned.id
			 ? git_is_ancestor(move->wt.repo, move->pinned.id, move->view.id, err)
			 : !move->pinned.id;

	if (rc != 0)
		return MIN(rc, 0);
	if (move->view.ref && g_strcmp0(move->view.ref, move->pinned.ref))
		rc = refs_resolve(move->gitdir, SIDE_PINNED, move->view.ref, &users, err);
	if (rc < 0)
		return rc;
	if (!users && move->commits->len)
		leave_to_git(move, g_strdup("its commits start from an older commit of yours"));
	else
		move->result.obstacle =
			g_strdup("its HEAD is on another branch of yours, or an older commit");
	return 1;
}

/*
 * Sets move->next.ref. The view switches branch with the user, unless it has switched itself or has
 * changed the user's new branch.
 */
static int choose_branch(struct branch_move *move, struct ws_error *err)
{
	g_autofree char *before = NULL, *now = NULL;
	const char *ref = move->real.ref;
	int rc = ref ? refs_resolve(move->gitdir, SIDE_PINNED, ref, &before, err)
				 ?: refs_resolve(move->gitdir, SIDE_VIEW, ref, &now, err)
		     : 0;
	bool follows = !g_strcmp0(move->view.ref, move->pinned.ref) && !g_strcmp0(before, now);

	move->next.ref = g_strdup(follows ? ref : move->view.ref);
	return rc;
}

/* Returns 1 if the sandbox's git has merged the user's HEAD, or rebased onto it. */
static int has_real_head(const struct branch_move *move, struct ws_error *err)
{
	const struct git_repo *repo = move->wt.repo;
	const char *view = move->view.id, *pinned = move->pinned.id, *real = move->real.id;
	int rc = view ? git_is_ancestor(repo, real, view, err) : 0;

	if (rc <= 0 || !pinned || !strcmp(pinned, real))
		return rc;
	/* After the user's 'git reset', the real HEAD is an ancestor without any merge inside. */
	rc = git_is_ancestor(repo, real, pinned, err);
	if (rc > 0)
		rc = git_is_ancestor(repo, pinned, view, err);
	return rc < 0 ? rc : !rc;
}

/* Decides the next HEAD and index, or finds an obstacle. Changes nothing in the layer. */
static int plan_move(const struct sync_rebase *rebase, struct branch_move *move,
		     struct ws_error *err)
{
	struct gitdir *gitdir = move->gitdir;
	int rc = choose_branch(move, err);

	if (rc < 0 || !user_has_moved(move)) {
		move->next.id = g_strdup(move->view.id);
		return rc;
	}
	if (rebase->git_runs || busy_in_gitdir(gitdir, rebase->mounted)) {
		move->result.obstacle = g_strdup("a git command, merge or rebase is in progress "
						 "there, or it has added a work tree");
		return 0;
	}
	if ((rc = open_worktree(move, err)) < 0 ||
	    (rc = unapplied_commits(gitdir, rebase->marks, &move->commits, err)) < 0 ||
	    (rc = has_real_head(move, err)) < 0)
		return rc;
	move->has_real = rc > 0;
	if (move->has_real) {
		move->next.id = g_strdup(move->view.id);
		return 0;
	}
	if ((rc = left_user_branch(move, err)) != 0)
		return MIN(rc, 0);
	if (gitdir_uses_reftable(gitdir->repo))
		return leave_to_git(move, g_strdup("cowfs cannot write a reftable"));
	rc = replay(move, err);
	return rc < 0 || move->result.obstacle ? rc : move_index(move, err);
}

/* Stages the user's new files in the view: git would not rebase over them while untracked. */
static int stage_new_files(const struct sync_rebase *rebase, const struct branch_move *move,
			   const GPtrArray *deltas, struct ws_error *err)
{
	g_autoptr(GPtrArray) paths = deltas_paths(deltas), added = deltas_new();
	g_autofree char *index = NULL;
	scoped(index_file) index_file = NULL;
	int rc = copy_view_index(move, &index, err);

	if (rc < 0 || (rc = index_read(&index_file, move->wt.repo, index, paths, err)) < 0)
		return rc;
	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		if (!delta->old.mode && !index_at(index_file, delta->path).id &&
		    !gitdir_pending(move->gitdir, delta->path))
			deltas_add(added, delta->path, delta->old, delta->new);
	}
	if (!added->len)
		return 0;
	rebase->report->edited = true;
	return index_update(move->wt.repo, index, added, index_file, err)
		       ?: repin_index(move->gitdir, rebase->layer, index);
}

/* Adds the changed paths whose real file is as the user committed it to report->merged. */
static void record_merged(const struct sync_rebase *rebase, const struct gitdir *gitdir,
			  const GPtrArray *deltas)
{
	g_autoptr(GHashTable) tree_entries = deltas_results(deltas);
	g_autoptr(GPtrArray) files = g_ptr_array_new();

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];

		if (S_ISREG(delta->new.mode) && gitdir_pending(gitdir, delta->path))
			g_ptr_array_add(files, delta->path);
	}
	g_autoptr(GHashTable) clean = committed_find_clean(gitdir->repo, tree_entries, files, 0);

	for (guint i = 0; i < deltas->len; i++) {
		const struct delta *delta = deltas->pdata[i];
		g_autofree char *path = path_join(gitdir->repo->top, delta->path);
		struct file_info info;

		if (delta->new.mode ? g_hash_table_contains(clean, delta->path)
				    : real_stat(path, &info) == -ENOENT)
			g_hash_table_add(rebase->report->merged, g_steal_pointer(&path));
	}
}

/* Records the paths that git inside has merged or will merge, so that sync.c skips them. */
static int record_git_paths(const struct sync_rebase *rebase, const struct branch_move *move,
			    struct ws_error *err)
{
	const struct gitdir *gitdir = move->gitdir;
	g_autoptr(GPtrArray) deltas = NULL;

	if (!move->has_real && !move->result.command)
		return 0;
	int rc = deltas_between(move->wt.repo, move->pinned.id, move->real.id, &deltas, err);

	if (rc < 0)
		return rc;
	if (move->has_real) {
		record_merged(rebase, gitdir, deltas);
		return 0;
	}
	for (guint i = 0; i < deltas->len; i++)
		g_hash_table_add(
			rebase->report->waiting,
			path_join(gitdir->repo->top, ((struct delta *)deltas->pdata[i])->path));
	return stage_new_files(rebase, move, deltas, err);
}

/* Writes the planned index and HEAD into the layer, and updates the table of the view's refs. */
static int write_move(const struct sync_rebase *rebase, const struct branch_move *move,
		      GHashTable *view, GHashTable *real, struct ws_error *err)
{
	const char *left = move->view.ref;
	int rc = move->index ? repin_index(move->gitdir, rebase->layer, move->index) : 0;

	/* The commits have moved to another branch, so reset the old one to the user's. */
	if (left && g_strcmp0(left, move->next.ref)) {
		g_hash_table_remove(view, left);
		if (g_hash_table_contains(real, left))
			g_hash_table_insert(view, g_strdup(left),
					    g_strdup(g_hash_table_lookup(real, left)));
	}
	if (move->next.ref && move->next.id)
		g_hash_table_insert(view, g_strdup(move->next.ref), g_strdup(move->next.id));
	if (rc < 0 || !user_has_moved(move))
		return rc;
	return repin_head(move->gitdir, rebase->layer, &move->next, move->view.id, move->committer,
			  err);
}

static bool refs_differ(GHashTable *a, GHashTable *b)
{
	GHashTableIter iter;
	char *name, *id;

	g_hash_table_iter_init(&iter, a);
	while (g_hash_table_iter_next(&iter, (void **)&name, (void **)&id))
		if (g_strcmp0(id, g_hash_table_lookup(b, name)))
			return true;
	return g_hash_table_size(a) != g_hash_table_size(b);
}

/* Writes all moves, and makes the pin what it would be if it were made now. */
static int renew_pin(const struct sync_rebase *rebase, const GPtrArray *moves, bool has_moved,
		     struct ws_error *err)
{
	struct gitdir *gitdir = ((struct branch_move *)moves->pdata[0])->gitdir;
	g_autoptr(GHashTable) view = NULL, pinned = NULL, real = NULL;
	int rc = refs_list(gitdir, SIDE_VIEW, &view, err);

	if (rc < 0 || (rc = refs_list(gitdir, SIDE_PINNED, &pinned, err)) < 0 ||
	    (rc = repin_list_real(gitdir, &real, err)) < 0 ||
	    !(has_moved || refs_differ(pinned, real)))
		return rc;
	rebase->report->edited = true;
	repin_merge_refs(view, pinned, real);
	for (guint i = 0; rc >= 0 && i < moves->len; i++) {
		const struct branch_move *move = moves->pdata[i];

		rc = repin_objects(move->gitdir, rebase->layer, err)
			     ?: write_move(rebase, move, view, real, err);
	}
	return rc < 0 ? rc : repin_refs(gitdir, rebase->layer, view, real);
}

/* Work trees share their refs, so all of them move or none does. */
static int rebase_repository(const struct sync_rebase *rebase, const GPtrArray *moves,
			     struct ws_error *err)
{
	bool has_moved = false, is_blocked = false, is_writable = !rebase->git_runs;
	int rc = 0;

	for (guint i = 0; rc >= 0 && i < moves->len; i++) {
		struct branch_move *move = moves->pdata[i];
		struct ws_error why = { 0 };

		/* If git cannot read the history, the files are still synced. */
		if (plan_move(rebase, move, &why) < 0)
			move->result.obstacle = g_strdup(why.message);
		rc = record_git_paths(rebase, move, err);
		if (rc >= 0 && move->result.command)
			rc = repin_objects(move->gitdir, rebase->layer, err);
		has_moved |= user_has_moved(move);
		is_blocked |= move->result.obstacle != NULL;
		is_writable &= !gitdir_uses_reftable(move->gitdir->repo) &&
			       !busy_in_gitdir(move->gitdir, rebase->mounted);
	}
	if (rc >= 0 && !is_blocked && is_writable)
		rc = renew_pin(rebase, moves, has_moved, err);
	for (guint i = 0; rc >= 0 && i < moves->len; i++) {
		struct branch_move *move = moves->pdata[i];

		if (is_blocked ? !move->result.obstacle : !is_writable || !user_has_moved(move))
			continue;
		move->result.top = g_strdup(move->gitdir->repo->top);
		rebase->report->moved += is_blocked ? 0 : move->result.moved;
		g_array_append_val(rebase->report->trees, move->result);
		move->result = (struct rebased){ 0 };
	}
	return rc;
}

/*
 * Returns 1 if the sandbox has changed a ref, staged something or made a sparse checkout. Otherwise
 * the pin is dropped.
 */
static int has_git_work(struct gitdir *gitdir, struct ws_error *err)
{
	g_autoptr(GPtrArray) staged = NULL;
	g_autofree char *mark = NULL;

	if (refs_touched(gitdir) || index_holds_work(gitdir))
		return 1;
	return unapplied_staged(gitdir, &staged, &mark, err) ?: mark != NULL;
}

/* Adds a move for each work tree of one repository, or none if it needs no rebase. */
static int find_moves(const GPtrArray *pinned, const char *common_dir, GPtrArray *moves,
		      struct ws_error *err)
{
	bool is_needed = false;

	for (guint i = 0; i < pinned->len; i++) {
		struct gitdir *gitdir = pinned->pdata[i];

		if (strcmp(gitdir->repo->common_dir, common_dir) != 0 ||
		    !gitdir_has_head(gitdir->diff, gitdir->repo->dir))
			continue;
		struct branch_move *move = g_new0(struct branch_move, 1);

		move->gitdir = gitdir;
		g_ptr_array_add(moves, move);
		int rc = refs_head(gitdir, SIDE_VIEW, &move->view, err)
				 ?: refs_head(gitdir, SIDE_PINNED, &move->pinned, err)
				 ?: refs_head(gitdir, SIDE_REAL, &move->real, err) ?: has_git_work(gitdir, err);

		if (rc < 0)
			return rc;
		is_needed |= rc;
		if (!move->real.id)
			g_ptr_array_remove(moves, move);
	}
	if (!is_needed)
		g_ptr_array_set_size(moves, 0);
	return 0;
}

int rebase_all(const struct changes *changes, struct layer *layer, const char *mountpoint,
	       struct rebase_report *report, struct ws_error *err)
{
	assert(ws_is_editing(changes->ws));

	g_autoptr(GPtrArray) pinned = gitdirs_pinned(changes->ws, changes->diff);
	g_autoptr(GHashTable) marks = NULL, done = g_hash_table_new(g_str_hash, g_str_equal);
	int rc = applied_marks_load(changes->ws->store, &marks, err);
	const struct sync_rebase rebase = {
		layer,
		marks,
		mountpoint != NULL,
		pinned->len && mountpoint && busy_in_mount(mountpoint),
		report,
	};

	report->trees = g_array_new(false, false, sizeof(struct rebased));
	g_array_set_clear_func(report->trees, rebased_clear);
	report->waiting = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	report->merged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; rc >= 0 && i < pinned->len; i++) {
		char *common_dir = ((struct gitdir *)pinned->pdata[i])->repo->common_dir;
		g_autoptr(GPtrArray) moves = g_ptr_array_new_with_free_func(move_free);

		/* Refs that cannot be read keep the pin, and unpin_git() warns of that. */
		if (g_hash_table_add(done, common_dir) &&
		    find_moves(pinned, common_dir, moves, NULL) == 0 && moves->len)
			rc = rebase_repository(&rebase, moves, err);
	}
	return rc;
}

void rebase_report_clear(struct rebase_report *report)
{
	g_clear_pointer(&report->trees, g_array_unref);
	g_clear_pointer(&report->waiting, g_hash_table_unref);
	g_clear_pointer(&report->merged, g_hash_table_unref);
}
