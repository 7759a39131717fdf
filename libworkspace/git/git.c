#include "git/git.h"

#include "base/path.h"

#include <sys/stat.h>

/* The path that a one-line file of git's names after prefix, relative to the file's directory. */
static char *read_pointer(const char *dir, const char *name, const char *prefix)
{
	g_autofree char *file = path_join(dir, name);
	g_autofree char *text = NULL;

	if (!g_file_test(file, G_FILE_TEST_IS_REGULAR) ||
	    !g_file_get_contents(file, &text, NULL, NULL) || !g_str_has_prefix(text, prefix))
		return NULL;
	const char *named = g_strchomp(text + strlen(prefix));
	g_autofree char *path = named[0] == '/' ? g_strdup(named) : path_join(dir, named);

	return path_resolve(path);
}

static struct git_repo *repo_at(const char *top)
{
	g_autofree char *entry = path_join(top, ".git");
	struct stat st;

	if (stat(entry, &st) < 0)
		return NULL;
	g_autofree char *dir =
		S_ISDIR(st.st_mode) ? path_resolve(entry) : read_pointer(top, ".git", "gitdir: ");
	g_autofree char *head = dir ? path_join(dir, "HEAD") : NULL;

	if (!head || lstat(head, &st) < 0)
		return NULL;
	struct git_repo *repo = g_new0(struct git_repo, 1);
	char *common = read_pointer(dir, "commondir", "");

	repo->top = g_strdup(top);
	repo->common_dir = common ? common : g_strdup(dir);
	repo->dir = g_steal_pointer(&dir);
	return repo;
}

struct git_repo *git_repo_find(const char *path)
{
	g_autofree char *at = g_strdup(path);

	for (;;) {
		struct git_repo *repo = repo_at(at);
		char *slash = strrchr(at, '/');

		if (repo || !slash || !slash[1])
			return repo;
		slash[slash == at] = '\0';
	}
}

void git_repo_free(struct git_repo *repo)
{
	g_free(repo->top);
	g_free(repo->dir);
	g_free(repo->common_dir);
	g_free(repo);
}

static char **environment_for(const struct git_repo *repo, const struct git_call *call)
{
	static const char *const redirecting[] = {
		"GIT_INDEX_FILE",      "GIT_OBJECT_DIRECTORY",
		"GIT_COMMON_DIR",      "GIT_ALTERNATE_OBJECT_DIRECTORIES",
		"GIT_NAMESPACE",       "GIT_PREFIX",
		"GIT_GLOB_PATHSPECS",  "GIT_NOGLOB_PATHSPECS",
		"GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS",
	};
	char **env = g_get_environ();

	for (size_t i = 0; i < G_N_ELEMENTS(redirecting); i++)
		env = g_environ_unsetenv(env, redirecting[i]);
	env = g_environ_setenv(env, "GIT_DIR", repo->dir, true);
	env = g_environ_setenv(env, "GIT_WORK_TREE", call->work_tree ?: repo->top, true);
	env = g_environ_setenv(env, "GIT_OPTIONAL_LOCKS", "0", true);
	if (call->index)
		env = g_environ_setenv(env, "GIT_INDEX_FILE", call->index, true);
	for (const char *const *extra = call->env; extra && *extra; extra++) {
		g_auto(GStrv) parts = g_strsplit(*extra, "=", 2);

		env = g_environ_setenv(env, parts[0], parts[1], true);
	}
	return env;
}

static const char *subcommand(const char *const *args)
{
	while (args[1] && (args[0][0] == '-' || strchr(args[0], '=')))
		args++;
	return args[0];
}

static int report(const struct git_repo *repo, const struct git_call *call, GBytes *errors,
		  struct ws_error *err)
{
	g_autofree char *said = g_strdup(g_bytes_get_data(errors, NULL) ?: "");

	g_strdelimit(g_strstrip(said), "\n", ' ');
	return ws_refuse(err, EIO, "git %s failed in '%s': %s", subcommand(call->args), repo->top,
			 *said ? said : "it gave no reason");
}

int git_run(const struct git_repo *repo, const struct git_call *call, GBytes **output,
	    struct ws_error *err)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_addv(builder, (const char **)GIT_ARGS("git", "-c", "core.fsmonitor=false"));
	if (!call->with_hooks)
		g_strv_builder_addv(builder,
				    (const char **)GIT_ARGS("-c", "core.hooksPath=/dev/null"));
	g_strv_builder_addv(builder, (const char **)call->args);

	g_auto(GStrv) argv = g_strv_builder_end(builder);
	g_auto(GStrv) env = environment_for(repo, call);
	scoped_result result = { 0 };
	const struct spawn spawn = {
		.argv = (const char *const *)argv,
		.env = (const char *const *)env,
		.cwd = call->work_tree ?: repo->top,
		.input = call->input,
		.input_fd = call->input_fd,
		.output_fd = call->output_fd,
	};
	int status = spawn_run(&spawn, &result, err);

	if (status < 0)
		return status;
	if (status > (call->answers_no ? 1 : 0))
		return report(repo, call, result.errors, err);
	if (output)
		*output = g_steal_pointer(&result.output);
	return status;
}

int git_run_line(const struct git_repo *repo, const struct git_call *call, char **line,
		 struct ws_error *err)
{
	g_autoptr(GBytes) output = NULL;
	int rc = git_run(repo, call, &output, err);

	if (rc < 0)
		return rc;
	const char *text = g_bytes_get_data(output, NULL) ?: "";
	*line = g_strndup(text, strcspn(text, "\n"));
	return rc;
}
