#!/usr/bin/env bats
# A program that uses the library through workspace.h alone.

load ../cli/helpers

@test "another program runs a command, which finds cowfs in its sandbox" {
	run -3 "$INSTALL_DIR/example/example" sh -c 'echo hi >new; cowfs checkpoint made; exit 3'
	[[ ! -e new ]]
	assert_equal "$(changes --at made)" 'A new'
}
