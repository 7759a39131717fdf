#include "support/scratch.h"

#include "policy/profiles.h"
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

static void a_known_package_picks_its_profile(G_GNUC_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "npx @anthropic-ai/claude-code -p hello", "claude" },
		{ "/usr/bin/npx -y @openai/codex@latest", "codex" },
		{ "npx --registry https://registry.test -- opencode-ai@^1.2", "opencode" },
		{ "npx --package=@google/gemini-cli@0.72.0 gemini", "gemini" },
		{ "npx -p @github/copilot -p typescript -c copilot", "copilot" },
		{ "bunx --bun opencode-ai", "opencode" },
		{ "pnpm dlx @openai/codex", "codex" },
		{ "pnpm --package @openai/codex dlx codex", "codex" },
		{ "npm exec -- @openai/codex", "codex" },
		{ "npx", "npx" },
		{ "npx --package", "npx" },
		{ "npx --registry", "npx" },
		{ "npx claude", "npx" },
		{ "npx opencode-ai-tools", "npx" },
		{ "npx opencode-ai@npm:other", "npx" },
		{ "npx opencode-ai@someone/other", "npx" },
		{ "npx cowsay @openai/codex", "npx" },
		{ "npx -p @openai/codex codex-other", "npx" },
		{ "npx -p other codex", "npx" },
		{ "pnpm add @openai/codex", "pnpm" },
		{ "echo @openai/codex", "echo" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_auto(GStrv) argv = g_strsplit(cases[i][0], " ", 0);

		assert_string_equal(profile_command((const char *const *)argv), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_label_is_the_prompt_on_one_line),
		cmocka_unit_test(a_long_prompt_is_cut_between_characters),
		cmocka_unit_test(a_label_is_never_a_number),
		cmocka_unit_test(a_turn_without_a_prompt_still_has_a_label),
		cmocka_unit_test(a_known_package_picks_its_profile),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
