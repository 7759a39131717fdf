#!/usr/bin/env bats
# What apply takes, and how it writes it.

load helpers

subjects() {
	git log --format=%s | paste -sd'|'
}

@test "a plain apply says what it left outside the project" {
	sandboxed 'echo more >>notes.txt; echo new >~/todo'
	assert_contains "$(cowfs apply)" 'Left 1 change outside the project'
}

@test "named paths are written and committed, and the rest stays pending" {
	sandboxed 'echo more >>notes.txt; echo more >>docs/guide.md; echo new >src/new.c'
	run -0 cowfs apply -m Part notes.txt src
	assert_contains "$output" 'Applied 2 changes'
	assert_contains "$output" 'Left 1 other change pending.'
	assert_lines "$(git show --format=%s --name-only)" Part '' notes.txt src/new.c
	assert_equal "$(git status --porcelain)" ''
	assert_changes 'M docs/guide.md'
}

@test "flagged, ignored and outside changes are left until they are asked for" {
	sandboxed 'echo x >.envrc; mkdir build; echo o >build/a.o; echo x >>~/.bashrc; echo n >~/note'
	run -0 cowfs apply
	assert_contains "$output" 'Nothing to apply'
	assert_contains "$output" '.envrc'
	cowfs apply --all
	assert_changes 'M ~/.bashrc' 'A .envrc'
	cowfs apply build .envrc
	assert_file build/a.o o
	assert_equal "$(git ls-files build .envrc)" .envrc
	cowfs apply --all --flagged
	assert_changes
}

@test "wrong calls are refused before anything is written" {
	run -0 cowfs apply
	sandboxed 'echo more >>notes.txt'
	run -1 cowfs apply notes.txt missing
	assert_contains "$output" "'missing': it matches no change"
	run -2 cowfs apply --conflict=theirs
	run -2 cowfs apply --no-commit --branch side
	run -2 cowfs apply -m ''
	assert_file notes.txt notes
}

@test "a dry run names the changes and writes nothing" {
	sandboxed 'echo more >>notes.txt; mv src/util.c src/tools.c'
	local before
	before=$(snapshot .)
	run -0 cowfs apply -n
	assert_contains "$output" 'M notes.txt'
	assert_contains "$output" 'R src/{util.c => tools.c}'
	assert_equal "$(snapshot .)$(subjects)" "${before}Start the project"
}

@test "one conflict stops all, and the ways out are named" {
	sandboxed 'echo agent >notes.txt; echo more >>docs/guide.md'
	echo mine >notes.txt
	run -1 cowfs apply
	assert_contains "$output" 'notes.txt: you changed the same lines'
	assert_contains "$output" '--conflict=mine'
	assert_file docs/guide.md guide
	run -1 cowfs apply --conflict=markers
	assert_contains "$(<notes.txt)" '<<<<<<<'
	assert_equal "$(git show --format= --name-only)" docs/guide.md
}

@test "hunks can be split, and what is left stays pending" {
	sandboxed 'sed -i "s/^line 2$/one/; s/^line 5$/two/; s/^line 38$/three/" src/main.c; rm notes.txt'
	printf '%s\n' n s n y y | cowfs apply -p
	assert_lines "$(git show HEAD:src/main.c | grep -v line)" two three
	assert_equal "$(cowfs diff src | grep '^+[a-z]')" +one
	assert_changes 'D notes.txt' 'M src/main.c'
	cowfs apply -p </dev/null
	assert_changes 'D notes.txt' 'M src/main.c'
}

@test "the config can keep the sandbox's commits, and --squash overrides it" {
	mkdir -p ~/.config/cowfs
	printf '[apply]\ncommits = true\n' >~/.config/cowfs/config
	sandboxed 'echo 1 >>notes.txt; git commit -qam One; echo 2 >>notes.txt; git commit -qam Two'
	cowfs apply
	sandboxed 'echo 3 >>notes.txt; git commit -qam Three; echo 4 >>notes.txt; git commit -qam Four'
	cowfs apply --squash -m Both
	assert_equal "$(subjects)" 'Both|Two|One|Start the project'
}

