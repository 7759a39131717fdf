#include "support/scratch.h"

#include "changes/internal.h"

/* Lines that hold the numbers from first up to end, after a heading that all texts share. */
static GBytes *numbered(int first, int end)
{
	GString *text = g_string_new("heading\n");

	for (int i = first; i < end; i++)
		g_string_append_printf(text, "line %d\n", i);
	return g_string_free_to_bytes(text);
}

static void add(struct similar *similar, int first, int end)
{
	g_autoptr(GBytes) text = numbered(first, end);

	similar_add(similar, text, GINT_TO_POINTER(first));
}

static int take(struct similar *similar, int first, int end)
{
	g_autoptr(GBytes) text = numbered(first, end);

	return GPOINTER_TO_INT(similar_take(similar, text));
}

static void the_most_alike_text_wins(void **state G_GNUC_UNUSED)
{
	scoped(similar) similar = similar_new();

	add(similar, 100, 200);
	add(similar, 120, 220);
	assert_int_equal(take(similar, 118, 218), 120);
}

static void less_than_half_in_common_is_no_match(void **state G_GNUC_UNUSED)
{
	scoped(similar) similar = similar_new();

	add(similar, 100, 200);
	assert_int_equal(take(similar, 160, 260), 0);
	assert_int_equal(take(similar, 100, 400), 0);
	assert_int_equal(take(similar, 140, 240), 100);
}

static void a_text_is_taken_once(void **state G_GNUC_UNUSED)
{
	scoped(similar) similar = similar_new();

	add(similar, 100, 200);
	assert_int_equal(take(similar, 100, 200), 100);
	assert_int_equal(take(similar, 100, 200), 0);
}

static void each_of_many_texts_is_found(void **state G_GNUC_UNUSED)
{
	scoped(similar) similar = similar_new();

	for (int first = 100; first < 100000; first += 100)
		add(similar, first, first + 30);
	for (int first = 100; first < 100000; first += 100)
		assert_int_equal(take(similar, first + 3, first + 33), first);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_most_alike_text_wins),
		cmocka_unit_test(less_than_half_in_common_is_no_match),
		cmocka_unit_test(a_text_is_taken_once),
		cmocka_unit_test(each_of_many_texts_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
