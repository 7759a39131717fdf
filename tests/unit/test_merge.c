#include "support/scratch.h"

#include "changes/merge.h"

#define TEXT(literal) g_bytes_new_static(literal, sizeof(literal) - 1)

static void assert_merge(const char *base, const char *mine, const char *agent,
			 enum merge_favor favor, int status, const char *expected)
{
	g_autoptr(GBytes) base_text = base ? g_bytes_new(base, strlen(base)) : NULL;
	g_autoptr(GBytes) my_text = g_bytes_new(mine, strlen(mine));
	g_autoptr(GBytes) agent_text = g_bytes_new(agent, strlen(agent));
	g_autoptr(GBytes) result = NULL;

	assert_int_equal(merge_text(base_text, my_text, agent_text, favor, &result), status);
	assert_int_equal(result != NULL, expected != NULL);
	if (result && expected) {
		assert_int_equal(g_bytes_get_size(result), strlen(expected));
		assert_memory_equal(g_bytes_get_data(result, NULL), expected, strlen(expected));
	}
}

static void distant_edits_merge_with_their_line_ends(void **state G_GNUC_UNUSED)
{
	assert_merge("a\r\nb\r\nc", "A\r\nb\r\nc", "a\r\nb\r\nC", FAVOR_NONE, MERGE_CLEAN,
		     "A\r\nb\r\nC");
}

static void the_same_edit_on_both_sides_is_clean(void **state G_GNUC_UNUSED)
{
	assert_merge("a\n", "", "", FAVOR_NONE, MERGE_CLEAN, "");
	assert_merge(NULL, "b\n", "b\n", FAVOR_NONE, MERGE_CLEAN, "b\n");
}

static void a_favor_settles_only_the_contested_lines(void **state G_GNUC_UNUSED)
{
	const char *base = "a\nb\nc\n", *mine = "mine\nb\nC\n", *agent = "agent\nb\nc\n";

	assert_merge(base, mine, agent, FAVOR_NONE, MERGE_CONFLICT, NULL);
	assert_merge(base, mine, agent, FAVOR_MINE, MERGE_CONFLICT, "mine\nb\nC\n");
	assert_merge(base, mine, agent, FAVOR_AGENT, MERGE_CONFLICT, "agent\nb\nC\n");
	assert_merge(base, mine, agent, FAVOR_MARKERS, MERGE_CONFLICT,
		     "<<<<<<< yours\nmine\n=======\nagent\n>>>>>>> sandbox\nb\nC\n");
}

static void binary_content_merges_only_if_one_side_kept_it(void **state G_GNUC_UNUSED)
{
	g_autoptr(GBytes) base = TEXT("\0base");
	g_autoptr(GBytes) mine = TEXT("\0mine");
	g_autoptr(GBytes) agent = TEXT("\0agent");
	g_autoptr(GBytes) result = NULL;

	assert_int_equal(merge_text(base, mine, agent, FAVOR_AGENT, &result), MERGE_BINARY);
	assert_null(result);
	assert_int_equal(merge_text(base, mine, base, FAVOR_NONE, &result), MERGE_CLEAN);
	assert_true(g_bytes_equal(result, mine));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(distant_edits_merge_with_their_line_ends),
		cmocka_unit_test(the_same_edit_on_both_sides_is_clean),
		cmocka_unit_test(a_favor_settles_only_the_contested_lines),
		cmocka_unit_test(binary_content_merges_only_if_one_side_kept_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
