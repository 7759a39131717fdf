#include "support/scratch.h"

#include "git/ignore.h"
#include "git/index.h"
#include "git/revisions.h"

/* A repository in which all that the test has written is staged. */
static struct git_repo *stage_all(void)
{
	const struct spawn init = { .argv = GIT_ARGS("git", "init", scratch_mkdir("repo")) };

	assert_int_equal(spawn_run(&init, NULL, NULL), 0);
	struct git_repo *repo = git_repo_find(scratch_path("repo"));
	assert_int_equal(
		git_run(repo, &(struct git_call){ .args = GIT_ARGS("add", ".") }, NULL, NULL), 0);
	return repo;
}

static GPtrArray *array_of(const char *const *words)
{
	GPtrArray *array = g_ptr_array_new();

	for (; *words; words++)
		g_ptr_array_add(array, (char *)*words);
	return array;
}

static void add_dir(struct git_ignore *ignore, const char *dir, const char *rules)
{
	g_autoptr(GBytes) bytes = rules ? g_bytes_new(rules, strlen(rules)) : NULL;

	assert_int_equal(git_ignore_add_dir(ignore, dir, bytes, NULL), 0);
}

static void assert_ignored(struct git_ignore *ignore, const char *const *paths, const char *marks)
{
	g_autoptr(GPtrArray) asked = array_of(paths);
	g_autofree bool *ignored = g_new(bool, asked->len);
	g_autoptr(GString) found = g_string_new(NULL);

	assert_int_equal(git_ignore_check(ignore, asked, ignored, NULL), 0);
	for (guint i = 0; i < asked->len; i++)
		g_string_append_c(found, ignored[i] ? 'x' : '-');
	assert_string_equal(found->str, marks);
}

static void given_rules_replace_the_real_ones(void **state G_GNUC_UNUSED)
{
	scratch_write("repo/.gitignore", "real\n");
	scoped(git_repo) repo = stage_all();
	scoped(git_ignore) ignore = git_ignore_new(repo, scratch_mkdir("stand-in"));

	scratch_write("repo/.git/info/exclude", "excluded\n");
	add_dir(ignore, "", "*.o\n");
	add_dir(ignore, "sub", "!keep.o\n");
	assert_ignored(ignore, GIT_ARGS("real", "excluded", "keep.o", "sub/keep.o", "sub/a.o"),
		       "-xx-x");
}

static void directories_and_odd_names_need_no_repository(void **state G_GNUC_UNUSED)
{
	scoped(git_ignore) ignore = git_ignore_new(NULL, scratch_mkdir("stand-in"));

	add_dir(ignore, "", "out*/\nlogs/*\n*.o\n");
	add_dir(ignore, "out", NULL);
	add_dir(ignore, "logs", NULL);
	assert_ignored(ignore, GIT_ARGS("out", "output", "logs", "logs/a"), "x--x");
	assert_ignored(ignore, GIT_ARGS(":(top)a", ":!a.o", "new\nline.o", "*"), "-xx-");
}

static void the_index_knows_files_and_their_directories(void **state G_GNUC_UNUSED)
{
	scratch_write("repo/a.b", "dot\n");
	scratch_write("repo/a/tab\there", "text\n");
	scoped(git_repo) repo = stage_all();
	scoped(index_file) index = NULL;
	g_autoptr(GPtrArray) blobs = NULL;

	assert_int_equal(index_read(&index, repo, NULL, NULL, NULL), 0);
	assert_true(index_tracks(index, "a"));
	assert_false(index_tracks(index, "a/tab"));
	assert_null(index_at(index, "a").id);

	g_autoptr(GPtrArray) ids = array_of(GIT_ARGS(index_at(index, "a.b").id,
						     "0123456789012345678901234567890123456789",
						     index_at(index, "a/tab\there").id));
	assert_int_equal(objects_read_present(repo, ids, &blobs, NULL), 0);
	assert_null(blobs->pdata[1]);
	assert_int_equal(g_bytes_get_size(blobs->pdata[2]), 5);
	assert_memory_equal(g_bytes_get_data(blobs->pdata[2], NULL), "text\n", 5);
}

static void clean_files_are_found_among_little_and_much(void **state G_GNUC_UNUSED)
{
	scratch_write("repo/.gitattributes", "crlf text eol=crlf\n");
	scratch_write("repo/crlf", "one\r\n");
	scratch_write("repo/\"quoted\n", "two\n");
	scratch_write("repo/edited", "three\n");
	scoped(git_repo) repo = stage_all();
	g_autoptr(GPtrArray) paths = array_of(GIT_ARGS("crlf", "edited", "\"quoted\n"));
	g_autoptr(GHashTable) unborn = committed_entries(repo, paths);
	const struct git_call commit = {
		.args = GIT_ARGS("-c", "user.name=Test", "-c", "user.email=test@example.com",
				 "commit", "--message=Start"),
	};
	const int64_t sizes[] = { 20, INT64_MAX };

	assert_int_equal(g_hash_table_size(unborn), 0);
	assert_int_equal(git_run(repo, &commit, NULL, NULL), 0);
	scratch_write("repo/edited", "four\n");
	g_autoptr(GHashTable) tree_entries = committed_entries(repo, paths);
	for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
		g_autoptr(GHashTable) clean =
			committed_find_clean(repo, tree_entries, paths, sizes[i]);

		assert_int_equal(g_hash_table_size(clean), 2);
		assert_false(g_hash_table_contains(clean, "edited"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(given_rules_replace_the_real_ones),
		scratch_test(directories_and_odd_names_need_no_repository),
		scratch_test(the_index_knows_files_and_their_directories),
		scratch_test(clean_files_are_found_among_little_and_much),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
