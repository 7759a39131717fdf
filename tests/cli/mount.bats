#!/usr/bin/env bats
# mount and unmount: the view outside any sandbox.

load helpers

# mount_view [ARGUMENT...]: sets $MOUNT, and $VIEW to the project in it.
mount_view() {
	MOUNT=$(cowfs mount "$@" 2>"$BOX/said" 3>&-) || fail "$(<"$BOX/said")"
	VIEW=$MOUNT$PROJECT
}

# bats test_tags=root
@test "writes to the mount are changes, and unmount leaves nothing behind" {
	mount_view
	assert_contains "$(<"$BOX/said")" 'cowfs run'
	echo more >>"$VIEW/notes.txt"
	assert_changes 'M notes.txt'
	cowfs unmount
	eventually nothing_is_left
	assert_file notes.txt notes
	assert_lines "$(sandboxed 'cat notes.txt')" notes more
}

@test "the mount holds the roots, and neither the store nor anything else" {
	touch "$BOX/stranger"
	mount_view
	assert_equal "$(ls "$MOUNT$BOX")" home
	assert_missing "$MOUNT$HOME/.local/state/cowfs"
	assert_missing "$MOUNT/usr"
	run ! touch "$MOUNT$BOX/new"
}

@test "a directory of one's choice can be the mount point" {
	mkdir "$BOX/a view"
	mount_view "../../a view"
	assert_equal "$MOUNT" "$BOX/a view"
	assert_file "$VIEW/notes.txt" notes
	cowfs unmount
	assert_equal "$(ls -A "$BOX/a view")" ''
}

@test "a mount point that is a file is refused by name" {
	touch "$BOX/file"
	run -1 cowfs mount "$BOX/file"
	assert_contains "$output" "$BOX/file"
	eventually nothing_is_left
}

@test "mounting twice gives one mount, and unmounting twice is no error" {
	mount_view
	first=$MOUNT
	mount_view
	assert_equal "$(box_mounts)" "$first"
	cowfs unmount
	cowfs unmount
}

@test "runs share the mount, which outlasts them" {
	mount_view
	sandboxed 'echo inside >new'
	assert_file "$VIEW/new" inside
}

@test "unmount leaves a run its view" {
	mount_view
	shell_start
	run cowfs unmount
	assert_shell 'echo more >>notes.txt; cat notes.txt' notes more
	shell_stop
	run cowfs unmount
	eventually nothing_is_left
}

@test "after the daemon is killed, the next verb clears the mount and synced work is there" {
	mount_view
	echo saved >"$VIEW/new"
	sync "$VIEW/new"
	kill -KILL "$(box_program cowfsd)"
	eventually assert_changes 'A new'
	eventually nothing_is_left
	assert_equal "$(sandboxed 'cat new')" saved
}

# bats test_tags=root-only
@test "with --allow-other, owners and devices are stored and permissions hold for others" {
	require_root
	chmod 755 "$BOX" "$HOME" && mkdir "$BOX/view"
	mount_view --allow-other "$BOX/view"
	mknod "$VIEW/null" c 1 3
	chown 12:34 "$VIEW/notes.txt"
	cowfs unmount
	mount_view --allow-other "$BOX/view"
	assert_lines "$(stat -c '%u:%g %t,%T' "$VIEW"/{null,notes.txt})" '0:0 1,3' '12:34 0,0'
	run ! cat "$VIEW/null"

	as_other=(setpriv --reuid 12 --regid 34 --clear-groups)
	"${as_other[@]}" truncate -s 0 "$VIEW/notes.txt"
	run ! "${as_other[@]}" truncate -s 0 "$VIEW/docs/guide.md"
	assert_equal "$(stat -c %u:%s notes.txt)" 0:6
}

@test "a verb that is given a path in the mount does not wait for itself" {
	cowfs mount "$BOX/view" >/dev/null 2>&1 3>&-
	echo more >>"$BOX/view$PROJECT/notes.txt"
	run -1 timeout 10 cowfs discard "$BOX/view$PROJECT/notes.txt"
	assert_contains "$output" notes.txt
	assert_changes 'M notes.txt'
	cowfs unmount
}
