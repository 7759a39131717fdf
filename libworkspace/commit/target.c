#include "commit/internal.h"

#include "gitstate/blobs.h"
#include "gitstate/gitdir.h"

/* Sorts the files of an apply by the real repository that they are in. */

struct target_finder {
	const struct commit_request *request;
	struct commits *commits;
	GPtrArray *targets;
	GHashTable *by_dir; /* the target, or NULL, of each directory that was looked at */
};

static void target_free(void *data)
{
	struct target *target = data;

	g_clear_pointer(&target->builder, tree_builder_free);
	g_clear_pointer(&target->repo, git_repo_free);
	g_clear_pointer(&target->wt, worktree_close);
	g_clear_pointer(&target->record, record_free);
	g_clear_pointer(&target->sandbox_commits, g_ptr_array_unref);
	g_clear_pointer(&target->entries, g_ptr_array_unref);
	g_ptr_array_unref(target->selected);
	g_ptr_array_unref(target->files);
	g_ptr_array_unref(target->copies);
	g_hash_table_unref(target->results);
	g_hash_table_unref(target->taken);
	g_hash_table_unref(target->renames);
	g_ptr_array_unref(target->conflicts);
	g_free(target->tip);
	g_free(target->tree);
	g_free(target);
}

/* Finds or creates the target of repo. Consumes repo. */
static struct target *target_for(struct target_finder *finder, struct git_repo *repo)
{
	for (guint i = 0; i < finder->targets->len; i++) {
		struct target *target = finder->targets->pdata[i];

		if (!strcmp(target->top, repo->top)) {
			git_repo_free(repo);
			return target;
		}
	}
	struct target *target = g_new(struct target, 1);

	*target = (struct target){
		.request = finder->request,
		.options = &finder->request->options,
		.store = finder->request->changes->diff->store,
		.commits = finder->commits,
		.repo = repo,
		.top = repo->top,
		.in_project = path_within(repo->top, finder->request->changes->ws->project),
		.files = g_ptr_array_new(),
		.copies = g_ptr_array_new_with_free_func(g_free),
		.selected = g_ptr_array_new(),
		.results = tree_entries_new(),
		.taken = tree_entries_new(),
		.renames = g_hash_table_new(g_str_hash, g_str_equal),
		.conflicts = g_ptr_array_new_with_free_func(g_free),
	};
	g_ptr_array_add(finder->targets, target);
	return target;
}

/* The repository at or above dir. Skips one whose top is a symlink: the apply replaces that. */
static struct git_repo *real_repo_above(const char *dir)
{
	struct git_repo *repo = git_repo_find(dir);
	struct file_info info;

	while (repo && (real_stat(repo->top, &info) < 0 || !S_ISDIR(info.mode))) {
		g_autofree char *parent = path_parent(repo->top);

		git_repo_free(repo);
		repo = git_repo_find(parent);
	}
	return repo;
}

/* Whether the sandbox has created a repository at dir, or between dir and top. */
static bool in_created(const struct layer_diff *diff, const char *dir, const char *top)
{
	g_autofree char *at = g_strdup(dir);

	for (; strlen(at) > strlen(top); *strrchr(at, '/') = '\0')
		if (created_at(diff, at))
			return true;
	return false;
}

/* Whether the sandbox removed or moved the whole of repo, which then gets no commit. */
static bool is_gone(const struct commit_request *request, const struct git_repo *repo)
{
	g_autofree char *path = path_join(repo->top, ".git");
	const struct diff_entry *dot_git = layer_diff_find(request->changes->diff, path);

	return dot_git &&
	       !dot_git->new.mode &&strcmp(repo->top, request->changes->ws->project) != 0;
}

/* The target for path, or NULL. A new file in a repository that the sandbox created has none. */
static struct target *target_of(struct target_finder *finder, const char *path, bool is_new)
{
	g_autofree char *dir = path_parent(path);
	struct target *target;

	if (!g_hash_table_lookup_extended(finder->by_dir, dir, NULL, (void **)&target)) {
		scoped(git_repo) repo = real_repo_above(dir);

		target = repo && !is_gone(finder->request, repo)
				 ? target_for(finder, g_steal_pointer(&repo))
				 : NULL;
		g_hash_table_insert(finder->by_dir, g_strdup(dir), target);
	}
	return target && is_new && in_created(finder->request->changes->diff, dir, target->top)
		       ? NULL
		       : target;
}

static bool git_can_hold(const struct version *version, const char *path)
{
	return version_has_content(version) && !path_git_component(path);
}

/* Adds file to its target. A rename across repositories is an addition and a removal. */
static void assign_file(struct target_finder *finder, struct commit_file *file)
{
	if (file->in_conflict)
		return;
	const char *old_path = file->old_path ?: file->path;
	bool is_new = !file->base.mode || file->old_path;
	struct target *from =
		git_can_hold(&file->base, old_path) ? target_of(finder, old_path, false) : NULL;
	struct target *to = git_can_hold(&file->taken, file->path) && !file->skip_commit
				    ? target_of(finder, file->path, is_new)
				    : NULL;

	if (to) {
		file->from = from == to ? path_below(old_path, to->top) : NULL;
		file->to = path_below(file->path, to->top);
		g_ptr_array_add(to->files, file);
	}
	if (!from || from == to || (!file->old_path && file->skip_commit))
		return;
	struct commit_file *removal = to ? g_memdup2(file, sizeof(*file)) : file;

	if (to) {
		removal->original = file;
		g_ptr_array_add(from->copies, removal);
	}
	removal->from = path_below(old_path, from->top);
	removal->to = NULL;
	g_ptr_array_add(from->files, removal);
}

GPtrArray *targets_find(const struct commit_request *request, const GPtrArray *pinned,
			struct commits *commits)
{
	g_autoptr(GHashTable) by_dir = owning_table(NULL);
	struct target_finder finder = { request, commits,
					g_ptr_array_new_with_free_func(target_free), by_dir };

	for (guint i = 0; i < request->files->len; i++)
		assign_file(&finder, request_file(request, i));
	for (guint i = 0; i < pinned->len; i++) {
		struct gitdir *pin = pinned->pdata[i];
		scoped(git_repo) repo = git_repo_find(pin->repo->top);

		if (!repo || strcmp(repo->dir, pin->repo->dir))
			continue;
		bool wanted =
			request->options.keep_commits && scope_covers(request->scope, repo->top);
		struct target *target = target_for(&finder, g_steal_pointer(&repo));

		sandbox_index_select(target, pin);
		if (wanted || target->files->len || target->selected->len)
			target->pin = pin;
	}
	return finder.targets;
}

int target_make_blobs(const struct target *target, GArray *blobs, bool ids_only,
		      struct ws_error *err)
{
	const struct worktree *wt = target->wt;
	const struct blob_maker maker = { wt->repo,   target->store, wt->config,
					  wt->digits, wt->dir,       ids_only };

	return blobs_make(&maker, blobs, err);
}

void warn_of_paths(const struct target *target, const char *before, const GPtrArray *paths,
		   const char *after)
{
	g_autofree char *which = paths->len ? describe_paths(paths) : NULL;

	if (which)
		commits_warn(target->commits, "%s %s%s.", before, which, after);
}
