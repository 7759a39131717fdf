#!/usr/bin/env bats
# shellcheck disable=SC2154 # use_mock sets variables and arguments

load helpers

readonly PROMPT='Add a line to the notes'

# assert_whole_turn HISTORY-DIRECTORY
assert_whole_turn() {
	grep -q '^\(Bearer \)\?made-up .*You are running in a cowfs sandbox' "$BOX/requests"
	assert_file notes.txt notes
	assert_equal "$(changes --since "$PROMPT" .)" 'M notes.txt'
	refute_contains "$(changes)" 'D '
	cowfs discard --purge
	grep -rqF "$PROMPT" "$1"
}

assert_remembered() {
	grep -q "$PROMPT.*Go on" "$BOX/requests"
}

@test "Claude Code finishes a turn, and resumes it after a discard" {
	turn ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL=http://127.0.0.1:$PORT \
		cowfs run claude --print "$PROMPT" --dangerously-skip-permissions
	assert_whole_turn ~/.claude/projects
	assert_missing ~/.claude/settings.json
	turn ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL=http://127.0.0.1:$PORT \
		cowfs run claude --continue --print 'Go on'
	assert_remembered
}

@test "Claude Code finishes a turn with settings of the user's own" {
	turn ANTHROPIC_API_KEY=made-up cowfs run claude --print "$PROMPT" --allowedTools Bash \
		--settings "{\"env\": {\"ANTHROPIC_BASE_URL\": \"http://127.0.0.1:$PORT\"}}"
	assert_whole_turn ~/.claude/projects
}

@test "Codex finishes a turn, in a sandbox of its own inside ours" {
	use_mock codex
	cp ~/.codex/config.toml "$BOX"
	turn OPENAI_API_KEY=made-up cowfs run codex exec --sandbox workspace-write "$PROMPT"
	assert_whole_turn ~/.codex/sessions
	cmp "$BOX/config.toml" ~/.codex/config.toml
	turn OPENAI_API_KEY=made-up cowfs run codex exec resume --last 'Go on'
	assert_remembered
}

@test "Gemini CLI finishes a turn" {
	use_mock gemini
	turn "${variables[@]}" cowfs run gemini "${arguments[@]}" "$PROMPT"
	assert_equal "$(changes .)" 'M notes.txt'
}

@test "opencode finishes a turn" {
	use_mock opencode
	turn "${variables[@]}" cowfs run opencode "${arguments[@]}" "$PROMPT"
	assert_equal "$(changes .)" 'M notes.txt'
}
