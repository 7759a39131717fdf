#include "commit/internal.h"

#include "base/dirs.h"
#include "git/config.h"
#include "git/index.h"

/* Runs a repository's commit hooks: always the user's real scripts, never the sandbox's. */

/* The hooks that run on one event, such as "pre-commit". */
struct git_hook_event {
	const char *name;
	char *dir;            /* the real directory of hooks */
	GHashTable *commands; /* from the key of each hook in config to its command */
	GPtrArray *scripts;   /* the real files that the hooks start */
};

static void git_hook_event_free(struct git_hook_event *event)
{
	g_free(event->dir);
	g_hash_table_unref(event->commands);
	g_ptr_array_unref(event->scripts);
	g_free(event);
}
DEFINE_SCOPED(git_hook_event, git_hook_event_free)

static char *hooks_dir(const struct git_repo *repo, GHashTable *config)
{
	const char *setting = g_hash_table_lookup(config, "core.hookspath");

	if (!setting)
		return path_join(repo->common_dir, "hooks");
	if (g_str_has_prefix(setting, "~/"))
		return path_join(g_get_home_dir(), setting + 2);
	return g_canonicalize_filename(setting, repo->top);
}

static gboolean configures_hook(void *key, void *value G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
	return g_str_has_prefix(key, "hook.");
}

/* Adds the enabled hook.*.command hooks. Before git 2.54, which has none, "git hook list" fails. */
static void add_configured(struct git_hook_event *event, const struct git_repo *repo,
			   GHashTable *config)
{
	const struct git_call list = { .args = GIT_ARGS("hook", "list", "-z", event->name),
				       .with_hooks = true };
	g_autoptr(GPtrArray) names = NULL;

	if (!g_hash_table_find(config, configures_hook, NULL) ||
	    git_run_fields(repo, &list, &names, NULL) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *key = g_strconcat("hook.", names->pdata[i], ".command", NULL);
		const char *command = g_hash_table_lookup(config, key);

		if (command)
			g_hash_table_insert(event->commands, g_steal_pointer(&key),
					    command_make_absolute(command, repo->top,
								  g_get_home_dir(),
								  event->scripts));
	}
}

static struct git_hook_event *git_hook_event_load(const struct git_repo *repo, GHashTable *config,
						  const char *name)
{
	struct git_hook_event *event = g_new0(struct git_hook_event, 1);

	event->name = name;
	event->dir = hooks_dir(repo, config);
	event->commands = owning_table(g_free);
	event->scripts = g_ptr_array_new_with_free_func(g_free);
	add_configured(event, repo, config);

	g_autofree char *script = path_join(event->dir, name);

	if (access(script, X_OK) == 0)
		g_ptr_array_add(event->scripts, g_steal_pointer(&script));
	return event;
}

static bool has_hooks(const struct git_hook_event *event)
{
	return event->scripts->len || g_hash_table_size(event->commands);
}

/* A checksum of an event's commands and of the content of their scripts. */
static char *fingerprint(const struct git_hook_event *event)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	g_autoptr(GList) commands =
		g_list_sort(g_hash_table_get_values(event->commands), (GCompareFunc)strcmp);

	for (const GList *command = commands; command; command = command->next)
		g_checksum_update(sum, command->data, -1);
	for (guint i = 0; i < event->scripts->len; i++) {
		const char *script = event->scripts->pdata[i];
		g_autofree char *content = NULL;
		size_t size;

		g_checksum_update(sum, (const guchar *)script, -1);
		if (g_file_test(script, G_FILE_TEST_IS_REGULAR) &&
		    g_file_get_contents(script, &content, &size, NULL))
			g_checksum_update(sum, (const guchar *)content, (gssize)size);
	}
	return g_strdup(g_checksum_get_string(sum));
}

