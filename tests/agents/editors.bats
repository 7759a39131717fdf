#!/usr/bin/env bats
# The real agents as editors start them.
# shellcheck disable=SC2016,SC2154 # use_mock sets variables and arguments

load helpers

# acp_turn AGENT RUN-ARGUMENT...: the agent writes a file with its edit tool, which it would
# otherwise leave to the editor.
acp_turn() {
	use_mock "$1"
	turn "${variables[@]}" python3 "$BATS_TEST_DIRNAME/editor.py" \
		"Please run {{write $PROJECT/new.txt}}" cowfs run "${@:2}"
	assert_contains "$output" 'took out what the editor offers: reading files'
	assert_missing new.txt
	assert_equal "$(changes .)" 'A new.txt'
	assert_equal "$(cowfs run -q cat new.txt)" new
	grep -q 'You are running in a cowfs sandbox' "$BOX/requests"
}

@test "ACP: Claude's adapter finishes a turn, and its write lands in the layer" {
	acp_turn claude --ro "$ADAPTERS" "$ADAPTERS/node_modules/.bin/claude-agent-acp"
}

@test "ACP: so does Gemini CLI" {
	acp_turn gemini gemini --acp --skip-trust --model gemini-2.5-flash
}

@test "ACP: so does opencode" {
	echo '{"$schema": "https://opencode.ai/config.json", "model": "anthropic/claude-sonnet-4-5"}' \
		>opencode.json
	acp_turn opencode opencode acp
}

@test "VS Code's wrappers start Claude Code and Codex in the sandbox" {
	use_mock claude
	turn "${variables[@]}" cowfs-claude "$AGENTS/node_modules/.bin/claude" "${arguments[@]}" Edit
	use_mock codex
	turn "${variables[@]}" cowfs-codex "${arguments[@]}" Edit
	assert_file notes.txt notes
	assert_lines "$(cowfs run -q cat notes.txt)" notes 'edited by the agent'{,}
}
