#include "apply/commit/hooks.h"

#include "apply/commit/message.h"
#include "apply/commit/record.h"
#include "base/dirs.h"
#include "base/path.h"
#include "git/staging.h"

static bool has_hook(const char *hooks, const char *name)
{
	g_autofree char *path = path_join(hooks, name);

	return access(path, X_OK) == 0;
}

char *hooks_find(const struct site *site)
{
	const char *setting = g_hash_table_lookup(site->config, "core.hookspath");
	g_autofree char *hooks = NULL;

	if (!setting)
		hooks = path_join(site->repo->common_dir, "hooks");
	else if (g_str_has_prefix(setting, "~/"))
		hooks = path_join(g_get_home_dir(), setting + 2);
	else
		hooks = g_canonicalize_filename(setting, site->repo->top);
	bool any = has_hook(hooks, "pre-commit") || has_hook(hooks, "prepare-commit-msg") ||
		   has_hook(hooks, "commit-msg") || has_hook(hooks, "post-commit");

	return any ? g_steal_pointer(&hooks) : NULL;
}

/* call->args is the hook's name and its arguments. Like git, it lets sh run one without "#!". */
static int run_hook(const struct git_repo *repo, const char *hooks, const struct git_call *call,
		    struct ws_error *err)
{
	const char *name = call->args[0];

	if (!has_hook(hooks, name))
		return 0;
	g_autofree char *path = path_join(hooks, name);
	g_auto(GStrv) env = g_environ_setenv(git_environment(repo, call), "GIT_EDITOR", ":", true);
	const struct spawn spawn = {
		.argv = GIT_ARGS("sh", "-c", "exec \"$0\" \"$@\" </dev/null >&2", path,
				 call->args[1], call->args[1] ? call->args[2] : NULL),
		.env = (const char *const *)env,
		.cwd = call->work_tree ?: repo->top,
		.interactive = true,
	};
	int rc = spawn_run(&spawn, NULL, err);

	if (rc <= 0)
		return rc;
	return ws_refuse(err, ECANCELED,
			 "nothing was applied: the %s hook of '%s' refused the commit", name,
			 repo->top);
}

/* Hooks look for their tools in untracked places, such as node_modules. */
static void link_untracked(const char *top, const char *work_tree)
{
	g_autoptr(GPtrArray) names = NULL;

	if (real_list(top, &names) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *real = path_join(top, names->pdata[i]);
		g_autofree char *link = path_join(work_tree, names->pdata[i]);

		if (g_file_test(real, G_FILE_TEST_IS_DIR) && symlink(real, link) < 0 &&
		    errno != EEXIST)
			return;
	}
}

/* The real files are not written yet, so pre-commit gets a checkout of the commit to look at. */
static int run_pre_commit(const struct site *site, const char *hooks, const char *index,
			  const char *tree, struct ws_error *err)
{
	g_autofree char *work_tree = path_join(site->dir, "checkout");
	g_autoptr(GPtrArray) changed = NULL;
	struct git_call call = { .work_tree = work_tree, .index = index };
	int rc = dirs_make(work_tree, err);

	call.args = GIT_ARGS(GIT_PLAIN_INDEX, "checkout-index", "--all", "--index");
	if (rc >= 0)
		rc = git_run(site->repo, &call, NULL, err);
	link_untracked(site->repo->top, work_tree);
	call.args = GIT_ARGS("pre-commit");
	if (rc >= 0)
		rc = run_hook(site->repo, hooks, &call, err);
	if (rc >= 0)
		rc = deltas_staged(site->repo, tree, index, site->digits, &changed, err);
	dirs_remove(work_tree);
	if (rc < 0 || !changed->len)
		return rc;
	ws_refuse(err, ECANCELED,
		  "nothing was applied: the pre-commit hook of '%s' changed the files",
		  site->repo->top);
	ws_hint(err,
		"Have the sandbox make those changes, or use --no-commit and commit yourself.");
	return -ECANCELED;
}

int hooks_verify(const struct site *site, const char *hooks, const char *tree, char **message,
		 struct ws_error *err)
{
	g_autofree char *index = path_join(site->dir, "hook-index");
	g_autofree char *file = path_join(site->dir, "COMMIT_EDITMSG");
	const struct git_call read = { .args = GIT_ARGS(GIT_PLAIN_INDEX, "read-tree", tree),
				       .index = index };
	const struct git_call prepare = { .args = GIT_ARGS("prepare-commit-msg", file, "message"),
					  .index = index };
	const struct git_call check = { .args = GIT_ARGS("commit-msg", file), .index = index };
	int rc = git_run(site->repo, &read, NULL, err);

	if (rc >= 0 && has_hook(hooks, "pre-commit"))
		rc = run_pre_commit(site, hooks, index, tree, err);
	if (rc < 0 || (rc = message_save(file, *message, err)) < 0 ||
	    (rc = run_hook(site->repo, hooks, &prepare, err)) < 0 ||
	    (rc = run_hook(site->repo, hooks, &check, err)) < 0)
		return rc;
	return message_load(file, false, message, err);
}

void commits_announce(const struct commits *commits)
{
	for (guint i = 0; i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];
		scoped(git_repo) repo = record_repo(record);

		if (record->hooks)
			run_hook(repo, record->hooks,
				 &(struct git_call){ .args = GIT_ARGS("post-commit") }, NULL);
	}
}
