#include "support/scratch.h"

#include "changes/hunks.h"

static struct hunks *between(const char *old, const char *new)
{
	g_autoptr(GBytes) old_text = g_bytes_new(old, strlen(old));
	g_autoptr(GBytes) new_text = g_bytes_new(new, strlen(new));

	return hunks_between(old_text, new_text);
}

static void append_line(const struct diff_line *line, void *out)
{
	g_string_append_printf(out, "%s%.*s\n", line->mark, (int)line->length, line->text);
}

static void assert_rendered(const struct hunks *hunks, guint index, const char *expected)
{
	g_autoptr(GString) out = g_string_new(NULL);

	hunks_render(hunks, index, &(struct line_sink){ append_line, out });
	assert_string_equal(out->str, expected);
}

static void assert_built(const struct hunks *hunks, const char *expected)
{
	g_autoptr(GBytes) built = hunks_build(hunks);

	assert_string_equal(g_bytes_get_data(built, NULL), expected);
}

static void a_new_text_is_one_hunk(void **state G_GNUC_UNUSED)
{
	scoped(hunks) hunks = between("", "a\nb");

	assert_int_equal(hunks->added, 2);
	assert_rendered(hunks, 0, "@@ -0,0 +1,2 @@\n+a\n+b\n\\ No newline at end of file\n");
}

static void distant_edits_are_chosen_apart(void **state G_GNUC_UNUSED)
{
	scoped(hunks) hunks = between("f\n1\n2\n3\n4\n5\n6\n7\n8\n", "g\n1\n2\n3\n4\n5\n6\n7\n");

	assert_int_equal(hunks->list->len, 2);
	assert_rendered(hunks, 1, "@@ -6,4 +6,3 @@ f\n 5\n 6\n 7\n-8\n");
	hunks_choose(hunks, 1, true);
	assert_built(hunks, "f\n1\n2\n3\n4\n5\n6\n7\n");
}

static void split_hunks_share_their_context(void **state G_GNUC_UNUSED)
{
	scoped(hunks) hunks = between("1\n2\n3\n", "one\n2\nthree\n");

	assert_int_equal(hunks->list->len, 1);
	assert_int_equal(hunks_split(hunks, 0), 2);
	assert_rendered(hunks, 0, "@@ -1,2 +1,2 @@\n-1\n+one\n 2\n");
	assert_rendered(hunks, 1, "@@ -2,2 +2,2 @@\n 2\n-3\n+three\n");
	hunks_choose(hunks, 0, true);
	assert_built(hunks, "one\n2\n3\n");
}

static char *random_text(GRand *random)
{
	GString *text = g_string_new(NULL);

	for (int i = g_rand_int_range(random, 0, 80); i > 0; i--)
		g_string_append_c(text, "ab\n\n"[g_rand_int_range(random, 0, 4)]);
	return g_string_free(text, false);
}

static void no_hunk_gives_the_old_text_and_all_the_new(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 2000; round++) {
		g_autofree char *old_middle = random_text(random);
		g_autofree char *new_middle = random_text(random);
		g_autofree char *same = g_strnfill(round % 2 ? round % 100 : 0, '\n');
		g_autofree char *old = g_strconcat(same, old_middle, same, NULL);
		g_autofree char *new = g_strconcat(same, new_middle, same, NULL);
		scoped(hunks) hunks = between(old, new);

		assert_built(hunks, old);
		for (guint i = 0; i < hunks->list->len; i++)
			hunks_choose(hunks, i, true);
		assert_built(hunks, new);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_new_text_is_one_hunk),
		cmocka_unit_test(distant_edits_are_chosen_apart),
		cmocka_unit_test(split_hunks_share_their_context),
		cmocka_unit_test(no_hunk_gives_the_old_text_and_all_the_new),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
