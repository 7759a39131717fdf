#include "support/scratch.h"

#include "git/index.h"
#include "git/tree_builder.h"

#include <stdio.h>

static struct git_repo *make_repo(const char *format)
{
	scratch_mkdir("repo");
	struct git_repo *repo = git_repo_new(scratch_path("repo"), scratch_path("repo/.git"));
	const struct git_call init = { .args = GIT_ARGS("init", "-q", "--object-format", format) };

	git_repo_setenv(
		repo, "GIT_CONFIG_GLOBAL",
		scratch_write("gitconfig", "[user]\nname = Test\nemail = test@example.com\n"));
	assert_int_equal(git_run(repo, &init, NULL, NULL), 0);
	return repo;
}

static char *ask(const struct git_repo *repo, const char *const *args)
{
	char *line = NULL;

	assert_int_equal(git_run_line(repo, &(struct git_call){ .args = args }, &line, NULL), 0);
	return line;
}

#define GIT(repo, ...) g_free(ask(repo, GIT_ARGS(__VA_ARGS__)))

static char *commit_all(const struct git_repo *repo)
{
	GIT(repo, "add", "--all");
	GIT(repo, "commit", "-qm", "Test");
	return ask(repo, GIT_ARGS("rev-parse", "HEAD"));
}

static void load(struct tree_builder *builder, const char *const *paths)
{
	g_autoptr(GPtrArray) array = g_ptr_array_new();

	for (; *paths; paths++)
		g_ptr_array_add(array, (char *)*paths);
	assert_int_equal(tree_builder_load(builder, array, NULL), 0);
}

/* Names on both sides of the slash in byte order, a swap of types, and a directory that empties. */
static void check_draft_against_git(const char *format, size_t digits)
{
	static const char *const added[] = { "a.b", "a/x",        "a0",   "a-",
					     "dir", "file/in/it", "\xff", NULL };
	static const char *const removed[] = { "dir/sub/only", "file", "deep/er/gone", NULL };
	scoped(git_repo) repo = make_repo(format);
	g_autofree char *tree = NULL;

	scratch_write("repo/kept/file", "same");
	for (const char *const *path = removed; *path; path++) {
		g_autofree char *name = g_strconcat("repo/", *path, NULL);

		scratch_write(name, "same");
	}
	g_autofree char *start = commit_all(repo);
	scoped(tree_builder) builder = tree_builder_new(repo, start, digits);

	load(builder, added);
	load(builder, removed);
	struct tree_entry tree_entry = tree_builder_get(builder, "file");

	assert_false(tree_builder_set(builder, "dir", tree_entry));
	assert_false(tree_builder_set(builder, "file/in/it", tree_entry));
	GIT(repo, "rm", "-rq", "dir", "file", "deep");
	for (const char *const *path = removed; *path; path++)
		assert_true(tree_builder_set(builder, *path, (struct tree_entry){ 0 }));
	for (const char *const *path = added; *path; path++) {
		g_autofree char *name = g_strconcat("repo/", *path, NULL);

		scratch_write(name, "same");
		assert_true(tree_builder_set(builder, *path, tree_entry));
	}
	assert_int_equal(tree_builder_write(builder, scratch_mkdir("work"), &tree, NULL), 0);
	GIT(repo, "ls-tree", "-r", tree);
	GIT(repo, "add", "--all");
	g_autofree char *expected = ask(repo, GIT_ARGS("write-tree"));

	assert_string_equal(tree, expected);
}

static void a_draft_gives_the_tree_that_git_would(void **state G_GNUC_UNUSED)
{
	check_draft_against_git("sha1", SHA1_DIGITS);
}

static void a_draft_does_so_with_sha256_too(void **state G_GNUC_UNUSED)
{
	check_draft_against_git("sha256", SHA256_DIGITS);
}

static GBytes *read_index(void)
{
	char *data;
	size_t size;

	assert_true(g_file_get_contents(scratch_path("repo/.git/index"), &data, &size, NULL));
	return g_bytes_new_take(data, size);
}

static void a_refresh_is_told_from_staging_in_every_index_version(void **state G_GNUC_UNUSED)
{
	scoped(git_repo) repo = make_repo("sha1");

	scratch_write("repo/dir/first", "1");
	scratch_write("repo/dir/last", "2");
	g_free(commit_all(repo));
	for (const char *const *version = GIT_ARGS("2", "3", "4"); *version; version++) {
		if (!strcmp(*version, "3"))
			GIT(repo, "update-index", "--skip-worktree", "dir/first");
		GIT(repo, "update-index", "--index-version", *version);
		g_autoptr(GBytes) before = read_index();

		g_autofree char *text = g_strdup(scratch_read("repo/dir/last"));
		scratch_write("repo/dir/next", text);
		assert_int_equal(
			rename(scratch_path("repo/dir/next"), scratch_path("repo/dir/last")), 0);
		GIT(repo, "update-index", "--refresh");
		g_autoptr(GBytes) refreshed = read_index();

		scratch_write("repo/dir/last", strcmp(*version, "2") ? *version : "two");
		GIT(repo, "add", "dir/last");
		g_autoptr(GBytes) staged = read_index();
		g_autoptr(GBytes) cut = g_bytes_new_from_bytes(refreshed, 0, 100);

		assert_false(g_bytes_equal(before, refreshed));
		assert_true(index_only_refreshed(before, refreshed, SHA1_DIGITS));
		assert_false(index_only_refreshed(before, staged, SHA1_DIGITS));
		assert_false(index_only_refreshed(before, cut, SHA1_DIGITS));
	}
}

static void revisions_are_listed_around_lost_objects(void **state G_GNUC_UNUSED)
{
	scoped(git_repo) repo = make_repo("sha1");
	g_autoptr(GString) known = g_string_new("0123456789012345678901234567890123456789\n");
	g_autoptr(GPtrArray) list = NULL;

	scratch_write("repo/file", "1");
	g_autofree char *first = commit_all(repo);

	g_string_append_printf(known, "%s\n", first);
	GIT(repo, "commit", "-q", "--allow-empty", "-m", "Two", "-m", "Body");
	GIT(repo, "commit", "-q", "--allow-empty", "--allow-empty-message", "-m", "");
	assert_int_equal(revisions_list(repo, "HEAD", known, &list, NULL), 0);
	assert_int_equal(list->len, 2);
	const struct revision *second = list->pdata[0], *third = list->pdata[1];

	assert_string_equal(second->parents[0], first);
	assert_string_equal(second->message, "Two\n\nBody\n");
	assert_string_equal(third->message, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_draft_gives_the_tree_that_git_would),
		scratch_test(a_draft_does_so_with_sha256_too),
		scratch_test(a_refresh_is_told_from_staging_in_every_index_version),
		scratch_test(revisions_are_listed_around_lost_objects),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
