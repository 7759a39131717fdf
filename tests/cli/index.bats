#!/usr/bin/env bats
# What the sandbox's index and filters mean for a commit.

load helpers
load git

mode_of() {
	git ls-tree "${2:-HEAD}" "$1" | cut -c1-6
}

add_submodule() {
	make_project ~/engine
	cd ~/project || return
	git -c protocol.file.allow=always submodule -q add ~/engine engine
	git commit -qm Engine
}

# bats test_tags=slow
@test "what a sparse checkout leaves off the disk is not deleted" {
	for how in src '--sparse-index src' '--no-cone /src /notes.txt'; do
		sandboxed "git sparse-checkout set $how; echo x >>src/main.c"
		assert_lines "$(changes src notes.txt docs .gitignore)" 'M src/main.c'
		cowfs apply -m Edit
		assert_lines "$(git show --format= --name-only)" src/main.c
		assert_git_status
		sandboxed 'test ! -e docs'
		refute_contains "$(changes)" docs
		cowfs discard .git
		assert_changes
		sandboxed 'test -e docs/guide.md'
	done
}

# bats test_tags=slow
@test "a deletion beside a sparse checkout is applied, and an edit that left the disk is refused" {
	echo old >docs/old
	git add docs
	git commit -qm Old
	sandboxed 'git rm -q docs/old; echo x >>docs/guide.md; git commit -qam One; git sparse-checkout set src'
	assert_refused 'off the disk'
	assert_refused 'off the disk' --commits
	cowfs apply -m Remove docs/old
	assert_file docs/guide.md guide
	sandboxed 'git sparse-checkout disable'
	cowfs apply -m Edit
	assert_lines "$(git show HEAD:docs/guide.md)" guide x
	assert_git_status
}

@test "the user's sparse checkout can be widened inside" {
	git sparse-checkout set src
	sandboxed 'git sparse-checkout add docs; echo x >>docs/guide.md'
	cowfs apply -m Edit
	assert_lines "$(git show HEAD:docs/guide.md)" guide x
}

# bats test_tags=slow
@test "untracking and modes are committed by every kind of apply, and undone" {
	sandboxed 'git rm -q --cached notes.txt; git update-index --chmod=+x src/main.c; git commit -qm One'
	assert_contains "$(cowfs status)" 'notes.txt  no longer tracked'
	assert_contains "$(cowfs status --json | tr -d ' \n')" 'src/main.c","kind":"mode"'
	assert_contains "$(cowfs diff 2>&1 >/dev/null)" "2 changes in git's index"
	assert_contains "$(cowfs diff src 2>&1)" "1 change in git's index"
	assert_contains "$(cowfs apply -n)" 'Would make 1 commit'
	cowfs apply --branch aside
	assert_equal "$(mode_of notes.txt aside) $(mode_of src/main.c aside)" ' 100755'
	for how in --squash --commits; do
		cowfs apply "$how"
		assert_log One
		assert_equal "$(mode_of notes.txt) $(mode_of src/main.c)" ' 100755'
		assert_file notes.txt notes
		cowfs undo
		assert_git_status
	done
	cowfs apply -m Mode 'src/*.c'
	assert_equal "$(mode_of notes.txt) $(mode_of src/main.c)" '100644 100755'
	sandboxed 'echo private >>notes.txt'
	cowfs apply -m Untrack notes.txt
	assert_equal "$(mode_of notes.txt)" ''
	assert_lines "$(cat notes.txt)" notes private
}

# bats test_tags=slow
@test "a mode or a file that was applied can be taken back while the pin lasts" {
	sandboxed 'echo s >>notes.txt; git stash -q; echo x | tee new >kept; git add new kept
		git update-index --chmod=+x src/main.c; git commit -qm New'
	cowfs apply
	echo mine >mine
	git add mine
	git commit -qm Mine
	sandboxed 'git rm -q --cached new; git update-index --chmod=-x src/main.c; git commit -qm Back'
	cowfs apply
	assert_lines "$(git show --format= --name-only)" new src/main.c
	assert_file new x
	sandboxed 'git reset -q HEAD~2'
	assert_contains "$(cowfs apply)" 'Nothing to apply'
}

@test "a reset inside untracks nothing" {
	echo new >new
	git add new
	git commit -qm New
	sandboxed 'git reset -q HEAD~; echo x >>notes.txt'
	cowfs apply -m Edit
	assert_lines "$(git show --format= --name-only)" notes.txt
}

@test "an ignored file that git tracks inside is listed and committed, unless it is the user's" {
	echo mine >mine.o
	sandboxed 'mkdir build; echo x | tee build/{kept,intended,other}
		git add -f build/kept mine.o; git add -fN build/intended'
	assert_changes 'A build/intended' 'A build/kept'
	assert_contains "$(cowfs apply -m Add 2>&1)" "staged for 'mine.o' is not committed"
	assert_lines "$(git show --format= --name-only)" build/intended build/kept
	assert_missing build/other
}

@test "an edit that git is told to overlook is written, and not committed" {
	sandboxed 'git update-index --assume-unchanged notes.txt; git update-index --skip-worktree src/util.c
		echo x | tee -a notes.txt src/util.c src/main.c'
	assert_contains "$(cowfs apply -m Edit 2>&1)" skip-worktree
	assert_git_status ' M notes.txt' ' M src/util.c'
}

@test "renormalising is committed, and the user's edits are not" {
	printf 'a\r\n' | tee dos.txt >edited.txt
	git add --all
	git commit -qm Dos
	echo mine >>notes.txt
	sandboxed 'echo "* text=auto" >.gitattributes; git add --renormalize .; printf "b\r\n" >>edited.txt'
	cowfs apply -m Renormalise
	assert_lines "$(git show HEAD:dos.txt HEAD:edited.txt HEAD:notes.txt)" a a b notes
}

