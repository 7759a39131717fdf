#!/usr/bin/env bats
# Kept files that the sandbox empties or cuts short.

load helpers

setup() {
	require_sandbox
	setup_box
	TOOL=$HOME/.tool
	VERSIONS=$HOME/.local/state/cowfs/kept
	mkdir "$TOOL"
	seq 100 >"$TOOL/token"
}

keeping() {
	sandboxed "cd ~/.tool; $1" --keep "$TOOL"
}

# Runs the first command that $output offers, which must bring the whole file back.
assert_restores() {
	[[ $output =~ back:\ (cp [^\)]*)\) ]] || fail "no way back in: $output"
	eval "${BASH_REMATCH[1]}"
	assert_equal "$(<"$TOOL/token")" "$(seq 100)"
}

@test "an emptied file is named once, logged, and saved in private" {
	run -0 keeping ': >token'
	assert_contains "$output" 'emptied ~/.tool/token'
	[[ ! -s $TOOL/token ]]
	assert_contains "$(cowfs log)" '.tool/token, from'
	assert_equal "$(stat -c %a "$VERSIONS"/*)" 600
	assert_equal "$(keeping "test ! -e $VERSIONS" 2>&1)" ''
	cowfs discard --purge
	assert_restores
}

@test "a small truncation and a much shorter replacement are cuts, and a refresh is none" {
	run -0 keeping 'truncate -s -4 token'
	assert_restores
	run -0 keeping 'echo {} >new; mv new token'
	assert_restores
	run -0 keeping 'seq 2 98 >token'
	assert_equal "$output" ''
}

@test "small steps add up to a cut" {
	keeping 'seq 20 100 >token'
	keeping 'seq 40 100 >token'
	run -0 keeping 'seq 60 100 >token'
	assert_restores
}

@test "a cut that is caught up later is named, by a run or a discard" {
	sandboxed ': >~/.tool/token'
	run -0 keeping true
	assert_restores
	keeping true
	shell_start --keep "$TOOL"
	kill -STOP "$SHELL_PID"
	shell ': >~/.tool/token; sync ~/.tool/token'
	kill -KILL "$SHELL_PID"
	eventually nothing_is_left
	run -0 cowfs discard
	assert_restores
}

# bats test_tags=slow
@test "later cuts push out no version: past the limit the real file stays" {
	run -0 keeping ': >token'
	local first=$output round
	for round in {2..16}; do
		echo "login $round." >"$TOOL/token"
		keeping ': >token'
	done
	echo last >"$TOOL/token"
	run -0 keeping ': >token'
	assert_contains "$output" 'stays as it is'
	assert_file "$TOOL/token" last
	output=$first
	assert_restores
}

@test "versions go after 14 days" {
	keeping ': >token'
	touch -d '15 days ago' "$VERSIONS"/*
	keeping true
	assert_equal "$(ls "$VERSIONS")" ''
}

@test "a damaged version leaves the real file as it is, and the run says so" {
	local content
	sandboxed 'echo refreshed >~/.tool/token'
	content=$(grep -rl refreshed ~/.local/state/cowfs/content)
	mv "$content" "$content.damaged"
	run -0 keeping true
	assert_contains "$output" "token' stays as it is: the sandbox's version is missing or damaged"
	assert_equal "$(<"$TOOL/token")" "$(seq 100)"
}

@test "a cut that reached the real file but not the log is named later" {
	# The other workspace leaves this one as a kill before the log's commit does.
	sandboxed ': >~/.tool/token' -w killed
	sandboxed ': >~/.tool/token' -w other --keep "$TOOL"
	run -0 sandboxed true -w killed --keep "$TOOL"
	assert_contains "$(cowfs log -w killed)" '.tool/token, from'
	assert_restores
}
