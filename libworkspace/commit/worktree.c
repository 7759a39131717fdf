#include "commit/internal.h"

#include "base/dirs.h"
#include "git/config.h"

/* Opens a work tree, checks that git could commit in it, and writes commit objects. */

/* For a dry run: sends new objects to wt->dir, with the real object directory as an alternate. */
static int redirect_objects(struct worktree *wt, struct ws_error *err)
{
	g_autofree char *objects = path_join(wt->dir, "objects");
	g_autofree char *real = path_join(wt->repo->common_dir, "objects");
	g_autofree char *escaped = g_strescape(real, NULL);
	g_autofree char *quoted = g_strdup_printf("\"%s\"", escaped);

	git_repo_setenv(wt->repo, "GIT_OBJECT_DIRECTORY", objects);
	git_repo_setenv(wt->repo, "GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted);
	git_repo_setenv(wt->repo, "GIT_CONFIG_COUNT", g_getenv("GIT_CONFIG_COUNT") ?: "0");
	wt->repo->env = gitconfig_export(wt->repo->env, "lfs.storage", wt->dir);
	return dirs_make(objects, err);
}

int worktree_open(struct worktree **out, struct git_repo *repo, const char *parent, bool dry_run,
		  struct ws_error *err)
{
	scoped(worktree) wt = g_new0(struct worktree, 1);

	wt->repo = repo;
	wt->dry_run = dry_run;
	int rc = record_make_dir(parent, &wt->dir, err);

	if (rc < 0 || (rc = gitconfig_load(repo, &wt->config, err)) < 0 ||
	    (rc = git_current_ref(repo, &wt->ref, err)) < 0 ||
	    (rc = git_resolve(repo, "HEAD", &wt->head, err)) < 0 ||
	    (dry_run && (rc = redirect_objects(wt, err)) < 0))
		return rc;
	const char *format = g_hash_table_lookup(wt->config, "extensions.objectformat");

	wt->digits = g_strcmp0(format, "sha256") ? SHA1_DIGITS : SHA256_DIGITS;
	*out = g_steal_pointer(&wt);
	return 0;
}

int worktree_begin_quarantine(struct worktree *wt, struct ws_error *err)
{
	assert(!wt->quarantine);
	g_autofree char *objects = path_join(wt->repo->common_dir, "objects");
	int rc = wt->dry_run ? 0 : quarantine_open(&wt->quarantine, objects, err);

	if (wt->quarantine)
		git_repo_setenv(wt->repo, "GIT_OBJECT_DIRECTORY", wt->quarantine->dir);
	return rc;
}

int worktree_end_quarantine(struct worktree *wt, struct ws_error *err)
{
	scoped(quarantine) held = g_steal_pointer(&wt->quarantine);

	if (!held)
		return 0;
	wt->repo->env = g_environ_unsetenv(wt->repo->env, "GIT_OBJECT_DIRECTORY");
	return quarantine_migrate(held, err);
}

void worktree_close(struct worktree *wt)
{
	g_clear_pointer(&wt->quarantine, quarantine_close);
	git_repo_free(wt->repo);
	g_clear_pointer(&wt->config, g_hash_table_unref);
	g_free(wt->ref);
	g_free(wt->head);
	g_free(wt->dir);
	g_free(wt);
}

int refuse_locked(const char *top, const char *lock, struct ws_error *err)
{
	ws_refuse(err, EBUSY, "cannot commit in '%s': another git holds '%s'", top, lock);
	ws_hint(err, "Try again when it has ended. If no git is running, remove that file.");
	return -EBUSY;
}

/* Whether the git directory has name. With reftables, a name such as MERGE_HEAD may be a ref. */
static bool has_state(const struct worktree *wt, const char *name)
{
	g_autofree char *path = path_join(wt->repo->dir, name);
	g_autofree char *id = NULL;

	if (g_hash_table_contains(wt->config, "extensions.refstorage") &&
	    g_str_has_suffix(name, "_HEAD"))
		git_resolve(wt->repo, name, &id, NULL);
	return id || g_file_test(path, G_FILE_TEST_EXISTS);
}

int worktree_check_idle(const struct worktree *wt, struct ws_error *err)
{
	static const struct {
		const char *state, *command;
	} operations[] = {
		{ "rebase-merge", "rebase" },          { "rebase-apply/applying", "am" },
		{ "rebase-apply", "rebase" },          { "MERGE_HEAD", "merge" },
		{ "CHERRY_PICK_HEAD", "cherry-pick" }, { "REVERT_HEAD", "revert" },
	};
	g_autofree char *lock = path_join(wt->repo->dir, "index.lock");

	for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
		const char *command = operations[i].command;

		if (!has_state(wt, operations[i].state))
			continue;
		ws_refuse(err, EBUSY, "cannot commit in '%s': a git %s is in progress",
			  wt->repo->top, command);
		ws_hint(err, "End it with 'git %s --continue' or 'git %s --abort' first.", command,
			command);
		return -EBUSY;
	}
	return has_state(wt, "index.lock") ? refuse_locked(wt->repo->top, lock, err) : 0;
}