char *hooks_fingerprint(const struct worktree *wt)
{
	const char *const *name =
		GIT_ARGS("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit");
	scoped(git_hook_event) post_commit =
		git_hook_event_load(wt->repo, wt->config, "post-commit");

	for (; *name; name++) {
		scoped(git_hook_event) event = git_hook_event_load(wt->repo, wt->config, *name);

		if (has_hooks(event))
			return fingerprint(post_commit);
	}
	return NULL;
}

/* Runs an event's hooks with call->args, if any. As in git, sh runs a script without "#!". */
static int run_hooks(const struct git_repo *repo, const struct git_hook_event *event,
		     const struct git_call *call, struct ws_error *err)
{
	if (!has_hooks(event))
		return 0;
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) env = g_environ_setenv(git_environment(repo, call), "GIT_EDITOR", ":", true);
	g_autofree char *dir = g_strconcat("core.hooksPath=", event->dir, NULL);
	GHashTableIter commands;
	void *key, *command;

	g_hash_table_iter_init(&commands, event->commands);
	while (g_hash_table_iter_next(&commands, &key, &command))
		env = gitconfig_export(env, key, command);
	g_strv_builder_add_many(builder, "sh", "-c", "exec \"$0\" \"$@\" </dev/null >&2", NULL);
	/* Only hooks in config need "git hook", which an old git lacks. */
	if (g_hash_table_size(event->commands))
		g_strv_builder_add_many(builder, "git", "-c", dir, "hook", "run", event->name, "--",
					NULL);
	else
		g_strv_builder_add(builder, event->scripts->pdata[0]);
	if (call->args)
		g_strv_builder_addv(builder, (const char **)call->args);

	g_auto(GStrv) argv = g_strv_builder_end(builder);
	const struct spawn spawn = {
		.argv = (const char *const *)argv,
		.env = (const char *const *)env,
		.cwd = call->work_tree ?: repo->top,
		.interactive = true,
	};
	int rc = spawn_run(&spawn, NULL, err);

	if (rc <= 0)
		return rc;
	return ws_refuse(err, ECANCELED,
			 "nothing was applied: the %s hook of '%s' refused the commit", event->name,
			 repo->top);
}

/* Symlinks a real directory into the checkout. If link exists, does so for each subdirectory. */
static void link_directory(const char *real, const char *link)
{
	g_autofree char *parent = path_parent(link);
	g_autofree char *resolved = path_resolve(parent);
	g_autoptr(GPtrArray) names = NULL;

	/* A symlink in the commit could lead out of the checkout. */
	if (!g_file_test(real, G_FILE_TEST_IS_DIR) || g_strcmp0(resolved, parent) ||
	    symlink(real, link) == 0 || errno != EEXIST || real_list(real, &names) < 0)
		return;
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *real_child = path_join(real, names->pdata[i]);
		g_autofree char *link_child = path_join(link, names->pdata[i]);

		link_directory(real_child, link_child);
	}
}

/* Links untracked directories into the checkout: hooks find tools in node_modules and such. */
static int link_untracked(const struct git_repo *repo, const char *work_tree, struct ws_error *err)
{
	const struct git_call list = { .args = GIT_ARGS("ls-files", "-z", "--others",
							"--directory") };
	g_autofree char *checkout = path_resolve(work_tree);
	g_autoptr(GPtrArray) paths = NULL;
	int rc = git_run_fields(repo, &list, &paths, err);

	if (rc < 0)
		return rc;
	g_ptr_array_add(paths, g_strdup(".git"));
	for (guint i = 0; i < paths->len; i++) {
		g_autofree char *real = g_canonicalize_filename(paths->pdata[i], repo->top);
		g_autofree char *link = g_canonicalize_filename(paths->pdata[i], checkout);

		link_directory(real, link);
	}
	return 0;
}

