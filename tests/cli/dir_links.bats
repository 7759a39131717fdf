#!/usr/bin/env bats
# A directory's link count is 2 plus its subdirectories.

load helpers

setup() {
	require_sandbox
	setup_box
	[[ $(stat -c %h src) == 2 ]] || skip "this file system does not count directories"
	mkdir -p tree/a/deep tree/b tree/c
	touch tree/file tree/a/file
}

# Prints each directory below the given ones whose count is wrong.
miscounted() {
	find "$@" -noleaf -type d -printf '%n %p\n' | while read -r links dir; do
		((links == 2 + $(find "$dir" -noleaf -mindepth 1 -maxdepth 1 -type d | wc -l))) ||
			echo "$dir has $links"
	done
}
export -f miscounted

@test "new and merged directories count through mkdir, rmdir, rename and a remount" {
	shell_start
	for step in 'mkdir -p new/x new/y tree/d' 'echo x >tree/a/file' 'rmdir tree/b' \
		'mv tree/a new/' 'mv -T new/x tree/c' 'mv new/y new/z' 'rm tree/file; mkdir tree/file' \
		'rmdir new/a/deep; touch new/a/deep' 'chmod 700 tree'; do
		shell "$step"
		assert_shell 'miscounted tree new' ''
	done
	shell_stop
	assert_lines "$(sandboxed 'stat -c %h tree new; miscounted tree new')" 5 4
}

@test "the count follows a rollback, an apply and outside edits" {
	shell_start
	shell 'mkdir tree/d'
	cowfs checkpoint before
	assert_shell 'mkdir tree/e tree/f; rmdir tree/b; stat -c %h tree' 7
	cowfs rollback before
	assert_shell 'stat -c %h tree' 6
	shell 'rmdir tree/b; touch tree/c/gone; rm tree/c/gone'
	rmdir tree/b tree/c
	eventually assert_shell 'stat -c %h tree; miscounted tree' 4
	mkdir tree/d tree/g
	eventually assert_shell 'stat -c %h tree; miscounted tree' 5
	cowfs apply
	assert_shell 'stat -c %h tree; miscounted tree' 5
	shell_stop
}

@test "a hidden directory is not counted" {
	mkdir -p ~/.ssh ~/.config/gh ~/.config/plain
	assert_lines "$(sandboxed 'stat -c %h tree ~/.config; miscounted ~/.config; stat -c %h ~
		ls -Ap ~ | grep -c /' --hide tree/b | xargs | awk '{ print $1, $2, $3 - $4 }')" '4 3 2'
}
