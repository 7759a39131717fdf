#!/usr/bin/env bats
# Undoing an apply.

load helpers

@test "undo restores files, modes and the branch, and the changes are pending again" {
	mkdir -m 750 empty
	ln -s notes.txt link
	local before pending
	before=$(snapshot ~)
	sandboxed 'echo more >>notes.txt; chmod +x src/util.c; mv src/main.c main.c; rm -r docs empty link
		echo file >docs; mkdir -p new/dir; echo x >>~/.bashrc'
	pending=$(changes)
	cowfs apply --all --flagged
	assert_changes
	cowfs undo
	assert_equal "$(snapshot ~)" "$before"
	assert_equal "$(git rev-list --count HEAD)" 1
	assert_equal "$(changes)" "$pending"
}

@test "undo merges around later edits, also of a renamed file" {
	sandboxed 'sed -i "s/^line 2$/agent/" src/main.c; mv src/util.c tools.c'
	cowfs apply --no-commit
	echo mine | tee -a src/main.c tools.c
	cowfs undo
	assert_lines "$(grep -v line src/main.c; tail -n1 src/util.c)" mine mine
	assert_missing tools.c
	assert_equal "$(cowfs diff src/main.c | grep '^[-+][a-z]' | xargs)" '-line 2 +agent'
}

@test "undo refuses when a later edit conflicts, and names the old file" {
	sandboxed 'echo agent >notes.txt; echo new >new'
	cowfs apply
	echo mine >notes.txt
	run -1 cowfs undo
	assert_file "${output##* }" notes
	assert_lines "$(cat notes.txt new; git rev-list --count HEAD)" mine new 2
}

@test "undo brings back the side that lost a conflict" {
	local favor
	for favor in mine agent; do
		echo notes >notes.txt
		sandboxed 'echo agent >notes.txt' -w "$favor"
		echo mine >notes.txt
		cowfs apply -w "$favor" --no-commit --conflict="$favor"
		assert_file notes.txt "$favor"
		cowfs undo -w "$favor"
		assert_file notes.txt mine
		assert_equal "$(sandboxed 'cat notes.txt' -w "$favor")" agent
		run -1 cowfs apply -w "$favor" -n
	done
}

@test "undo of some hunks does not count the user's merged edits against the sandbox" {
	sandboxed 'sed -i "s/^line 2$/one/; s/^line 38$/two/" src/main.c'
	sed -i 's/^line 20$/mine/' src/main.c
	printf 'y\nn\n' | cowfs apply -p --no-commit
	cowfs undo
	assert_equal "$(grep -v line src/main.c)" mine
	cowfs apply --no-commit
	assert_lines "$(grep -v line src/main.c)" one mine two
}

@test "a replaced hidden file comes back, and never shows" {
	echo real-secret >.env
	chmod 600 .env
	sandboxed 'echo fake >.env'
	cowfs apply .env
	assert_equal "$(stat -c %a .env) $(<.env) $(git ls-files .env)" '600 fake '
	assert_changes
	cowfs undo
	assert_file .env real-secret
	assert_equal "$(sandboxed 'cat .env')" fake
	refute_contains "$(cowfs diff)" real-secret
}

@test "a renamed directory goes back with its hidden files" {
	echo secret >src/.env
	local before pending
	before=$(snapshot .)
	sandboxed 'rm -r docs; mv src docs; echo more >>docs/util.c; mkdir src; echo new >src/main.c'
	pending=$(changes)
	cowfs apply
	assert_file docs/.env secret
	cowfs undo
	assert_equal "$(snapshot .)" "$before"
	assert_equal "$(changes)" "$pending"
}

@test "old files are removed after 14 days" {
	sandboxed 'echo more >>notes.txt'
	cowfs apply
	local record
	record=$(find ~/.local/state/cowfs -path '*/undo/*' -prune)
	mv "$record" "${record%/*}/$(date -d '15 days ago' +%s%N)"
	run -1 cowfs undo
	assert_contains "$output" '14 days'
	sandboxed 'echo again >>notes.txt'
	cowfs apply
	assert_equal "$(find ~/.local/state/cowfs -path '*/undo/*' -prune | wc -l)" 1
}

@test "undo brings back a file whose place a directory took, with a moved one in it" {
	before=$(snapshot .)
	sandboxed 'rm notes.txt; mkdir notes.txt; mv src notes.txt'
	cowfs apply
	cowfs undo
	assert_equal "$(snapshot .)" "$before"
}

@test "a large file is renamed and renamed back, and stays one file with one name" {
	truncate -s 20M large
	local file
	file=$(stat -c '%i %h' large)
	sandboxed 'mv large moved'
	cowfs apply --no-commit
	assert_equal "$(stat -c '%i %h' moved)" "$file"
	cowfs undo
	assert_equal "$(stat -c '%i %h' large)" "$file"
	assert_changes 'R moved large'
}
