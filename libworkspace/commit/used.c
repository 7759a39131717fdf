#include "base/path.h"
#include "import.h"
#include "record.h"

/* Each test returns 1 if the repository was used. */

struct since {
	int64_t time;
	int64_t undone; /* when an apply was last undone, or time */
	bool by_ctime;  /* not once the repository was restored from a backup */
};

static bool is_newer(const struct since *since, const struct file_info *info)
{
	return info->mtime > since->time || (since->by_ctime && info->ctime > since->time);
}

static bool tree_is_newer(const struct since *since, const char *path)
{
	g_autoptr(GPtrArray) names = NULL;
	struct file_info info;

	if (real_stat(path, &info) < 0 || is_newer(since, &info))
		return true;
	if (S_ISDIR(info.mode) && real_list(path, &names) < 0)
		return true;
	for (guint i = 0; names && i < names->len; i++) {
		g_autofree char *child = path_join(path, names->pdata[i]);

		if (tree_is_newer(since, child))
			return true;
	}
	return false;
}

static bool is_used(const struct since *since, const char *path)
{
	const char *name = path_name(path);
	struct since start = *since;

	/* 'git status' writes these. */
	if (g_regex_match_simple("^(index$|sharedindex\\.|fsmonitor)", name, G_REGEX_RAW, 0))
		return false;
	/* A later apply that was undone has written these. */
	if (g_regex_match_simple("^(objects|refs|reftable|logs)$", name, G_REGEX_RAW, 0))
		start.time = since->undone;
	return tree_is_newer(&start, path);
}

static int test_git_dir(const struct git_repo *repo, const struct since *since,
			struct ws_error *err)
{
	g_autoptr(GPtrArray) names = NULL;
	int rc = real_list(repo->dir, &names);

	if (rc < 0)
		return ws_fail(err, rc, "cannot list '%s'", repo->dir);
	for (guint i = 0; i < names->len; i++) {
		g_autofree char *path = path_join(repo->dir, names->pdata[i]);

		if (is_used(since, path))
			return 1;
	}
	return 0;
}

static int test_refs(const struct git_repo *repo, const char *arrived, struct ws_error *err)
{
	g_autofree char *sum = NULL;

	return arrival_sum_refs(repo, &sum, err) ?: g_strcmp0(sum, arrived) != 0;
}

/* The index arrived as a copy of HEAD. */
static int test_files(const struct git_repo *repo, const struct since *since, struct ws_error *err)
{
	const struct git_call list = { .args = GIT_ARGS("ls-files", "-z", "-v", "--cached",
							"--modified", "--others") };
	const struct git_call compare = {
		.args = GIT_ARGS("diff-index", "--cached", "--quiet", "HEAD", "--"),
		.answers_no = true,
	};
	g_autoptr(GPtrArray) entries = NULL;
	g_autofree char *head = NULL;
	int rc = git_resolve(repo, "HEAD", &head, err);

	if (rc < 0 || (rc = git_run_fields(repo, &list, &entries, err)) < 0)
		return rc;
	for (guint i = 0; i < entries->len; i++) {
		const char *entry = entries->pdata[i];
		g_autofree char *path = path_join(repo->top, entry + strlen("? "));
		struct file_info info;

		/* A file may have arrived untracked or modified, so its time decides. */
		if (*entry == '?' || *entry == 'C') {
			/* Git lists a directory only if it is a repository. */
			g_autofree char *inner = path_join(path, ".git/HEAD");

			if ((real_stat(inner, &info) == 0 || real_stat(path, &info) == 0) &&
			    is_newer(since, &info))
				return 1;
		} else if (*entry != 'H' || !head) {
			return 1;
		}
	}
	return head ? git_run(repo, &compare, NULL, err) : 0;
}

int import_was_used(const struct commit_record *record, int64_t time, int64_t undone,
		    struct ws_error *err)
{
	struct since since = { .time = time, .undone = MAX(time, undone) };
	scoped(git_repo) repo = record_repo(record);
	g_autofree char *unused = path_join(repo->dir, "objects/info");
	struct file_info info;

	since.by_ctime = real_stat(unused, &info) < 0 || info.ctime <= since.time;
	return test_git_dir(repo, &since, err) ?: test_refs(repo, record->refs, err) ?:
		       test_files(repo, &since, err);
}