@test "names that are swapped or passed along all arrive" {
	sandboxed 'mv src/main.c t; mv src/util.c src/main.c; mv t src/util.c
		mv docs/guide.md last; mv notes.txt docs/guide.md; mkdir notes.txt; echo in >notes.txt/file'
	local view
	view=$(sandboxed 'snapshot .')
	cowfs apply
	assert_equal "$(snapshot .)" "$view"
	assert_changes
}

@test "a file below a new directory replaces the file that had its name" {
	sandboxed 'rm notes.txt; mkdir notes.txt; echo a >notes.txt/a; echo b >notes.txt/b'
	cowfs apply notes.txt/a
	assert_file notes.txt/a a
	assert_changes 'A notes.txt/b'
}

@test "a moved directory is renamed with its repository, ignored and hidden files" {
	git init -q src/vendored
	echo secret >src/.env
	echo object >src/main.o
	local inode
	inode=$(stat -c %i src)
	sandboxed 'mv src lib; echo more >>lib/util.c'
	cowfs apply
	assert_equal "$(stat -c %i lib)" "$inode"
	assert_missing src
	assert_lines "$(cat lib/.env lib/main.o; tail -n1 lib/util.c)" secret object more
	[[ -f lib/vendored/.git/HEAD ]]
	assert_equal "$(changes --ignored)" ''
}

@test "a part of a moved directory goes file by file" {
	sandboxed 'mv src lib'
	cowfs apply src/main.c
	assert_lines "$(ls lib/* src/*)" lib/main.c src/util.c
	assert_changes 'R lib/util.c src/util.c'
}

@test "read-only directories are written in, made and removed" {
	chmod 555 src docs
	sandboxed 'echo more >>src/main.c; chmod u+w docs; rm -r docs; mkdir -p a/b; echo c >a/b/c; chmod 500 a/b a'
	cowfs apply
	assert_equal "$(stat -c %a src a a/b | xargs) $(tail -n1 src/main.c) $(<a/b/c)" '555 500 500 more c'
	assert_missing docs
}

@test "a replaced file keeps its permissions and xattrs, and looks new to make" {
	require_program setfattr getfattr
	chmod 640 notes.txt
	setfattr -n user.colour -v red notes.txt || skip "no extended attributes here"
	sandboxed 'echo more >>notes.txt; touch -d 2001-01-01 notes.txt'
	cowfs apply
	assert_equal "$(stat -c %a notes.txt) $(getfattr --only-values -n user.colour notes.txt)" '640 red'
	[[ notes.txt -nt .gitignore ]]
}

# bats test_tags=root-only
@test "a replaced file keeps its owner" {
	require_root
	chown 1234:5678 notes.txt
	sandboxed 'sed -i s/notes/more/ notes.txt'
	cowfs apply
	assert_equal "$(stat -c %u:%g notes.txt) $(<notes.txt)" '1234:5678 more'
}

@test "setuid bits and FIFOs are never applied" {
	sandboxed 'echo true >tool; chmod 6755 tool; mkfifo pipe'
	run -0 cowfs apply
	assert_contains "$output" 'Never applied'
	assert_equal "$(stat -c %a tool)" 755
	assert_missing pipe
}

@test "new hard links arrive as links, and an old one is not written through" {
	ln notes.txt "$BOX/other-name"
	sandboxed 'echo one >first; ln first second; echo more >>notes.txt'
	cowfs apply
	[[ first -ef second ]]
	assert_file "$BOX/other-name" notes
}

@test "a sparse file stays sparse" {
	sandboxed 'truncate -s 20G image; echo end >>image'
	cowfs apply --no-commit
	assert_equal "$(tail -c4 image)" end
	(($(stat -c %b image) < 4096))
}

@test "a huge sparse file is written but not committed, before or after it is so" {
	sandboxed 'truncate -s 100G image notes.txt; echo end >>image; echo more >>docs/guide.md'
	run -0 cowfs apply
	assert_contains "$output" "leaves out '$PROJECT/image' and 1 more file"
	assert_equal "$(git show --format= --name-only)" docs/guide.md
	sandboxed 'echo small >notes.txt'
	run -0 cowfs apply
	assert_contains "$output" "leaves out '$PROJECT/notes.txt'"
	cowfs undo
	assert_equal "$(stat -c %s notes.txt)" $((100 << 30))
	(($(stat -c %b notes.txt) < 4096))
	cowfs undo
	assert_file notes.txt notes
	assert_missing image
}

