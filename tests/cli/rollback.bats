#!/usr/bin/env bats

load helpers

# bats test_tags=root
@test "rollback takes back the latest run that changed something, its commits and home included" {
	sandboxed 'echo good >>notes.txt; git commit -qam Good; mkdir build; echo built >build/app'
	before=$(sandboxed 'snapshot ~')
	sandboxed 'git rm -qr docs; git commit -qm Bad; mv src code; rm -r build ~/.bashrc'
	sandboxed 'git status >/dev/null; touch other.o'
	run -0 cowfs rollback
	assert_contains "$output" 'restored  docs/'
	assert_equal "$(sandboxed 'snapshot ~')" "$before"
	assert_equal "$(sandboxed 'git log -1 --format=%s; git status --short')" Good
}

@test "later checkpoints stay, and undo goes forward too" {
	for step in one two; do
		sandboxed "echo $step >>log"
		cowfs checkpoint $step
	done
	sandboxed 'echo three >>log'
	cowfs rollback one
	cowfs rollback two
	assert_lines "$(sandboxed 'cat log')" one two
	cowfs undo
	cowfs undo
	assert_lines "$(sandboxed 'cat log')" one two three
}

@test "a rollback that changes nothing is no step for undo" {
	sandboxed 'touch new'
	cowfs rollback
	run -0 cowfs rollback
	assert_contains "$output" Nothing
	cowfs undo
	assert_changes 'A new'
}

@test "paths go back alone, with their modes and links" {
	sandboxed 'mkdir tools; echo run >tools/a; chmod 700 tools/a; ln tools/a tools/b; ln -s a tools/c
		echo one >>src/main.c'
	number=$(cowfs checkpoint)
	before=$(sandboxed 'snapshot tools; snapshot src')
	sandboxed 'rm -r tools; mv src code; mkdir -p deep/er; touch deep/er/x.tmp; echo two >notes.txt'
	cowfs rollback "$number" tools src code '*.tmp'
	assert_equal "$(sandboxed 'snapshot tools; snapshot src; test tools/a -ef tools/b')" "$before"
	assert_changes 'M notes.txt' 'M src/main.c' 'A tools/a' 'A tools/b' 'A tools/c'
}

@test "an unknown checkpoint or path is an error, and nothing changes" {
	sandboxed 'touch new'
	run -1 cowfs rollback absent
	assert_contains "$output" absent
	run -1 cowfs rollback 1 new typo
	assert_contains "$output" typo
	assert_changes 'A new'
}

@test "going back to before an apply leaves the real files, and points to undo" {
	sandboxed 'echo applied >notes.txt'
	cowfs apply -m Applied
	run -0 cowfs rollback
	assert_contains "$output" 'real files stay'
	assert_contains "$output" 'cowfs undo'
	assert_file notes.txt applied
}

# bats test_tags=concurrent
@test "a running program sees a rollback at once, and keeps its directory and open files" {
	shell_start
	shell 'mkdir work; cd work; exec 5>>log; echo one >&5; echo kept >gone'
	cowfs checkpoint good
	shell 'echo two >&5; rm gone; touch extra; rm -r ../docs; cat log; ls . ..'
	run -1 cowfs rollback
	assert_contains "$output" bash
	cowfs rollback good
	assert_shell 'echo three >&5; ls; cat log gone ../docs/guide.md; pwd -P' \
		gone log one three kept guide "$PROJECT/work"
	shell_stop
}

@test "an old login token does not come back" {
	sandboxed 'echo old >~/token; cowfs checkpoint then; echo new >~/token; touch x' --keep '~/token'
	cowfs rollback 'then'
	assert_equal "$(sandboxed 'cat ~/token' --keep '~/token')" new
	assert_file ~/token new
}

@test "a program goes on writing in a directory that a rollback moves" {
	shell_start
	shell 'mkdir -p docs/first/inner'
	before=$(cowfs checkpoint)
	shell 'mv docs/first/inner second; rmdir docs/first; cd second'
	cowfs rollback "$before"
	shell 'echo text >file'
	assert_shell "cat $PROJECT/docs/first/inner/file" text
	shell_stop
}
