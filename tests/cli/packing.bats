#!/usr/bin/env bats
# History stores only what changed in a large file.

load helpers
load history
load faults
load packing

setup() {
	require_sandbox
	setup_box
	require_no_reflinks
}

# forget_all_but LABEL...: drops the other checkpoints, and has gc run.
forget_all_but() {
	in_database "DELETE FROM checkpoint WHERE instr('$*', coalesce(CAST(label AS TEXT), '-')) = 0"
	age_by_days 2
	sandboxed true
}

assert_damage_is_named() {
	cowfs rollback v1
	assert_contains "$(cowfs status 2>&1)" damaged
	run ! sandboxed 'cat big'
	assert_contains "$output" 'Input/output error'
	run ! cowfs apply --all --flagged
	assert_missing big
}

# kill_at CALL COMMAND...: kills the command before that system call changes the first content.
kill_at() {
	local first
	first=$(find ~/.local/state/cowfs/content -type f -size +0 | sort -V | head -n1)
	first=${first%/*}/$(basename "$first" | cut -d. -f1)
	local paths=(-P "$first.new" -P "$first.delta.new")
	[[ $1 != unlink ]] || paths=(-P "$first" -P "$first.delta")
	run -137 strace -o /dev/null "${paths[@]}" -e "inject=/^$1(at2?)?$:signal=KILL" "${@:2}"
}

# bats test_tags=slow
@test "versions of a large file take little more than one, and each comes back" {
	make_versions 5
	assert_equal "$(deltas)" 4
	(($(content_kilobytes) < 2048 + 200))
	(($(listed size) > 2 << 20 && $(listed history_size) < 2 << 20))
	for n in 2 4 1 5 3; do
		cowfs rollback "v$n"
		assert_version "$n"
	done
}

@test "checkpoints from the sandbox are packed while the run lives" {
	shell_start
	shell 'head -c 2M /dev/urandom >big; for n in 1 2 3 4; do echo $n >>big; cowfs checkpoint v$n; done'
	eventually has_deltas 3
	cowfs rollback v2
	assert_shell 'echo more >>big; tail -c 7 big | xargs' '2 more'
	shell_stop
}

@test "a file that shrinks, grows or is replaced by a rename is packed too" {
	local n=0 edit
	make_versions 1
	for edit in 'truncate -s 1500001 big' 'truncate -s 3M big' 'cp big new; echo >>new; mv new big'; do
		add_version $((++n + 1)) "$edit"
	done
	assert_equal "$(deltas)" 3
	for n in 1 2 3; do
		cowfs rollback "v$n" big
		assert_version "$n"
	done
}

@test "a file that changed altogether stays whole" {
	make_versions 1
	add_version 2 'head -c 2M /dev/urandom >big'
	assert_equal "$(deltas)" 0
}

@test "a sparse file comes back sparse" {
	add_version 1 'head -c 1M /dev/urandom >big; truncate -s 8M big; echo end >>big'
	add_version 2 'head -c 7M /dev/zero | dd of=big bs=1M seek=1 conv=notrunc status=none'
	assert_equal "$(deltas)" 1
	cowfs rollback v1
	assert_version 1
	(($(sandboxed 'du -k big | cut -f1') < 1100))
}

@test "comparing with a packed version reads it, and leaves it packed" {
	add_version 1 'printf "%0999d\n" {1..1100} >big; echo one >>big'
	add_version 2 'sed -i s/one/two/ big'
	assert_lines "$(cowfs diff --text --since v1 | grep -E '^[-+][a-z0-9]')" -one +two
	assert_equal "$(deltas)" 1
}

@test "a rollback that is undone, or followed by an edit, leaves one whole version" {
	make_versions 3
	cowfs rollback v1
	cowfs undo
	(($(content_kilobytes) < 2048 + 200))
	cowfs rollback v2
	add_version 4 'echo more >>big'
	(($(content_kilobytes) < 2048 + 200))
	cowfs rollback v3
	assert_version 3
}

@test "what a fork has now stays whole, and what it had outlives the source" {
	make_versions 1
	cowfs fork other
	add_version 2 'echo more >>big'
	assert_equal "$(deltas)" 0
	cowfs fork third
	cowfs checkpoint -w third v2
	sandboxed 'rm big' -w third
	add_version 3 'echo more >>big'
	assert_equal "$(deltas)" 1
	cowfs discard --purge
	cowfs rollback -w third v2
	COWFS_WORKSPACE=third assert_version 2
	COWFS_WORKSPACE=other assert_version 1
}

# A repair after a power cut can go back to such a version, and a fork can race with packing.
@test "a present file that is packed can be read, written and applied" {
	make_versions 1
	add_version 2 'echo two | dd of=big conv=notrunc status=none'
	in_database 'UPDATE node SET content = (SELECT min(content) FROM node WHERE content != 0)
		WHERE content != 0'
	assert_equal "$(deltas)" 1
	assert_version 1
	cowfs fork other
	cowfs apply --no-commit
	assert_equal "$(cksum big)" "$(<"$BOX/v1")"
	assert_equal "$(sandboxed 'echo more >>big; head -c 2M big | cksum' -w other)" "$(cksum <big)"
}

# bats test_tags=slow
@test "gc frees the versions between two that are kept, and the base of a deleted file" {
	make_versions 5
	sandboxed 'rm big'
	forget_all_but v1 v3
	assert_equal "$(deltas) $(find ~/.local/state/cowfs/content -type f -size +0 | wc -l)" '1 2'
	for n in 1 3; do
		cowfs rollback "v$n"
		assert_version "$n"
	done
}

# bats test_tags=slow
@test "a damaged delta is named, and never reaches the real file" {
	local damage
	for damage in 'truncate -s 10' 'truncate -s 32' 'truncate -s -1' rm; do
		make_versions 2
		$damage "$(find ~/.local/state -name '*.delta')"
		assert_damage_is_named
		cowfs discard --purge
	done
}

@test "a damaged base is noticed in the versions that depend on it" {
	make_versions 2
	shred -n1 -s 100 "$(find ~/.local/state/cowfs/content -type f -size +1M)"
	assert_damage_is_named
}

# bats test_tags=slow
@test "a kill at any step of packing or unpacking loses no version" {
	local call
	require_program strace
	make_versions 2
	for call in link rename unlink; do
		# The first unpacks version 1. The second makes it history, and packs it.
		kill_at "$call" cowfs rollback v1
		cowfs rollback v1
		assert_version 1
		kill_at "$call" cowfs rollback v2
		assert_version 2
	done
	assert_equal "$(deltas)" 1
	forget_all_but v1
	assert_equal "$(find ~/.local/state -name '*.new')" ''
	cowfs rollback v1
	assert_version 1
}

# bats test_tags=root-only
@test "a rollback without room to rebuild changes nothing" {
	small_disk ~/.local/state
	make_versions 2
	sandboxed 'echo later >later'
	fill_disk ~/.local/state 300
	run ! cowfs rollback v1
	assert_contains "$output" 'No space left'
	assert_changes 'A big' 'A later'
	rm ~/.local/state/filler
	assert_version 2
	cowfs rollback v1
	assert_version 1
}

# bats test_tags=root-only
@test "without room for a new delta, gc keeps the bases" {
	small_disk ~/.local/state
	make_versions 3
	fill_disk ~/.local/state 1200
	forget_all_but v1
	assert_equal "$(deltas)" 2
	rm ~/.local/state/filler
	cowfs rollback v1
	assert_version 1
}

# bats test_tags=root-only
@test "with reflinks nothing is packed" {
	require_root
	require_program mkfs.xfs
	mkdir -p ~/.local/state
	truncate -s 300M "$BOX/image"
	mkfs.xfs -q -m reflink=1 "$BOX/image"
	mount -o loop "$BOX/image" ~/.local/state || skip "no loop device, or no XFS"
	add_version 1 'head -c 2M /dev/urandom >big'
	add_version 2 'echo more >>big'
	assert_equal "$(deltas)" 0
}
