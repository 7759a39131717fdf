#include "support/scratch.h"

#include "base/path.h"
#include "base/text.h"

#include <unistd.h>

static void assert_made(char *made, const char *expected)
{
	g_autofree char *owned = made;

	assert_string_equal(owned, expected);
}

static void the_top_has_one_slash(void **state G_GNUC_UNUSED)
{
	assert_made(path_join("/", "a"), "/a");
	assert_made(path_join("/a", ""), "/a");
	assert_made(path_parent("/a/b"), "/a");
	assert_made(path_parent("/a"), "/");
	assert_made(path_parent("/"), "/");
	assert_made(path_rebase("/a/b/c", "/a", "/"), "/b/c");
	assert_made(path_rebase("/a", "/a", "/x"), "/x");
	assert_string_equal(path_below("/a/b", "/"), "a/b");
}

static void a_longer_name_is_not_below_its_prefix(void **state G_GNUC_UNUSED)
{
	assert_true(path_within("/app", "/app"));
	assert_true(path_within("/app/x", "/app"));
	assert_false(path_within("/apple", "/app"));
	assert_false(path_within("/ap", "/app"));
}

static void a_directory_sorts_with_what_it_holds(void **state G_GNUC_UNUSED)
{
	const char *sorted[] = { "/a", "/a/z", "/a\1", "/a b", "/a.c", "/a0", "/a\xff" };

	for (size_t i = 1; i < G_N_ELEMENTS(sorted); i++) {
		assert_true(path_compare(sorted[i - 1], sorted[i]) < 0);
		assert_true(path_compare(sorted[i], sorted[i - 1]) > 0);
		assert_int_equal(path_compare(sorted[i], sorted[i]), 0);
	}
}

static void only_a_whole_component_is_a_git_directory(void **state G_GNUC_UNUSED)
{
	assert_string_equal(path_git_component("/a/.GiT/x/.git"), ".GiT/x/.git");
	assert_string_equal(path_git_component(".git"), ".git");
	assert_null(path_git_component("/a.git/.gitignore/.gi"));
}

static void symlinks_resolve_as_far_as_the_path_exists(void **state G_GNUC_UNUSED)
{
	scratch_mkdir("real");
	scratch_symlink("link", "real");
	assert_made(path_resolve(scratch_path("link/new/../file/")), scratch_path("real/file"));
	assert_return_code(chdir(scratch_path("link")), 0);
	assert_made(path_resolve("./x"), scratch_path("real/x"));
	assert_return_code(chdir("/"), 0);
}

static void text_that_steers_a_terminal_is_escaped(void **state G_GNUC_UNUSED)
{
	static const char reversing[] = { '\xe2', '\x80', '\xae', 0 };

	assert_made(text_safe("a\033[2J\r\n"), "a\\033[2J\\r\\n");
	assert_made(text_safe("\xc2\x9b"), "\\302\\233");
	assert_made(text_safe(reversing), "\\342\\200\\256");
	assert_made(text_safe("cut \xe6\x97"), "cut \\346\\227");
	assert_made(text_safe("café 日本 \"\\"), "café 日本 \"\\");
}

static void only_an_unusual_path_is_quoted(void **state G_GNUC_UNUSED)
{
	assert_made(text_quote_path("/a b/é"), "/a b/é");
	assert_made(text_quote_path("a\tb\"\\\xff"), "\"a\\tb\\\"\\\\\\377\"");
}

static void a_typo_finds_its_word_and_nonsense_none(void **state G_GNUC_UNUSED)
{
	const char *words[] = { "status", "sync", "checkpoint", NULL };
	g_autofree char *endless = g_strnfill(5000, 's');

	assert_string_equal(text_closest("stauts", words), "status");
	assert_string_equal(text_closest("check", words), "checkpoint");
	assert_null(text_closest("push", words));
	assert_null(text_closest(endless, words));
}

static void two_paths_have_a_common_one(void **state G_GNUC_UNUSED)
{
	assert_int_equal(path_common("/a/b", "/a/b"), 4);
	assert_int_equal(path_common("/a/b/c", "/a/b"), 4);
	assert_int_equal(path_common("/a/b", "/a/bc"), 2);
	assert_int_equal(path_common("/a/b/c", "/a/b/d"), 4);
	assert_int_equal(path_common("/ab", "/ac"), 0);
	assert_int_equal(path_common("/", "/a"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_paths_have_a_common_one),
		cmocka_unit_test(the_top_has_one_slash),
		cmocka_unit_test(a_longer_name_is_not_below_its_prefix),
		cmocka_unit_test(a_directory_sorts_with_what_it_holds),
		cmocka_unit_test(only_a_whole_component_is_a_git_directory),
		scratch_test(symlinks_resolve_as_far_as_the_path_exists),
		cmocka_unit_test(text_that_steers_a_terminal_is_escaped),
		cmocka_unit_test(only_an_unusual_path_is_quoted),
		cmocka_unit_test(a_typo_finds_its_word_and_nonsense_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
