#include "git/git.h"

#include "base/path.h"
#include "base/thread.h"
#include "git/config.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#define NEARLY_FULL 65536 /* free bytes; not 0, since a git that fails removes what it wrote */

/*
 * Reads dir/name, which holds prefix and a path ("gitdir: ../x"). Returns that path resolved, or
 * NULL.
 */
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

const struct git_repo git_no_repo = { .top = (char *)"/", .dir = (char *)"/dev/null" };

struct git_repo *git_repo_new(const char *top, const char *dir)
{
	struct git_repo *repo = g_new0(struct git_repo, 1);

	repo->top = g_strdup(top);
	repo->dir = g_strdup(dir);
	repo->common_dir = g_strdup(dir);
	return repo;
}

static struct git_repo *real_repo(const char *top, const char *dir)
{
	struct git_repo *repo = git_repo_new(top, dir);

	g_free(repo->common_dir);
	repo->common_dir = read_pointer(dir, "commondir", "") ?: g_strdup(dir);
	return repo;
}

/*
 * Whether git accepts another user's repository as a safe.directory. Setting GIT_DIR, as git_run()
 * does, skips git's own check. The answer is cached.
 */
static bool git_trusts(const char *top)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static GHashTable *answers; /* guarded by lock */
	HOLDING(&lock);
	void *trusted;

	if (!answers)
		answers = g_hash_table_new(g_str_hash, g_str_equal);
	if (!g_hash_table_lookup_extended(answers, top, NULL, &trusted)) {
		g_auto(GStrv) env = g_environ_unsetenv(g_get_environ(), "GIT_DIR");
		const struct spawn spawn = { GIT_ARGS("git", "rev-parse", "--git-dir"),
					     (const char *const *)env, .cwd = top };

		trusted = GINT_TO_POINTER(spawn_run(&spawn, NULL, NULL) == 0);
		g_hash_table_insert(answers, g_strdup(top), trusted);
	}
	return trusted;
}

/* The repository whose .git entry is directly in top, or NULL. */
static struct git_repo *repo_at(const char *top)
{
	g_autofree char *entry = path_join(top, ".git");
	struct stat st;

	if (stat(entry, &st) < 0 || (st.st_uid != geteuid() && !git_trusts(top)))
		return NULL;
	g_autofree char *dir =
		S_ISDIR(st.st_mode) ? path_resolve(entry) : read_pointer(top, ".git", "gitdir: ");
	g_autofree char *head = dir ? path_join(dir, "HEAD") : NULL;

	return head && lstat(head, &st) == 0 ? real_repo(top, dir) : NULL;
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

/* The work tree of an ordinary git directory, a linked work tree's or a submodule's; else dir. */
static char *work_tree_of(const char *dir)
{
	if (!strcmp(path_name(dir), ".git"))
		return path_parent(dir);
	g_autofree char *entry = read_pointer(dir, "gitdir", "");

	if (entry)
		return path_parent(entry);
	g_autofree char *file = path_join(dir, "config");
	g_autofree char *config = NULL;

	if (!g_file_get_contents(file, &config, NULL, NULL))
		return g_strdup(dir);
	g_auto(GStrv) parts = g_regex_split_simple("^\\s*worktree = (.+)$", config,
						   G_REGEX_MULTILINE | G_REGEX_RAW, 0);
	g_autofree char *top = g_canonicalize_filename(parts[0] && parts[1] ? parts[1] : ".", dir);

	return path_resolve(top);
}

struct git_repo *git_repo_of_dir(const char *dir)
{
	g_autofree char *top = work_tree_of(dir);

	return real_repo(top, dir);
}

void git_repo_setenv(struct git_repo *repo, const char *name, const char *value)
{
	repo->env = g_environ_setenv(repo->env, name, value, true);
}

void git_repo_free(struct git_repo *repo)
{
	g_strfreev(repo->env);
	g_free(repo->top);
	g_free(repo->dir);
	g_free(repo->common_dir);
	g_free(repo);
}

static char **add_variables(char **env, const char *const *variables)
{
	for (; variables && *variables; variables++) {
		g_auto(GStrv) parts = g_strsplit(*variables, "=", 2);

		env = g_environ_setenv(env, parts[0], parts[1], true);
	}
	return env;
}

char **git_environment(const struct git_repo *repo, const struct git_call *call)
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
	return add_variables(add_variables(env, (const char *const *)repo->env), call->env);
}

static const char *subcommand(const char *const *args)
{
	while (args[1] && (args[0][0] == '-' || strchr(args[0], '=')))
		args++;
	return args[0];
}

static bool disk_is_full(const char *path)
{
	struct statvfs fs;

	return statvfs(path, &fs) == 0 && fs.f_blocks > 0 &&
	       fs.f_bavail * fs.f_frsize < NEARLY_FULL;
}

static int report_failure(const struct git_repo *repo, const struct git_call *call, GBytes *errors,
			  struct ws_error *err)
{
	g_autofree char *message = g_strdup(g_bytes_get_data(errors, NULL) ?: "");

	g_strdelimit(g_strstrip(message), "\n", ' ');
	/* When git cannot write a ref, it does not say that the disk is full. */
	return ws_refuse(err, EIO, "git %s failed in '%s': %s%s", subcommand(call->args), repo->top,
			 *message ? message : "it gave no reason",
			 disk_is_full(repo->common_dir) ? " (its disk is full)" : "");
}

/* Settings that keep plumbing from starting programs. Git ignores keys that it does not know. */
static const char *const no_programs[] = {
	"core.fsmonitor=false",
	"core.hooksPath=/dev/null",
	"hook.reference-transaction.enabled=false",
	"hook.post-index-change.enabled=false",
	"maintenance.auto=false",
	"gc.auto=0",
};

