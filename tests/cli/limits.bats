#!/usr/bin/env bats
# Very deep trees and huge sparse files. A verb that stalls on one runs into the runner's timeout.

load helpers

# make_chain TOP DEPTH TEXT: a chain of directories with a file in each, and one more at its end.
make_chain() {
	require_program python3
	cowfs run -q python3 -I -c '
import os, sys
top, depth, text = sys.argv[1:]
for name in [top] + ["directory-" * 4] * (int(depth) - 1):
	os.makedirs(name, exist_ok=True)
	os.chdir(name)
	open("each", "w").write(text)
open("last", "w").write(text)' "$@"
}

count_changes() {
	cowfs status --porcelain "$@" | wc -l
}

# bats test_tags=slow
@test "a deep tree is discarded, rolled back and brought back around later work" {
	make_chain top 1000 one
	cowfs checkpoint deep
	cowfs discard '*/last'
	assert_equal "$(count_changes)" 1000
	cowfs discard '*/each'
	assert_changes
	sandboxed 'touch later other'
	cowfs undo
	cowfs undo
	cowfs discard other
	assert_equal "$(count_changes)" 1002
	cowfs rollback 0 '*/each' '*/last'
	assert_changes 'A later'
	cowfs rollback deep top
	cowfs fork second
	cowfs discard --purge top
	assert_changes 'A later'
	assert_equal "$(count_changes -w second)" 1002
}

# bats test_tags=slow
@test "a deep tree that is moved, or that a real file stands in the way of, is summed up" {
	make_chain top 1000 one
	cowfs checkpoint deep
	sandboxed 'mv top moved'
	assert_contains "$(cowfs status --since deep)" '1,001 changes'
	(($(cowfs status --since deep | wc -l) < 20))
	touch moved
	assert_equal "$(cowfs status --porcelain | cut -f2 | sort -u)" conflict
	run -1 cowfs sync
}

@test "ignore rules reach 100 directories down" {
	sandboxed 'near=$(printf "d/%.0s" {1..99}); mkdir -p $near/d/d; touch $near/near.o $near/d/d/far.o'
	assert_equal "$(changes | sed 's|d/||g')" 'A far.o'
}

@test "a huge sparse file goes through every verb without being read" {
	sandboxed 'truncate -s 100G huge twin notes.txt .gitignore; cowfs checkpoint holes'
	sandboxed 'echo more >>huge; mv twin moved'
	assert_lines "$(changes --since holes)" 'M huge' 'R moved twin'
	assert_contains "$(cowfs diff 2>&1)" 'larger than 1 GiB'
	assert_contains "$(cowfs diff --stat)" 107374182400
	echo mine >>notes.txt
	run -1 cowfs sync
	cowfs rollback holes huge
	cowfs fork second
	cowfs discard huge
	sandboxed 'touch later'
	cowfs undo
	assert_equal "$(sandboxed 'stat -c %s huge')" 107374182400
	cowfs discard --purge huge
	(($(du -sk ~/.local/state | cut -f1) < 10240))
}

@test "a huge sparse file in place of git's state is named, and discarded" {
	for file in HEAD packed-refs refs/heads/main; do
		sandboxed "git commit -q --allow-empty -m One; truncate -s 100G .git/$file"
		(
			# A sanitizer's own mappings would not fit.
			[[ ${SANITIZE:-} ]] || ulimit -d 500000
			run -0 cowfs status
			assert_contains "$output" "$file' in the workspace: File too large"
		)
		cowfs discard .git
	done
}

@test "a huge sparse file is not hashed to see whether it takes back a commit" {
	sandboxed 'git commit -q --allow-empty -m One; truncate -s 100G notes.txt'
	echo mine >>notes.txt
	git commit -qam Mine
	assert_contains "$(cowfs status)" 'binary, huge or no file'
}

# bats test_tags=slow
@test "a tree too deep to be listed is named, and still discarded, undone and rolled back" {
	require_program python3
	cowfs run -q python3 -I -c '
import os
for _ in range(2100):
	os.mkdir("d" * 255)
	os.chdir("d" * 255)'
	run -1 cowfs status
	assert_contains "$output" 'is too deep'
	[[ ${SANITIZE:-} ]] || ulimit -d 300000
	cowfs discard
	assert_contains "$(cowfs undo)" 'restored  ddd'
	assert_contains "$(cowfs rollback 0)" 'removed   ddd'
	assert_changes
}

@test "a file too deep to be kept stays a change" {
	make_chain top 120 one
	sandboxed true --keep '**/last'
	assert_missing top
	assert_equal "$(count_changes)" 121
}
