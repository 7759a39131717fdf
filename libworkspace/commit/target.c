#include "commit/internal.h"

#include "base/path.h"
#include "gitstate/created.h"

struct finder {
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
	g_clear_pointer(&target->site, site_close);
	g_clear_pointer(&target->own, g_ptr_array_unref);
	g_clear_pointer(&target->entries, g_ptr_array_unref);
	g_ptr_array_unref(target->chosen);
	g_array_unref(target->shares);
	g_hash_table_unref(target->results);
	g_hash_table_unref(target->taken);
	g_hash_table_unref(target->renames);
	g_ptr_array_unref(target->conflicts);
	g_ptr_array_unref(target->staged);
	g_free(target->ref);
	g_free(target->old_id);
	g_free(target->start);
	g_free(target->replayed);
	g_free(target->tip);
	g_free(target->tree);
	g_free(target->index);
	g_free(target);
}

/* Takes over repo. */
static struct target *target_for(struct finder *finder, struct git_repo *repo)
{
	const char *project = finder->request->changes->ws->project;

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
		.commits = finder->commits,
		.repo = repo,
		.top = repo->top,
		.in_project = path_within(repo->top, project),
		.shares = g_array_new(false, false, sizeof(struct share)),
		.chosen = g_ptr_array_new(),
		.results = tree_entries_new(),
		.taken = tree_entries_new(),
		.renames = g_hash_table_new(g_str_hash, g_str_equal),
		.conflicts = g_ptr_array_new_with_free_func(g_free),
		.staged = deltas_new(),
	};
	g_ptr_array_add(finder->targets, target);
	return target;
}

/* A symlink on the way is about to be replaced, so what it leads to does not count. */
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

/* Whether the view has a repository of its own at dir, or between dir and top. */
static bool in_created(const struct layer_diff *diff, const char *dir, const char *top)
{
	g_autofree char *at = g_strdup(dir);

	for (; strlen(at) > strlen(top); *strrchr(at, '/') = '\0')
		if (created_at(diff, at))
			return true;
	return false;
}

/* A repository that is removed or moved as a whole gets no commit for that. */
static bool is_gone(const struct commit_request *request, const struct git_repo *repo)
{
	g_autofree char *path = path_join(repo->top, ".git");
	const struct diff_entry *dot_git = layer_diff_find(request->changes->diff, path);

	return dot_git && !dot_git->new.mode &&strcmp(repo->top, request->changes->ws->project);
}

static struct target *target_of(struct finder *finder, const char *path, bool is_new)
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

static void share_out(struct finder *finder, struct commit_file *file)
{
	if (file->in_conflict)
		return;
	const char *old_path = file->old_path ?: file->path;
	bool is_new = !file->base.mode || file->old_path;
	struct target *from =
		git_can_hold(&file->base, old_path) ? target_of(finder, old_path, false) : NULL;
	struct target *to = git_can_hold(&file->taken, file->path) && !file->uncommitted
				    ? target_of(finder, file->path, is_new)
				    : NULL;
	struct share removal = { file, from ? path_below(old_path, from->top) : NULL, NULL };
	struct share share = { file, from == to ? removal.from : NULL,
			       to ? path_below(file->path, to->top) : NULL };

	if (to)
		g_array_append_val(to->shares, share);
	if (from && from != to && (file->old_path || !file->uncommitted))
		g_array_append_val(from->shares, removal);
}

bool request_covers(const struct commit_request *request, const char *top)
{
	return scope_covers(request->scope, top);
}

GPtrArray *targets_find(const struct commit_request *request, const GPtrArray *pinned,
			struct commits *commits)
{
	g_autoptr(GHashTable) by_dir = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct finder finder = { request, commits, g_ptr_array_new_with_free_func(target_free),
				 by_dir };

	for (guint i = 0; i < request->files->len; i++)
		share_out(&finder, &g_array_index(request->files, struct commit_file, i));
	for (guint i = 0; i < pinned->len; i++) {
		struct gitdir *pin = pinned->pdata[i];
		scoped(git_repo) repo = git_repo_find(pin->repo->top);

		if (!repo || strcmp(repo->dir, pin->repo->dir))
			continue;
		bool wanted = request->options.keep_commits && request_covers(request, repo->top);
		struct target *target = target_for(&finder, g_steal_pointer(&repo));

		entries_choose(target, pin);
		if (wanted || target->shares->len || target->chosen->len)
			target->pin = pin;
	}
	return finder.targets;
}