#define HOOK_KEYS "^hook\\..*\\.event$"
#define FILTER_KEYS "^filter\\..*\\.(clean|process|required)$"

/*
 * Adds settings to env that switch off each filter and each hook in config (git 2.54), which can
 * only be done by name. Any write of an index may run filters on racily clean files, and by then
 * the apply may have replaced the filter's script with the sandbox's.
 */
static char **disable_named_programs(char **env, const struct git_repo *repo, bool with_filters)
{
	const struct spawn spawn = { GIT_ARGS("git", "config", "-z", "--name-only", "--get-regexp",
					      with_filters ? HOOK_KEYS : HOOK_KEYS "|" FILTER_KEYS),
				     (const char *const *)env, .cwd = repo->top };
	scoped_result result = { 0 };
	size_t size;

	if (spawn_run(&spawn, &result, NULL) != 0)
		return env;
	const char *keys = g_bytes_get_data(result.output, &size);

	for (const char *key = keys; key < keys + size; key += strlen(key) + 1) {
		g_autofree char *enabled =
			g_strdup_printf("%.*s.enabled", (int)(strrchr(key, '.') - key), key);

		env = g_str_has_prefix(key, "hook.") ? gitconfig_export(env, enabled, "false")
						     : gitconfig_export(env, key, "");
	}
	return env;
}

static bool writes_refs_or_index(const struct git_call *call)
{
	return g_strv_contains(GIT_ARGS("update-ref", "symbolic-ref", "update-index", "read-tree",
					"write-tree", "checkout-index", "init"),
			       subcommand(call->args));
}

int git_run(const struct git_repo *repo, const struct git_call *call, GBytes **output,
	    struct ws_error *err)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	g_strv_builder_add(builder, "git");
	for (size_t i = 0; i < G_N_ELEMENTS(no_programs) && !call->with_hooks; i++)
		g_strv_builder_addv(builder, (const char **)GIT_ARGS("-c", no_programs[i]));
	if (call->setting)
		g_strv_builder_add_many(builder, "-c", call->setting, NULL);
	g_strv_builder_addv(builder, (const char **)call->args);
	for (guint i = 0; call->paths && i < call->paths->len; i++)
		g_strv_builder_add(builder, call->paths->pdata[i]);

	g_auto(GStrv) argv = g_strv_builder_end(builder);
	g_auto(GStrv) env = git_environment(repo, call);

	/* In a partial clone, an id that the sandbox made up would start a fetch. */
	env = g_environ_setenv(env, "GIT_NO_LAZY_FETCH", "1", false);
	if (writes_refs_or_index(call))
		env = disable_named_programs(env, repo, call->with_filters);

	g_autoptr(GBytes) text =
		call->text ? g_bytes_new_static(call->text->str, call->text->len) : NULL;
	scoped_result result = { 0 };
	const struct spawn spawn = {
		.argv = (const char *const *)argv,
		.env = (const char *const *)env,
		.cwd = call->work_tree ?: repo->top,
		.input = text ?: call->input,
		.input_fd = call->input_fd,
		.output_fd = call->output_fd,
	};
	int status = spawn_run(&spawn, &result, err);

	if (status < 0) {
		ws_hint(err, "'cowfs doctor' says what this machine lacks.");
		return status;
	}
	if (status > (call->answers_no ? 1 : 0))
		return report_failure(repo, call, result.errors, err);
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

int git_run_lines(const struct git_repo *repo, const struct git_call *call, char ***lines,
		  struct ws_error *err)
{
	g_autoptr(GBytes) output = NULL;
	int rc = git_run(repo, call, &output, err);

	if (rc >= 0)
		*lines = g_strsplit_set(g_bytes_get_data(output, NULL) ?: "", "\n", 0);
	return rc;
}

int git_run_fields(const struct git_repo *repo, const struct git_call *call, GPtrArray **fields,
		   struct ws_error *err)
{
	g_autoptr(GBytes) output = NULL;
	int rc = git_run(repo, call, &output, err);
	size_t size;

	if (rc < 0)
		return rc;
	const char *text = g_bytes_get_data(output, &size);

	*fields = g_ptr_array_new_with_free_func(g_free);
	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		g_ptr_array_add(*fields, g_strdup(text + at));
	return rc;
}

/* Gives the first line of git's output, or NULL if git exits with status 1. */
static int query(const struct git_repo *repo, const char *const *args, char **answer,
		 struct ws_error *err)
{
	g_autofree char *line = NULL;
	int rc = git_run_line(repo, &(struct git_call){ .args = args, .answers_no = true }, &line,
			      err);

	*answer = rc == 0 ? g_steal_pointer(&line) : NULL;
	return MIN(rc, 0);
}

int git_resolve(const struct git_repo *repo, const char *name, char **id, struct ws_error *err)
{
	g_autofree char *commit = g_strconcat(name, "^{commit}", NULL);

	return query(repo, GIT_ARGS("rev-parse", "--quiet", "--verify", commit), id, err);
}

int git_current_ref(const struct git_repo *repo, char **ref, struct ws_error *err)
{
	int rc = query(repo, GIT_ARGS("symbolic-ref", "--quiet", "HEAD"), ref, err);

	if (rc == 0 && !*ref)
		*ref = g_strdup("HEAD");
	return rc;
}

int git_is_ancestor(const struct git_repo *repo, const char *ancestor, const char *commit,
		    struct ws_error *err)
{
	g_autofree char *yes = NULL;
	int rc = query(repo, GIT_ARGS("merge-base", "--is-ancestor", ancestor, commit), &yes, err);

	return rc < 0 ? rc : yes != NULL;
}

const char *git_short_ref(const char *ref)
{
	return g_str_has_prefix(ref, "refs/heads/") ? ref + strlen("refs/heads/") : ref;
}
