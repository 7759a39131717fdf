#!/usr/bin/env bats
# Hard links and directories stay what they are when a verb changes the layer under a mount.

load helpers

@test "applying the removal of one hard link leaves the other unchanged" {
	ln notes.txt other
	sandboxed 'rm notes.txt; cat other'
	cowfs apply
	assert_changes
	assert_lines "$(sandboxed 'cat other')" notes
}

@test "a hard link that a rollback brings back shares its file again" {
	ln notes.txt other
	shell_start
	shell 'echo more >>notes.txt; cowfs checkpoint linked; echo new >new; mv new other'
	cowfs rollback linked
	assert_shell 'test notes.txt -ef other && cat other' notes more
	shell_stop
}

@test "a rollback that brings back a write shows it through every hard link" {
	ln notes.txt docs/other
	sandboxed 'cowfs checkpoint before; echo more >>notes.txt; cowfs checkpoint after'
	cowfs rollback before
	shell_start
	assert_shell 'cat docs/other' notes
	cowfs rollback after
	assert_shell 'cat docs/other' notes more
	shell_stop
}

@test "a directory that a rollback has moved can be renamed at once" {
	shell_start
	shell 'mkdir src/new; cowfs checkpoint made; mv src/new docs/new'
	cowfs rollback made
	shell "python3 -c 'import os; os.rename(\"src/new\", \"moved\")'"
	assert_changes 'A moved/'
	shell_stop
}

@test "a moved setuid file with a second name is no change once it is applied" {
	chmod 4755 src/main.c
	ln src/main.c other
	sandboxed 'cat other; touch src/main.c; mv src lib'
	cowfs apply
	assert_changes
}

@test "a second name keeps its content when the first is applied as a new file of another mode" {
	sandboxed 'ln notes.txt old; rm notes.txt; echo new >notes.txt; chmod +x notes.txt'
	cowfs apply
	assert_changes
	assert_lines "$(sandboxed 'cat old notes.txt')" notes new
}

@test "undoing the edit of one hard link leaves the time of the others" {
	ln notes.txt other
	touch -d @1000 other
	sandboxed 'cp notes.txt new; echo more >>new; mv new notes.txt'
	cowfs apply
	cowfs undo
	assert_equal "$(stat -c %Y other)" 1000
}

@test "a moved directory and its discarded removal do not share an inode number" {
	shell_start
	shell 'mv src lib; chmod 700 lib; touch lib/new'
	cowfs discard src
	shell 'test -d src -a -d lib -a ! src -ef lib'
	shell_stop
	sandboxed 'test ! src -ef lib'
}

@test "a hard link can be written while another name's directory has left the view" {
	ln notes.txt docs/other
	shell_start
	shell 'cowfs checkpoint before; mv docs gone; cowfs checkpoint moved'
	cowfs rollback before
	shell 'exec 5<docs/other; cat notes.txt'
	cowfs rollback moved
	assert_shell 'echo more >>notes.txt; cat gone/other' notes more
	shell_stop
}

@test "hard links stay one file after another has held their inode number" {
	ln notes.txt docs/other
	shell_start
	shell 'cowfs checkpoint before; mv notes.txt src/util.c'
	cowfs rollback before
	shell 'cat notes.txt'
	rm src/util.c
	eventually shell 'test ! -e src/util.c'
	shell 'test notes.txt -ef docs/other'
	shell_stop
}
