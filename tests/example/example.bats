#!/usr/bin/env bats
# A program that uses the library through workspace.h alone.

load ../cli/helpers

@test "another program runs a command, which finds cowfs in its sandbox" {
	run -3 "$INSTALL_DIR/example/example" sh -c 'echo hi >new; cowfs checkpoint made; exit 3'
	[[ ! -e new ]]
	assert_equal "$(changes --at made)" 'A new'
}

@test "another program lists the changes of a command and applies them" {
	echo old >edited
	git add edited
	git commit -qm 'Add a file'
	run -0 "$INSTALL_DIR/example/example" sh -c 'echo hi >new; echo newer >edited'
	assert_equal "$output" $'M edited\nA new\napplied 2'
	assert_equal "$(cat edited new)" $'newer\nhi'
	assert_equal "$(git log -1 --format=%s)" Example
	assert_equal "$(changes)" ''
}
