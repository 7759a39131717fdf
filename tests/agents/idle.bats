#!/usr/bin/env bats
# What the agents write for themselves is no change to review.
# shellcheck disable=SC2154 # use_mock sets variables and arguments

load helpers
load ../cli/screen

# ask AGENT COMMAND: a turn in which the agent runs the command, or no tool if that is empty.
ask() {
	turn "${variables[@]}" cowfs run "$1" "${arguments[@]}" "Please run {{$2}}"
}

lists_only_work() {
	use_mock "$1"
	ask "$1" ''
	refute_contains "$output" 'check first'
	assert_changes

	ask "$1" 'echo more >>notes.txt'
	ask "$1" ''
	assert_changes 'M notes.txt'

	# This passes over the last run, which only answered.
	cowfs rollback
	assert_changes
}

@test "Claude Code lists only what its tools did" {
	lists_only_work claude
}

@test "Codex lists only what its tools did" {
	lists_only_work codex
}

@test "Gemini CLI lists only what its tools did" {
	lists_only_work gemini
}

@test "opencode lists only what its tools did" {
	mkdir .opencode
	lists_only_work opencode
}

# chat AGENT READY: one question at a terminal, once the agent's screen has a line that starts with READY.
chat() {
	local ready=$2

	terminal new-session -d -x 150 -y 40 env -i TERM=xterm HOME="$HOME" BOX="$BOX" \
		XDG_RUNTIME_DIR="$XDG_RUNTIME_DIR" PATH="$AGENTS/node_modules/.bin:$PATH" \
		"${variables[@]}" sh -c "cowfs run $1; echo ended; cat"
	await "$ready" || await "$ready" || await "$ready"
	submit 'Please run {{}}'
	await '.*The edit is done'
	submit /quit
	await ended
	assert_changes
}

# The agents take an Enter that comes with the text for part of a paste.
submit() {
	terminal send-keys -l "$1"
	await ".*${1%% \{*}"
	sleep 1
	terminal send-keys Enter
}

@test "Claude Code lists nothing at a terminal, in a folder that is trusted outside" {
	use_mock claude
	placeholder=$(env "${variables[@]}" cowfs run -q --profile claude printenv ANTHROPIC_API_KEY)
	cat >~/.claude.json <<-END
		{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["$placeholder"]},
		 "projects": {"$PROJECT": {"hasTrustDialogAccepted": true}}}
	END
	chat claude '.*shift.tab to cycle\b|.*for shortcuts'
}

@test "Codex lists nothing at a terminal, in a folder that is trusted outside" {
	use_mock codex
	printf '[projects."%s"]\ntrust_level = "trusted"\n' "$PROJECT" >>~/.codex/config.toml
	chat codex '.*mock default'
}
