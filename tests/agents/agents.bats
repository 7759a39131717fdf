#!/usr/bin/env bats
# The real Claude Code and Codex, with made-up keys, against mock_api.py. Started by ./run.

load ../cli/helpers

readonly PORT=8200 PROMPT='Add a line to the notes'

setup() {
	require_sandbox
	require_isolation
	setup_box
	python3 "$BATS_TEST_DIRNAME/mock_api.py" $PORT "$BOX/requests" 2>/dev/null 3>&- &
	eventually curl -so /dev/null http://127.0.0.1:$PORT/

	# The agents' own hosts are denied, so that the proxy does not even look them up.
	mkdir -p ~/.config/cowfs
	printf '%s\n' '[default]' "ro = $AGENTS" "allow-net = localhost:$PORT" 'default-hosts = false' \
		'deny-net = *.com' 'deny-net = *.ai' >~/.config/cowfs/config
}

# turn VARIABLE=VALUE... cowfs run AGENT...
turn() {
	run -0 env -i HOME="$HOME" XDG_RUNTIME_DIR="$XDG_RUNTIME_DIR" BOX="$BOX" \
		PATH="$AGENTS/node_modules/.bin:$PATH" "$@" </dev/null 3>&-
	assert_contains "$output" 'The edit is done.'
}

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
	mkdir ~/.codex
	tee "$BOX/config.toml" >~/.codex/config.toml <<-END
		model = "mock"
		model_provider = "mock"

		[model_providers.mock]
		name = "mock"
		base_url = "http://127.0.0.1:$PORT/v1"
		env_key = "OPENAI_API_KEY"
	END
	turn OPENAI_API_KEY=made-up cowfs run codex exec --sandbox workspace-write "$PROMPT"
	assert_whole_turn ~/.codex/sessions
	cmp "$BOX/config.toml" ~/.codex/config.toml
	turn OPENAI_API_KEY=made-up cowfs run codex exec resume --last 'Go on'
	assert_remembered
}
