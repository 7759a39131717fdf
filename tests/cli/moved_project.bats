#!/usr/bin/env bats
# A project that the user has moved finds its workspaces.

load helpers

# move_to DIR: moves the project, and goes there.
move_to() {
	mkdir -p "${1%/*}"
	mv "$PROJECT" "$1"
	cd "$1" || return
	PROJECT=$(pwd -P)
}

# bats test_tags=slow
@test "changes, checkpoints and commits follow a project to another directory" {
	sandboxed 'echo 1 >>notes.txt; echo 1 >>~/.bashrc; mv docs manual; git commit -qm One notes.txt'
	cowfs checkpoint one
	cowfs discard ~/.bashrc
	sandboxed 'rm src/util.c; echo 2 >new'
	local before
	before=$(changes)
	move_to ~/code/$'odd \xff'/app
	run -0 cowfs status
	assert_contains "$output" 'has followed its project'
	refute_contains "$(cowfs status 2>&1)" followed
	assert_equal "$(cowfs list --json | grep -c '"name"')" 1

	move_to ~/code/app
	assert_equal "$(changes)" "$before"
	assert_lines "$(sandboxed 'git log --format=%s; cat manual/*; ls ~')" One 'Start the project' guide code
	cowfs rollback one
	assert_lines "$(changes)" 'M ~/.bashrc' 'R manual/guide.md docs/guide.md' 'M notes.txt'
	cowfs apply --commits
	assert_contains "$(git log --format=%s)" One
	assert_file manual/guide.md guide
	assert_missing ~/project
	cowfs rollback 0
	assert_changes
}

@test "an earlier apply is undone in the new place, and named workspaces and allowed hosts follow" {
	cowfs allow example.test
	sandboxed 'echo 1 >other' -w other
	sandboxed 'echo 1 >>notes.txt; rm docs/guide.md'
	cowfs apply
	move_to ~/renamed
	cd src
	cowfs undo
	assert_file ../notes.txt notes
	assert_file ../docs/guide.md guide
	assert_equal "$(git log --format=%s; git status --short)" 'Start the project'
	assert_changes 'D docs/guide.md' 'M notes.txt'
	assert_lines "$(changes -w other)" 'A other'
	assert_contains "$(cowfs policy)" example.test
	assert_missing ~/project
}

@test "a copy is no move, until the original is gone" {
	sandboxed 'echo 1 >>notes.txt'
	cp -a ~/project ~/copy
	git clone --quiet ~/project ~/clone
	cd ~/copy
	assert_changes
	rm -rf ~/project
	cd ~/clone
	assert_changes
	cd ~/copy
	PROJECT=$(pwd -P)
	assert_changes 'M notes.txt'
	cowfs apply
	assert_file notes.txt notes 1
}

@test "a workspace follows only once its run has ended" {
	shell_start
	shell 'echo 1 >>notes.txt'
	move_to ~/renamed
	assert_contains "$(cowfs status 2>&1)" 'it is in use'
	shell_stop
	assert_changes 'M notes.txt'
}

@test "a workspace that has its own files at the new path stays, and says so" {
	sandboxed 'echo 1 >>notes.txt; mkdir ~/renamed; echo 1 >~/renamed/own' -w work
	move_to ~/renamed
	assert_contains "$(cowfs status 2>&1)" 'a change of its own at that path'
	move_to ~/project
	assert_lines "$(changes -w work)" 'M notes.txt' 'A ~/renamed/own'
}

@test "a project that is moved below its old path keeps its work, and follows by way of a third" {
	sandboxed 'echo 1 >>notes.txt'
	move_to ~/aside
	move_to ~/project/web
	assert_contains "$(cowfs status 2>&1)" 'one path is inside the other'
	move_to ~/third
	cowfs status
	move_to ~/project/web
	assert_changes 'M notes.txt'
}

@test "a backup does not take the workspace of a project whose disk is away, nor does a look at a new clone" {
	move_to ~/disk/project
	sandboxed 'echo 1 >>notes.txt'
	cp -a ~/disk/project ~/backup
	mv ~/disk ~/away
	cd ~/backup
	assert_changes
	git clone --quiet ~/backup ~/disk/project
	(cd ~/disk/project && cowfs status)
	cd ~/away/project
	PROJECT=$(pwd -P)
	assert_changes 'M notes.txt'
}
