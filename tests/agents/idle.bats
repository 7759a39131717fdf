#!/usr/bin/env bats
# What the agents write for themselves is no change to review.
# shellcheck disable=SC2154 # use_mock sets variables and arguments

load helpers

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
