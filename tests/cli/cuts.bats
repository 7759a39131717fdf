#!/usr/bin/env bats
# Power cuts at seeded moments of a seeded session. `make soak` cuts 200 times.
# bats file_tags=root-only

load helpers
load power

@test "a cut keeps what was synced, and loses the bytes that were not" {
	home_on_disk
	shell_start
	echo synced >synced && sync synced .
	echo cached >cached
	power_cut committed
	assert_file synced synced
	assert_equal "$(stat -c %s cached)" 0
	echo cached >unnamed
	power_cut uncommitted
	assert_missing unnamed
	assert_equal "$(sandboxed 'cat synced')" synced
}
