#include "support/scratch.h"

#include "sandbox/hook_event.h"
#include "sandbox/sandbox.h"

static void assert_label(const char *event, const char *expected)
{
	g_autoptr(GBytes) bytes = event ? g_bytes_new(event, strlen(event)) : NULL;
	scoped(hook_event) parsed = hook_event_parse(bytes, false);

	assert_string_equal(parsed->label, expected);
}

static void a_label_is_the_prompt_on_one_line(G_GNUC_UNUSED void **state)
{
	assert_label("{\"prompt\": \" Fix\\n\\tthe\\u001b bug \"}", "Fix the bug");
}

static void a_long_prompt_is_cut_between_characters(G_GNUC_UNUSED void **state)
{
	g_autofree char *start = g_strnfill(59, 'x');
	g_autofree char *event = g_strdup_printf("{\"prompt\": \"%s\\u00e9\\u00e9\"}", start);
	g_autofree char *expected = g_strdup_printf("%s\u00e9...", start);

	assert_label(event, expected);
}

static void a_label_is_never_a_number(G_GNUC_UNUSED void **state)
{
	assert_label("{\"prompt\": \"2\"}", "prompt 2");
}

static void a_turn_without_a_prompt_still_has_a_label(G_GNUC_UNUSED void **state)
{
	assert_label(NULL, "turn");
	assert_label("not json", "turn");
	assert_label("{\"prompt\": 7}", "turn");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_label_is_the_prompt_on_one_line),
		cmocka_unit_test(a_long_prompt_is_cut_between_characters),
		cmocka_unit_test(a_label_is_never_a_number),
		cmocka_unit_test(a_turn_without_a_prompt_still_has_a_label),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