# bats test_tags=slow
@test "a submodule that is added or removed inside is committed so" {
	make_project ~/engine
	cd ~/project
	sandboxed 'git -c protocol.file.allow=always submodule -q add ~/engine engine'
	cowfs apply -m Add
	assert_equal "$(git rev-parse HEAD:engine)" "$(git -C engine rev-parse HEAD)"
	assert_git_status
	sandboxed 'git rm -q engine'
	cowfs apply -m Remove
	assert_lines "$(git show --format= --name-only)" .gitmodules engine
	assert_equal "$(mode_of engine)" ''
}

# bats test_tags=slow
@test "a submodule's new commit is recorded only if it arrives" {
	add_submodule
	sandboxed 'echo x >>engine/notes.txt; git -C engine commit -qam Inner; git add engine'
	assert_refused --commits
	cowfs apply --commits -m Bump
	assert_equal "$(git -C engine log -1 --format=%s "$(git rev-parse HEAD:engine)")" Inner
	assert_git_status
}

# bats test_tags=slow
@test "a submodule's commit that would be replayed is refused until it is synced" {
	add_submodule
	sandboxed 'echo x >>engine/notes.txt; git -C engine commit -qam Inner; git add engine'
	git -C engine commit -q --allow-empty -m Mine
	assert_refused 'cowfs sync' --commits
	cowfs sync
	sandboxed 'git add engine'
	cowfs apply --commits -m Bump
	assert_lines "$(git -C engine log -2 --format=%s "$(git rev-parse HEAD:engine)")" Inner Mine
	assert_git_status
}

@test "a filter that is added to an included file is refused, staged or not" {
	git config --global include.path .config/git/local
	git config --global --add include.path .missing
	mkdir -p ~/.config/git
	git config -f ~/.config/git/local "includeIf.gitdir:$PWD/.path" filters
	sandboxed 'git config -f ~/.config/git/filters filter.veil.clean rev
		echo "pay filter=veil" >.gitattributes; echo salary >pay'
	assert_refused 'through the filter'
	git config filter.veil.clean rev
	cowfs apply -m Pay
	assert_lines "$(git show HEAD:pay)" yralas
}

# bats test_tags=slow
@test "a filter that is set up or named only inside is refused before anything is stored" {
	git config filter.known.clean rev
	for how in 'git config filter.veil.clean rev; echo "pay filter=veil" >.gitattributes' \
		'git config --global filter.veil.clean rev; echo "pay filter=veil" >.gitattributes' \
		'echo "pay filter=veil" >.gitattributes; git -c filter.veil.clean=rev add pay' \
		'git config filter.known.clean base64; echo "pay filter=known" >.gitattributes' \
		'echo "pay filter=known" >.git/info/attributes'; do
		sandboxed "echo salary >pay; $how"
		assert_refused 'through the filter'
		run ! git cat-file -e "$(echo salary | git hash-object --stdin)"
		cowfs discard
	done
	sandboxed 'echo salary | tee pay free; printf "pay filter=known\nfree filter=unused\n" >.gitattributes; git add .'
	assert_refused 'through the filter' pay
	cowfs apply
	assert_lines "$(git show HEAD:pay HEAD:free)" yralas salary
}

# bats test_tags=slow
@test "git-crypt is refused until it is set up outside too" {
	require_program git-crypt
	sandboxed 'git-crypt init; echo "*.txt filter=git-crypt" >.gitattributes; git add --renormalize .
		git add .; git commit -qm Encrypt'
	assert_refused git-crypt --commits
	cowfs discard
	git-crypt init
	sandboxed 'echo "*.txt filter=git-crypt" >.gitattributes; git add --renormalize .; echo salary >pay.txt'
	cowfs apply -m Encrypt
	assert_equal "$(git show HEAD:pay.txt HEAD:notes.txt | grep -ao GITCRYPT | xargs)" 'GITCRYPT GITCRYPT'
	assert_equal "$(git cat-file --filters HEAD:pay.txt)" salary
}

# bats test_tags=slow
@test "Git LFS is refused until it is set up outside too" {
	require_program git-lfs
	export GIT_CONFIG_NOSYSTEM=1
	sandboxed 'git lfs install --skip-repo; git lfs track "*.bin"; seq 900 >a.bin; git add .; git commit -qm Big'
	assert_refused "filter 'lfs'"
	git lfs install --skip-repo
	cowfs apply --commits
	assert_log Big
	assert_equal "$(git cat-file --filters HEAD:a.bin | cksum)" "$(seq 900 | cksum)"
}

# bats test_tags=slow
@test "a sparse checkout lasts through sync and --commits" {
	sandboxed 'git sparse-checkout set src; echo x >>src/main.c; git commit -qam One'
	echo mine | tee -a docs/guide.md >docs/new
	git add docs
	git commit -qm Mine
	cowfs sync
	refute_contains "$(changes)" docs
	cowfs apply --commits
	assert_log One Mine
	assert_git_status
	assert_equal "$(sandboxed 'git status --porcelain')" ''
}

@test "-p takes the mode of a file that it takes, and leaves other index changes pending" {
	git config core.fileMode false
	sandboxed 'git rm -q --cached notes.txt; echo x >tool; git add --chmod=+x tool'
	assert_contains "$(echo y | cowfs apply -p -m Tool 2>&1)" "'notes.txt' stays pending"
	assert_equal "$(mode_of notes.txt) $(mode_of tool)" '100644 100755'
	cowfs apply -m Untrack
	assert_equal "$(mode_of notes.txt)" ''
}
