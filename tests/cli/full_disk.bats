#!/usr/bin/env bats
# A full disk under the store or the project is named, and loses nothing.
# bats file_tags=root-only

load helpers
load faults

@test "a command that fills the store's disk gets ENOSPC, and its work can be applied" {
	small_disk ~/.local/state
	run ! sandboxed 'echo more >>docs/guide.md; cp /dev/zero zeros'
	assert_contains "$output" 'No space left'
	assert_changes 'M docs/guide.md' 'A zeros'
	cowfs apply docs
	sandboxed 'rm zeros'
	purge_starts_afresh
}

@test "with the store's disk filled from outside, work can be read and the space freed" {
	small_disk ~/.local/state
	sandboxed 'echo more >>notes.txt; head -c 1M /dev/zero >zeros'
	fill_disk ~/.local/state
	assert_changes 'M notes.txt' 'A zeros'
	assert_contains "$(cowfs diff)" +more
	for verb in apply checkpoint 'run true' 'run -w other true'; do
		# shellcheck disable=SC2086 # a verb and its operand
		run ! cowfs $verb
		assert_contains "$output" 'No space left'
	done
	purge_starts_afresh
}

@test "what could not be saved while the disk was full is saved once there is room" {
	small_disk ~/.local/state
	shell_start
	shell 'echo more >>notes.txt; sync notes.txt'
	fill_disk ~/.local/state
	run ! shell 'touch {1..50}; sync .'
	assert_contains "$output" 'No space left'
	seen=$(shell ls)
	rm ~/.local/state/filler
	shell_stop
	assert_equal "$(sandboxed ls)" "$seen"
}

# A verb that fails when its main work is done must say so.
went_through() {
	((status == 0)) || [[ $output =~ The\ files\ are\ written|changes\ are\ discarded ]]
}

# with_more_and_more_room DIR CHECK COMMAND...: repeats the command until it succeeds, which it must
# not do at once. After each time, CHECK looks at what it left.
with_more_and_more_room() {
	local blocks
	for ((blocks = 0; ; blocks += 1 + blocks / 2)); do
		((blocks < 4000))
		fill_disk "$1" "$blocks"
		run "${@:3}"
		rm "$1/filler"
		"$2"
		if went_through; then break; fi
		[[ $output =~ No\ space\ left|Out\ of\ diskspace|disk\ is\ full ]]
	done
	((blocks > 0))
}

# Sets $OLD and $NEW to the project's two sides, and $PENDING to the changes.
make_changes_of_every_kind() {
	sandboxed 'seq 9999 >>notes.txt; rm src/util.c; mv docs manual; mkdir -p new/{a,b}
		seq 999 | tee new/{a,b}/file >/dev/null; ln -s "$(printf %0100d 0)" link; touch /tmp/kept'
	OLD=$(snapshot .) NEW=$(sandboxed 'snapshot .') PENDING=$(changes)
}

assert_all_old() {
	assert_equal "$(changes)" "$PENDING"
	assert_equal "$(snapshot .)" "$OLD"
	assert_equal "$(git log --format=%s; git status --porcelain)" 'Start the project'
}

assert_all_new() {
	assert_changes
	assert_equal "$(snapshot .)" "$NEW"
	assert_lines "$(git log --format=%s; git status --porcelain)" Change 'Start the project'
}

check_apply() {
	if went_through; then assert_all_new; else assert_all_old; fi
}

check_undo() {
	if went_through; then assert_all_old; else assert_all_new; fi
}

check_fork() {
	if ((status)); then
		refute_contains "$(cowfs list)" other
	else
		assert_equal "$(changes -w other)" "$PENDING"
	fi
}

check_discard() {
	if went_through; then assert_changes; else assert_all_old; fi
}

# bats test_tags=slow
@test "wherever the store's disk runs out, an apply or its undo does all or nothing" {
	small_disk ~/.local/state
	make_changes_of_every_kind
	with_more_and_more_room ~/.local/state check_apply cowfs apply -m Change
	with_more_and_more_room ~/.local/state check_undo cowfs undo
	purge_starts_afresh
}

# bats test_tags=slow
@test "wherever the store's disk runs out, a fork or a discard does all or nothing" {
	small_disk ~/.local/state
	make_changes_of_every_kind
	with_more_and_more_room ~/.local/state check_fork cowfs fork other
	with_more_and_more_room ~/.local/state check_discard cowfs discard
	cowfs undo
	assert_all_old
	sandboxed 'test -e /tmp/kept'
}

# bats test_tags=slow
@test "wherever the project's disk runs out, an apply or its undo does all or nothing" {
	small_disk "$BOX/disk"
	make_project "$BOX/disk/project"
	make_changes_of_every_kind
	with_more_and_more_room "$BOX/disk" check_apply cowfs apply -m Change
	with_more_and_more_room "$BOX/disk" check_undo cowfs undo
	fill_disk "$BOX/disk"
	purge_starts_afresh
}
