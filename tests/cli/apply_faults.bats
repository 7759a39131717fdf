#!/usr/bin/env bats
# An apply that fails or is killed at any step ends wholly old or wholly new. strace picks the step.

load helpers

# The calls between which the real files, the repository, the journal or the layer differ.
CALLS=(rename renameat2 chmod fchmodat fdatasync)

setup() {
	require_sandbox
	require_program strace
	strace -o /dev/null true 2>/dev/null || skip "tracing is not allowed"
	setup_box
	export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 # the leak checker needs to trace, too
}

state() {
	cowfs status --porcelain 2>>"$BOX/notes"
	snapshot ~
	git log --format=%s
	git ls-files --stage
	find .git -name '*.lock'
}

# Sets $OLD and $NEW, for an apply with a step of every kind.
prepare() {
	chmod 555 src
	sandboxed 'echo more >>src/main.c; rm notes.txt; mv docs manual; mkdir new; echo new >new/file
		echo more >>~/.bashrc'
	OLD=$(state)
	cowfs apply --all --flagged -m Change
	NEW=$(state)
	cowfs undo
	assert_equal "$(state)" "$OLD"
}

# disturb CALL N FAULT COMMAND...: returns whether the command made an Nth such call. Sets $CODE.
disturb() {
	CODE=0
	strace -o "$BOX/trace" -e "trace=?$1" -e "inject=?$1:$3:when=$2" "${@:4}" >"$BOX/said" 2>&1 ||
		CODE=$?
	grep -qE 'INJECTED|killed by' "$BOX/trace"
}

# at_every_step FAULT CALL...
at_every_step() {
	local call n now went_on ends=''
	for call in "${@:2}"; do
		went_on=true
		for ((n = 1; n < 200; n++)); do
			disturb "$call" "$n" "$1" cowfs apply --all --flagged -m Change || went_on=false
			now=$(state)
			if [[ $now == "$OLD" ]] && ((CODE != 0)); then
				ends+=' old'
			else
				assert_equal "$now" "$NEW" || fail "at $call $n:" "$(<"$BOX/said")"
				ends+=' new'
				cowfs undo >/dev/null
			fi
			"$went_on" || break
		done
	done
	assert_contains "$ends" old
	assert_contains "$ends" new
}

# bats test_tags=slow
@test "killed at any step, an apply is reversed or completed by the next verb" {
	prepare
	at_every_step signal=KILL "${CALLS[@]}" fsync
	assert_contains "$(<"$BOX/notes")" 'interrupted apply was reversed'
	assert_contains "$(<"$BOX/notes")" 'interrupted apply was completed'
}

@test "what a reversed apply has put back is no conflict, but an edit of the user's is" {
	local fault
	for fault in signal=KILL error=EIO; do
		seq 9 | tee a b c >/dev/null
		sandboxed 'rm a b c'
		disturb renameat2 3 "$fault" cowfs apply --no-commit # after it has removed c and b
		touch -r a "$BOX/times"
		seq 9 | tac >a
		touch -r "$BOX/times" a
		assert_equal "$(flags_of a) $(flags_of b) $(flags_of c)" 'conflict destroys destroys'
		cowfs apply --no-commit b c
		assert_missing b
		cowfs discard
	done
}

# bats test_tags=slow
@test "a full disk at any step leaves all old or all new" {
	prepare
	at_every_step error=ENOSPC "${CALLS[@]}"
}

@test "a recovery that is killed is taken up again" {
	local n=0
	prepare
	disturb renameat2 7 signal=KILL cowfs apply --all --flagged -m Change
	while disturb renameat2 2 signal=KILL cowfs status; do ((++n < 20)); done
	((n > 2))
	assert_equal "$(state)" "$OLD"
}

@test "an undo that is killed is reversed too" {
	prepare
	cowfs apply --all --flagged -m Change
	disturb renameat2 4 signal=KILL cowfs undo
	run -0 cowfs status
	assert_contains "$output" 'interrupted undo was reversed'
	assert_equal "$(state)" "$NEW"
}

@test "an edit made before the recovery stays, and the old file is kept" {
	sandboxed 'echo agent >docs/guide.md; echo agent >notes.txt'
	disturb renameat2 2 signal=KILL cowfs apply --no-commit
	echo mine >>docs/guide.md
	run -0 cowfs status
	assert_file docs/guide.md agent mine
	assert_file notes.txt notes
	assert_file "$(grep -o "/[^']*/rescued/[^']*" <<<"$output")" guide
}

@test "a file system without the flags of renameat2 is applied to and undone" {
	prepare
	disturb renameat2 1+ error=EINVAL cowfs apply --all --flagged -m Change
	assert_equal "$(state)" "$NEW"
	disturb renameat2 1+ error=EINVAL cowfs undo
	assert_equal "$(state)" "$OLD"
}

@test "a verb in another workspace recovers too" {
	sandboxed 'echo agent >docs/guide.md; echo agent >notes.txt' -w side
	disturb renameat2 2 signal=KILL cowfs apply -w side --no-commit
	assert_file docs/guide.md agent
	run -0 cowfs status
	assert_contains "$output" "in 'side': An interrupted apply was reversed"
	assert_file docs/guide.md guide
}

@test "purging a damaged workspace first gives back the files that its apply held" {
	sandboxed 'rm docs/guide.md notes.txt' -w side
	disturb renameat2 2 signal=KILL cowfs apply -w side --no-commit
	assert_missing notes.txt
	rm ~/.local/state/cowfs/workspaces/side/layer.db*
	cowfs discard --purge -w side
	assert_file notes.txt notes
}

# bats test_tags=slow
@test "the number of processes does not grow with the files" {
	local count started=()
	for count in 30 120; do
		sandboxed "mkdir $count; cd $count; seq $count | split -l1"
		strace -f -o "$BOX/trace" -e trace=execve -e status=successful cowfs apply
		started+=("$(grep -c execve "$BOX/trace")")
	done
	assert_equal "${started[1]}" "${started[0]}"
}

@test "an apply that is taken back leaves no rule for the hidden files that it would have moved" {
	mkdir -p ~/.config/gh
	echo token | tee ~/.config/gh/hosts.yml ~/.config/visible
	sandboxed 'mv ~/.config ~/moved'
	for fault in error=EIO signal=KILL; do
		disturb renameat2 1 "$fault" cowfs apply --all --flagged
		cowfs status
		assert_file ~/.config/gh/hosts.yml token
		assert_file ~/.local/state/cowfs/hidden
	done
}