/* The real files are not written yet, so pre-commit gets a checkout of the commit to look at. */
static int run_pre_commit(const struct worktree *wt, const struct git_hook_event *event,
			  const char *index, const char *tree, struct ws_error *err)
{
	g_autofree char *work_tree = path_join(wt->dir, "checkout");
	g_autoptr(GPtrArray) changed = NULL;
	const struct git_call call = { .work_tree = work_tree, .index = index };
	/* A partial clone may lack the files outside its sparse checkout. */
	const struct git_call checkout = {
		.args = GIT_ARGS(GIT_PLAIN_INDEX, "checkout-index", "--all", "--index"),
		.env = GIT_ARGS("GIT_NO_LAZY_FETCH=0"),
		.work_tree = work_tree,
		.index = index,
		.with_filters = true,
	};
	int rc = dirs_make(work_tree, err);

	if (rc >= 0)
		rc = git_run(wt->repo, &checkout, NULL, err);
	if (rc >= 0)
		rc = link_untracked(wt->repo, work_tree, err);
	if (rc >= 0)
		rc = run_hooks(wt->repo, event, &call, err);
	if (rc >= 0)
		rc = deltas_staged(wt->repo, tree, index, wt->digits, &changed, err);
	dirs_remove(work_tree);
	if (rc < 0 || !changed->len)
		return rc;
	ws_refuse(err, ECANCELED,
		  "nothing was applied: the pre-commit hook of '%s' changed the files",
		  wt->repo->top);
	ws_hint(err,
		"Have the sandbox make those changes, or use --no-commit and commit yourself.");
	return -ECANCELED;
}

int hooks_verify(const struct worktree *wt, const char *tree, char **message, struct ws_error *err)
{
	g_autofree char *index = path_join(wt->dir, "hook-index");
	g_autofree char *file = path_join(wt->dir, "COMMIT_EDITMSG");
	const struct git_call read = { .args = GIT_ARGS(GIT_PLAIN_INDEX, "read-tree", tree),
				       .index = index };
	const struct git_call prepare = { .args = GIT_ARGS(file, "message"), .index = index };
	const struct git_call check = { .args = GIT_ARGS(file), .index = index };
	scoped(git_hook_event) pre_commit = git_hook_event_load(wt->repo, wt->config, "pre-commit");
	scoped(git_hook_event) prepare_msg =
		git_hook_event_load(wt->repo, wt->config, "prepare-commit-msg");
	scoped(git_hook_event) commit_msg = git_hook_event_load(wt->repo, wt->config, "commit-msg");
	int rc = git_run(wt->repo, &read, NULL, err);

	if (rc >= 0 && has_hooks(pre_commit))
		rc = run_pre_commit(wt, pre_commit, index, tree, err);
	if (rc < 0 || (rc = message_save(file, *message, err)) < 0 ||
	    (rc = run_hooks(wt->repo, prepare_msg, &prepare, err)) < 0 ||
	    (rc = run_hooks(wt->repo, commit_msg, &check, err)) < 0)
		return rc;
	return message_load(file, false, message, err);
}

/* Skips a hook that has changed since the commit was prepared: the apply wrote the sandbox's. */
static void run_post_commit(const struct commit_record *record, GPtrArray *warnings)
{
	scoped(git_repo) repo = record_repo(record);
	g_autoptr(GHashTable) config = NULL;
	struct ws_error why = { 0 };

	if (gitconfig_load(repo, &config, &why) < 0) {
		g_ptr_array_add(warnings, g_strdup(why.message));
		return;
	}
	scoped(git_hook_event) event = git_hook_event_load(repo, config, "post-commit");
	g_autofree char *now = fingerprint(event);

	if (!strcmp(now, record->hooks))
		run_hooks(repo, event, &(struct git_call){ 0 }, NULL);
	else
		g_ptr_array_add(warnings,
				g_strdup_printf("The post-commit hook of '%s' is skipped, since "
						"this apply changed it.",
						repo->top));
}

void commits_run_post_commit(const struct commits *commits, GPtrArray *warnings)
{
	for (guint i = 0; i < commits->records->len; i++) {
		const struct commit_record *record = commits->records->pdata[i];

		if (record->hooks)
			run_post_commit(record, warnings);
	}
}
