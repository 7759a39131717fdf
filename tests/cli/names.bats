#!/usr/bin/env bats
# Which workspace a name means, and options that are given twice.

load helpers

# The first project gets a workspace b, and a second project becomes the current one.
enter_second_project() {
	first=$PWD
	sandboxed 'touch first' -w b
	make_project "$HOME/second"
}

# answer TEXT COMMAND: runs the command at a terminal.
answer() {
	script -qec "$2" /dev/null <<<"$1"
}

@test "two projects can use one name, and each means its own" {
	enter_second_project
	cowfs fork b
	run -1 cowfs fork b
	sandboxed 'touch second' -w b
	assert_contains "$(COWFS_WORKSPACE=b cowfs status --porcelain 2>&1)" "$HOME/second/second"
	assert_equal "$(cowfs list --json | grep -c '"name": *"b"')" 2
	cowfs discard --purge -w b
	cd "$first"
	assert_contains "$(cowfs status --porcelain -w b)" "$first/first"
}

@test "a workspace keeps its contents when its namesake is purged" {
	enter_second_project
	sandboxed 'echo kept >second'
	cowfs fork b
	cowfs discard --purge
	(cd "$first" && cowfs discard --purge -w b)
	assert_equal "$(sandboxed 'cat second' -w b)" kept
	run -1 cowfs fork b
}

@test "an ambiguous name lists the projects, with full names that work anywhere" {
	enter_second_project
	cowfs fork b
	cd /
	run -1 cowfs discard --purge -w b
	assert_contains "$output" "$HOME/second"
	full=$(grep -oP "'$first' \(-w \K[^)]*" <<<"$output")
	assert_contains "$(cowfs status -w "$full")" "cowfs diff -w $full"
	assert_contains "$(cowfs __complete status -w b)" "$full"
}

@test "another repository's workspace is found, and said to be so" {
	enter_second_project
	for verb in status diff 'run -q' discard; do
		# shellcheck disable=SC2086 # a verb and its option
		assert_contains "$(cowfs $verb -w b 2>&1 </dev/null)" "another project, '$first'"
	done
	cd "$first/src"
	refute_contains "$(cowfs status -w b 2>&1)" 'another project'
}

@test "--purge asks at a terminal before it takes another repository's workspace" {
	require_program script
	enter_second_project
	run -1 answer n 'cowfs discard --purge -w b'
	assert_contains "$(cowfs diff -w b)" first
	answer y 'cowfs discard --purge -w b'
	run -1 cowfs status -w b
}

@test "an option that takes one value refuses two" {
	sandboxed 'touch new' -w a
	run -2 cowfs apply -w a -w b
	run -2 cowfs apply -w a -m One -m Two
	run -125 cowfs run --net none --net host true
	cowfs run -w a --workspace a --hide one --hide two --profile claude --profile codex true
}

@test "status and discard act on each workspace" {
	sandboxed 'touch one' -w a
	sandboxed 'touch two' -w b
	assert_lines "$(cowfs status --porcelain -w a -w b)" $'a\tA\t-\t'"$PWD/one" $'b\tA\t-\t'"$PWD/two"
	assert_equal "$(cowfs status --porcelain -w a -w a)" $'A\t-\t'"$PWD/one"
	assert_equal "$(cowfs status --json -w a -w b | python3 -I -c 'import json, sys
print(*(entry["workspace"] for entry in json.load(sys.stdin)))')" 'a b'
	assert_contains "$(cowfs status -w a -w b)" 'cowfs apply -w a'
	run -1 cowfs discard -w a -w absent
	assert_equal "$(changes -w a)" 'A one'
	assert_contains "$(cowfs discard -w a -w b)" "'cowfs undo -w a'"
	assert_equal "$(cowfs status --porcelain -w a -w b)" ''
}

@test "verbs refuse inside the sandbox, also without its variable" {
	for verb in 'discard --purge' list undo doctor; do
		run -1 sandboxed "unset COWFS_SANDBOX; cowfs $verb"
		assert_contains "$output" 'inside the sandbox'
	done
}

@test "a project without git is told whose workspace it purges, and asked" {
	require_program script
	first=$PWD
	sandboxed 'touch first' -w b
	mkdir ~/plain && cd ~/plain
	sandboxed 'touch plain' -w c
	run -1 answer n 'cowfs discard --purge -w b'
	assert_contains "$output" "another project, '$first'"
	cd /
	assert_contains "$(cowfs discard --purge -w b)" "'b' of '$first'"
}