int worktree_check_identity(const struct worktree *wt, struct ws_error *err)
{
	if (git_run(wt->repo, GIT_CALL("var", "GIT_AUTHOR_IDENT"), NULL, NULL) == 0 &&
	    git_run(wt->repo, GIT_CALL("var", "GIT_COMMITTER_IDENT"), NULL, NULL) == 0)
		return 0;
	ws_refuse(err, EINVAL, "cannot commit in '%s': git has no identity for you", wt->repo->top);
	ws_hint(err, "Set one with 'git config --global user.name NAME' and "
		     "'git config --global user.email ADDRESS'.");
	return -EINVAL;
}

int worktree_check_not_checked_out(const struct worktree *wt, const char *ref, struct ws_error *err)
{
	const struct git_call call = { .args = GIT_ARGS("for-each-ref", "--count=1",
							"--format=%(worktreepath)", ref) };
	g_autofree char *where = NULL;
	int rc = git_run_line(wt->repo, &call, &where, err);

	if (rc < 0 || !*where)
		return rc;
	ws_refuse(err, EBUSY, "cannot move branch '%s': it is checked out in '%s'",
		  git_short_ref(ref), where);
	ws_hint(err, "Switch to another branch there first.");
	return -EBUSY;
}

bool worktree_signs(const struct worktree *wt)
{
	return gitconfig_is_true(wt->config, "commit.gpgsign");
}

int worktree_commit(const struct worktree *wt, const char *tree, const char *parent,
		    const char *message, const struct revision *like, char **id,
		    struct ws_error *err)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_autoptr(GString) text = g_string_new(message);
	g_auto(GStrv) env = NULL;

	g_strv_builder_addv(builder, (const char **)GIT_ARGS(GIT_DURABLY, "commit-tree", tree));
	if (parent)
		g_strv_builder_add_many(builder, "-p", parent, NULL);
	for (int i = 1; like && like->parents[0] && like->parents[i]; i++)
		g_strv_builder_add_many(builder, "-p", like->parents[i], NULL);
	if (worktree_signs(wt) && !wt->dry_run)
		g_strv_builder_add(builder, "-S");
	if (like) {
		g_autofree char *date = g_strconcat("@", like->date, NULL);

		env = g_environ_setenv(env, "GIT_AUTHOR_NAME", like->author, true);
		env = g_environ_setenv(env, "GIT_AUTHOR_EMAIL", like->email, true);
		env = g_environ_setenv(env, "GIT_AUTHOR_DATE", date, true);
	}
	if (!g_str_has_suffix(text->str, "\n"))
		g_string_append_c(text, '\n');

	g_auto(GStrv) args = g_strv_builder_end(builder);
	const struct git_call call = {
		.args = (const char *const *)args,
		.env = (const char *const *)env,
		.text = text,
	};
	return git_run_line(wt->repo, &call, id, err);
}
