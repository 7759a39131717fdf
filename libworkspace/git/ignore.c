#include "git/ignore.h"

#include "base/dirs.h"
#include "base/io.h"
#include "base/path.h"

#include <sys/stat.h>

struct git_ignore {
	char *scratch, *tree;
	struct git_repo repo;
};

struct git_ignore *git_ignore_new(const struct git_repo *repo, const char *scratch)
{
	struct git_ignore *ignore = g_new0(struct git_ignore, 1);

	ignore->scratch = g_strdup(scratch);
	ignore->tree = path_join(scratch, "tree");
	ignore->repo = repo ? *repo : (struct git_repo){ .top = ignore->tree };
	return ignore;
}

void git_ignore_free(struct git_ignore *ignore)
{
	dirs_remove(ignore->scratch);
	g_free(ignore->scratch);
	g_free(ignore->tree);
	g_free(ignore);
}

/* Whether the ignore file dir/name has a pattern that matches every name, such as "*". */
static bool has_catch_all(const char *dir, const char *name)
{
	g_autofree char *file = g_canonicalize_filename(name, dir);
	g_autofree char *text = NULL;

	return g_file_test(file, G_FILE_TEST_IS_REGULAR) &&
	       g_file_get_contents(file, &text, NULL, NULL) &&
	       g_regex_match_simple("^/?\\*\\*?\\s*$", text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static bool excludes_all(const struct git_repo *repo)
{
	g_autofree char *usual = path_join(g_get_user_config_dir(), "git/ignore");
	g_autofree char *file = NULL;
	const struct git_call call = { .args = GIT_ARGS("config", "--type=path", "--default", usual,
							"core.excludesFile") };

	return git_run_line(repo, &call, &file, NULL) == 0 && has_catch_all(repo->top, file);
}

bool git_ignores_home(const struct git_repo *repo, const char *home)
{
	return path_within(home, repo->top) &&
	       (has_catch_all(repo->top, ".gitignore") ||
		has_catch_all(repo->common_dir, "info/exclude") || excludes_all(repo));
}

int git_ignore_add_dir(struct git_ignore *ignore, const char *dir, GBytes *rules,
		       struct ws_error *err)
{
	g_autofree char *path = path_join(ignore->tree, dir);
	g_autofree char *file = rules ? path_join(path, ".gitignore") : NULL;
	int rc = mkdir(path, 0700) < 0 ? -errno : 0;

	/* dir may be named .gitignore, or lie below such a name, where a file was written. */
	if (rc == -EEXIST || rc == -ENOTDIR)
		return 0;
	if (rc == 0 && rules)
		rc = write_file(file, g_bytes_get_data(rules, NULL), g_bytes_get_size(rules));
	return rc < 0 ? ws_fail(err, rc, "cannot write in '%s'", ignore->scratch) : 0;
}

int git_ignore_check(struct git_ignore *ignore, GPtrArray *paths, bool *ignored,
		     struct ws_error *err)
{
	g_autoptr(GString) records = g_string_new(NULL);

	/* Without the dot, git would read a leading colon as pathspec magic. */
	for (guint i = 0; i < paths->len; i++)
		g_string_append_printf(records, "./%s%c", (const char *)paths->pdata[i], '\0');

	g_autoptr(GBytes) output = NULL;
	const struct git_call call = {
		.args = GIT_ARGS("check-ignore", "--no-index", "--stdin", "-z"),
		.work_tree = ignore->tree,
		.text = records,
		.answers_no = true,
	};
	int rc = 0;

	/* "git check-ignore" works only in a repository. */
	if (!ignore->repo.dir) {
		ignore->repo.dir = ignore->repo.common_dir = ignore->scratch;
		rc = git_run(&ignore->repo, GIT_CALL("init", "--quiet", "--template="), NULL, err);
	}
	if (rc < 0 || (rc = git_run(&ignore->repo, &call, &output, err)) < 0)
		return rc;

	/* Git prints the ignored paths as they were sent, in the same order. */
	size_t size, at = 0;
	const char *answers = g_bytes_get_data(output, &size);
	for (guint i = 0; i < paths->len; i++) {
		ignored[i] = at + 2 < size && strcmp(answers + at + 2, paths->pdata[i]) == 0;
		if (ignored[i])
			at += strlen(answers + at) + 1;
	}
	return 0;
}