@test "a huge sparse file in conflict is settled and undone with its holes" {
	truncate -s 100G ~/image
	sandboxed 'echo agent >>~/image'
	echo mine >>~/image
	run -1 cowfs apply ~/image
	cowfs apply --conflict=agent ~/image
	assert_equal "$(tail -c6 ~/image)" agent
	cowfs undo
	assert_equal "$(tail -c5 ~/image)" mine
	(($(du -sk ~ | cut -f1) < 20000))
}

# bats test_tags=slow
@test "what is too deep stays pending, and the rest is applied and undone" {
	# shellcheck disable=SC2016 # expanded inside
	sandboxed 'echo more >>notes.txt; deep=$(printf "d/%.0s" {1..600})
		mkdir -p $deep; echo kept >$deep/file; git init -q $deep/repo'
	run -0 cowfs apply
	assert_contains "$output" 'more than 500 levels deep'
	assert_contains "$output" 'too deep for git'
	assert_file notes.txt notes more
	assert_missing d
	cowfs undo
	sandboxed 'git -c core.maxTreeDepth=1000 add notes.txt "d/*/file"; git commit -qm Deep'
	run -1 cowfs apply --commits
	assert_contains "$output" 'more than 500 levels deep'
	assert_equal "$(sandboxed 'find d -name file -execdir cat {} +')" kept
}

@test "a new repository does not arrive through a symlink that is in its way" {
	sandboxed 'git init -q made/repo'
	mkdir "$BOX/elsewhere"
	ln -s "$BOX/elsewhere" made
	run -0 cowfs apply --conflict=mine
	assert_contains "$output" 'in the way'
	assert_missing "$BOX/elsewhere/repo"
}

@test "paths past PATH_MAX and names that are not text are applied and undone" {
	# shellcheck disable=SC2016 # expanded inside
	sandboxed 'echo odd >"$(printf "a\377\nb")"; name=$(printf "%0200d" 0)
		for _ in {1..25}; do mkdir $name; cd $name; done; echo deep >file'
	cowfs apply --no-commit
	assert_equal "$(find . -name file -execdir cat {} +) $(cat $'a\377\nb')" 'deep odd'
	assert_changes
	cowfs undo
	assert_equal "$(git status --porcelain)" ''
}

@test "files outside any repository go to the private history, secrets and bulk apart" {
	echo old-secret >.env
	sandboxed 'echo more >>~/.bashrc; echo new-secret >.env; mkdir ~/node_modules; echo x >~/node_modules/bulk'
	run -0 cowfs apply --all --flagged -m Aliases
	assert_contains "$output" history.git
	run -0 git -C ~/.local/state/cowfs/history.git log -p
	assert_contains "$output" Aliases
	assert_contains "$output" +more
	assert_contains "$output" '+alias ll'
	refute_contains "$output" secret
	refute_contains "$output" bulk
}

# bats test_tags=root-only
@test "a root on another file system is applied and undone, and nothing is left there" {
	require_root
	mkdir "$BOX/disk"
	mount -t tmpfs none "$BOX/disk"
	make_project "$BOX/disk/project"
	local before view
	before=$(snapshot ..)
	sandboxed 'echo more >>notes.txt; rm -r docs; mv src lib; echo new >new'
	view=$(sandboxed 'snapshot .')
	cowfs apply
	assert_equal "$(snapshot .)" "$view"
	cowfs undo
	assert_equal "$(snapshot ..)" "$before"
}

@test "a real file that changes during the questions is not overwritten" {
	sandboxed 'echo agent >>docs/guide.md; echo agent >>notes.txt'
	GIT_EDITOR="echo mine >'$PROJECT/notes.txt'; echo Message >" run -1 cowfs apply -e
	assert_contains "$output" 'changed just now'
	assert_lines "$(cat notes.txt docs/guide.md; subjects)" mine guide 'Start the project'
}

@test "checkpoints are applied one after another, and later work stays pending" {
	sandboxed 'echo 1 >notes.txt; echo 1 >new; mv src lib; cowfs checkpoint one
		echo 2 | tee notes.txt new lib/util.c; cowfs checkpoint two; echo 3 >notes.txt; rm new'
	cowfs apply --at one
	cowfs apply --at two
	assert_lines "$(git show HEAD:notes.txt HEAD:new HEAD:lib/util.c)" 2 2 2
	assert_changes 'D new' 'M notes.txt'
}

@test "a running program keeps its directory and open files, and its later changes count" {
	shell_start
	shell 'mkdir new; cd new; exec 5>log; echo one >&5; echo one >gone; cowfs checkpoint one; echo two >gone'
	cowfs apply --at one
	shell 'echo two >&5; rm gone'
	assert_shell 'cat *' one two
	assert_changes 'D new/gone' 'M new/log'
	cowfs apply
	assert_file new/log one two
	assert_shell 'ls; pwd -P' log "$PROJECT/new"
	shell_stop
}

@test "a hidden file stays hidden where a move takes it, also from what is running" {
	mkdir -p ~/.config/gh
	echo token | tee ~/.config/gh/hosts.yml ~/.config/visible
	local view
	view=$(cowfs mount -w other 2>/dev/null)
	shell_start
	shell 'mv ~/.config ~/moved'
	run -0 cowfs apply --all --flagged
	assert_contains "$output" "$HOME/moved/gh"
	assert_file ~/moved/gh/hosts.yml token
	assert_shell 'ls ~/moved' visible
	eventually assert_file "$view$HOME/moved/visible" token
	assert_missing "$view$HOME/moved/gh"
	shell_stop
	assert_equal "$(sandboxed 'ls ~/moved' --show ~/moved)" visible
	assert_equal "$(sandboxed 'cat ~/moved/gh/hosts.yml' --show ~/moved/gh)" token
}

@test "a hidden file stays hidden through further moves and their undo, which leaves no rule" {
	mkdir -p ~/.config/gh
	echo token | tee ~/.config/gh/hosts.yml ~/.config/visible
	sandboxed 'mv ~/.config ~/second'
	cowfs apply --all --flagged
	sandboxed 'mv ~/second ~/third'
	cowfs apply --all --flagged
	assert_equal "$(sandboxed 'ls ~/third' -w other)" visible
	cowfs undo
	assert_equal "$(sandboxed 'ls ~/second' -w other)" visible
	cowfs undo
	assert_file ~/.config/gh/hosts.yml token
	assert_file ~/.local/state/cowfs/hidden
}

@test "a hidden file stays hidden when the symlink that led to it goes" {
	mkdir -p ~/dotfiles/config/gh
	echo token | tee ~/dotfiles/config/{gh/hosts.yml,visible}
	ln -s dotfiles/config ~/.config
	sandboxed 'mv ~/.config ~/moved'
	cowfs apply --all --flagged
	assert_equal "$(sandboxed 'ls ~/moved/')" visible
}

@test "a long apply shows its progress on a terminal, and only there" {
	require_program script
	sandboxed 'truncate -s 1G one two'
	assert_contains "$(TERM=xterm script -qec 'cowfs apply --no-commit one' /dev/null)" $'\rCopying...'
	refute_contains "$(cowfs apply --no-commit two 2>&1)" Copying
}

@test "a directory that the user removed does not linger for its change of mode" {
	sandboxed 'chmod 700 docs'
	rm -r docs
	cowfs apply
	assert_lines "$(sandboxed ls)" notes.txt src
}

@test "a directory that the sandbox moved and the user removed is a conflict" {
	sandboxed 'mv src lib; echo new >lib/new.c'
	rm -r src
	assert_equal "$(flags_of src)" conflict
	run -1 cowfs apply --no-commit
	assert_contains "$output" 'src: moved in the sandbox, but you removed it'
	assert_missing lib
	cowfs fork synced
	cowfs sync -w synced
	assert_equal "$(changes -w synced)" 'A lib/new.c'
	cowfs apply --no-commit --conflict=mine
	assert_file lib/new.c new
	assert_changes
}

@test "a directory that both sides replaced with the same file is no conflict" {
	sandboxed 'rm -r src; echo flat >src'
	rm -r src
	echo other >src
	run -1 cowfs apply --no-commit
	echo flat >src
	cowfs apply --no-commit
	assert_file src flat
	assert_changes
}

@test "--flagged is not offered for what lies below a .git" {
	sandboxed 'git config user.name Other'
	run -0 cowfs apply
	assert_contains "$output" '.git/config'
	refute_contains "$output" --flagged
}
