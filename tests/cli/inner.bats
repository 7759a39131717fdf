#!/usr/bin/env bats
# Commits, branches, stashes and repositories made in the sandbox.

load helpers
load git

commit_mine() {
	echo mine >>"${1:-docs/guide.md}"
	git add --all
	git commit -qm Mine
}

inner_log() {
	sandboxed 'git log --format=%s; git status --porcelain' | grep -vx 'Start the project' | xargs
}

# bats test_tags=slow
@test "status reports commits, branches and stashes as harmless text" {
	sandboxed 'git switch -qc side; git commit -q --allow-empty -m Side; git switch -q main
		echo x >>notes.txt; git stash -q; echo y >>notes.txt; git commit -qam $'\''One\e[2J'\'
	run -0 cowfs status
	assert_contains "$output" '1 commit on main'
	assert_contains "$output" 'branch side'
	assert_contains "$output" '1 stash'
	refute_contains "$output" $'\e'
	assert_contains "$(cowfs status --json)" '"stashes": 1'
}

# bats test_tags=slow
@test "--commits fast-forwards, and undo gives the commits back" {
	tip=$(sandboxed 'echo x >>notes.txt; git commit -qam One; git rev-parse HEAD')
	cowfs apply --commits
	assert_equal "$(git rev-parse HEAD)" "$tip"
	assert_git_status
	sandboxed 'git status'
	cowfs undo
	assert_log
	assert_equal "$(inner_log)" One
	cowfs apply --commits
	assert_equal "$(git rev-parse HEAD)" "$tip"
}

# bats test_tags=slow
@test "--commits replays onto newer commits, with authors, dates and merges" {
	sandboxed 'sed -i "s/^line 2$/agent/" src/main.c
		git commit -qam One --author="Agent <agent@example.com>" --date="@1000000000 +0200"
		git switch -qc side; echo x >side; git add side; git commit -qm Side
		git switch -q main; git merge -q --no-ff -m Merge side; echo y >rest'
	commit_mine src/main.c
	cowfs apply --commits -m Rest
	assert_log Rest Merge One Mine
	assert_equal "$(git log -1 --format='%an %ad' --date=raw HEAD~2)" 'Agent 1000000000 +0200'
	assert_equal "$(git log -1 --format=%s HEAD~^2)" Side
	assert_equal "$(edits HEAD:src/main.c)" 'agent mine'
	assert_git_status
	assert_equal "$(sandboxed 'git rev-parse HEAD')" "$(git rev-parse HEAD)"
}

# bats test_tags=slow
@test "commits that touch a held-back file need --flagged, even if it is gone again" {
	sandboxed 'echo x >.envrc; git add .envrc; git commit -qm One; rm .envrc; echo x >>notes.txt'
	assert_refused --flagged --commits
	cowfs apply --commits --flagged -m Rest
	assert_log Rest One
	assert_git_status
}

# bats test_tags=slow
@test "commits are not kept in part, nor in place of the user's" {
	sandboxed 'echo x | tee -a notes.txt src/main.c; git commit -qam One'
	assert_refused src/main.c --commits notes.txt
	sandboxed 'git reset -q --soft HEAD~; git commit -q --amend -m Amended'
	assert_refused rewritten --commits
	cowfs apply
	assert_log Amended
}

@test "commits that took up the user's uncommitted work say so" {
	echo mine >>notes.txt
	sandboxed 'git commit -qam Yours'
	assert_contains "$(cowfs apply --commits 2>&1)" "uncommitted work in 'notes.txt'"
	assert_log Yours
	assert_git_status
}

@test "a committed file of the user's that has too many holes to compare stays committed" {
	echo small >image
	sandboxed 'git add image; git commit -qm Yours'
	truncate -s 2G image
	assert_contains "$(cowfs apply --commits 2>&1)" "uncommitted work in 'image'"
	assert_log Yours
	assert_equal "$(git show HEAD:image)" small
}

# bats test_tags=slow
@test "tags made inside are listed, and outlast an apply" {
	git tag old
	sandboxed 'git tag v1; git tag -am Two v2; git tag both'
	git tag both
	assert_contains "$(cowfs status)" "tags v1, v2  'cowfs apply --refs'"
	assert_contains "$(cowfs status --json | tr -d ' \n')" '"tags":["v1","v2"]'
	assert_lines "$(sandboxed 'git tag; echo x >>notes.txt' 2>&1)" both old v1 v2
	cowfs apply
	assert_lines "$(sandboxed 'git tag' 2>&1)" both old v1 v2
}

# bats test_tags=slow
@test "the pin goes when it holds nothing, and stays for a staged change" {
	sandboxed 'touch notes.txt; git status'
	commit_mine
	assert_equal "$(inner_log)" Mine
	sandboxed 'echo x >>notes.txt; git add notes.txt'
	assert_equal "$(inner_log)" 'Mine M notes.txt'
	assert_equal "$(sandboxed 'git diff --cached --name-only')" notes.txt
	cowfs apply -m Edit
	assert_equal "$(inner_log)" 'Edit Mine'
}

# bats test_tags=slow
@test "commits count as applied once all their files are" {
	sandboxed 'echo x | tee -a notes.txt src/main.c; git commit -qam One'
	cowfs apply -m Half notes.txt
	assert_equal "$(inner_log)" One
	cowfs apply -m Rest
	assert_equal "$(inner_log)" 'Rest Half'
}

# bats test_tags=slow
@test "a stash or another branch outlasts an apply, and nothing is replayed twice" {
	sandboxed 'echo x >>notes.txt; git stash -q; echo y >>src/main.c; git commit -qam One'
	cowfs apply -m Squashed
	sandboxed 'echo z >>src/main.c; git commit -qam Two'
	cowfs apply --commits
	assert_log Two Squashed
	sandboxed 'git switch -qc side; git stash pop; git commit -qam Side; git switch -q main'
	assert_equal "$(sandboxed 'git log -1 --format=%s side')" Side
}

@test "a new branch, or a switch, lasts from one run to the next" {
	git branch old
	sandboxed 'git switch -q old'
	assert_equal "$(sandboxed 'git branch --show-current')" old
	sandboxed 'git switch -qc feature'
	assert_equal "$(sandboxed 'git branch --show-current')" feature
}

@test "the pin stays under a merge in progress" {
	git switch -qc side
	git commit -q --allow-empty -m Side
	git switch -q main
	sandboxed 'git merge --no-ff --no-commit side'
	sandboxed 'git rev-parse --verify MERGE_HEAD'
}

@test "the pin stays under a git that is running" {
	shell_start
	shell 'touch notes.txt; git status; coproc git cat-file --batch-check'
	# shellcheck disable=SC2016 # the sandbox expands it
	shell 'echo HEAD >&"${COPROC[1]}"; read -r <&"${COPROC[0]}"'
	commit_mine
	assert_equal "$(inner_log)" 'M docs/guide.md'
	# shellcheck disable=SC2016
	shell 'kill $COPROC_PID; wait'
	assert_equal "$(inner_log)" Mine
	shell_stop
}

@test "a bare repository is only files, and its edits outlast a run" {
	git clone -q --bare . fixture.git
	sandboxed 'git -C fixture.git update-ref refs/notes/x HEAD'
	sandboxed 'git -C fixture.git rev-parse --verify refs/notes/x'
	assert_contains "$(changes)" 'A fixture.git/refs/notes/x'
}

# bats test_tags=slow
@test "taking back the user's newer commit is a conflict, also once the pin has gone" {
	sandboxed 'echo x >new; git add new'
	echo added >added
	commit_mine
	sandboxed 'git checkout -q .; git clean -qf'
	assert_contains "$(flags_of docs/guide.md)" conflict
	assert_contains "$(flags_of added)" conflict
	cowfs apply -m New new
	assert_equal "$(sandboxed 'git log -1 --format=%s')" New
	assert_refused 'takes back'
	cowfs apply --conflict=mine added
	cowfs sync
	assert_changes
	assert_log New Mine
	assert_git_status
}

# bats test_tags=slow
@test "a repacked git directory is read, and whole again afterwards" {
	git gc -q
	sandboxed 'echo x >>notes.txt; git commit -qam One; git gc -q --prune=now'
	cowfs apply --commits
	assert_log One
	sandboxed 'git fsck'
	assert_equal "$(inner_log)" One
}

# bats test_tags=slow
@test "settings in the sandbox's git directory are not obeyed outside" {
	sandboxed "echo x >>notes.txt; git commit -qam One
		git config core.fsmonitor 'touch $BOX/ran'; git config core.pager 'touch $BOX/ran'
		git config core.alternateRefsCommand 'touch $BOX/ran'"
	cowfs status
	cowfs apply --commits
	assert_log One
	assert_missing "$BOX/ran"
	assert_changes 'M .git/config'
}

@test "a repository cannot bring in objects from outside the sandbox" {
	git clone -q . "$BOX/private"
	git -C "$BOX/private" commit -q --allow-empty -m Private
	sandboxed "git init -q -b main lib; echo x >lib/file
		echo $BOX/private/.git/objects >lib/.git/objects/info/alternates
		echo $(git -C "$BOX/private" rev-parse HEAD) >lib/.git/refs/heads/main"
	assert_contains "$(cowfs apply 2>&1)" 'stays in the workspace'
	assert_file lib/file x
	assert_missing lib/.git
}

# bats test_tags=slow
@test "damaged commits are refused, and the files can still be applied" {
	# shellcheck disable=SC2016 # the sandbox expands it
	sandboxed 'echo x >>notes.txt; git commit -qam One
		git update-ref HEAD "$(git cat-file commit HEAD | sed "s/^author .*/author nobody/" |
			git hash-object -w -t commit --literally --stdin)"'
	assert_refused index-pack --commits
	sandboxed 'echo rubbish >.git/HEAD'
	cowfs apply -m Files
	assert_log Files
}

# bats test_tags=slow
@test "a repository made inside arrives with history and remotes, and goes back with undo" {
	sandboxed 'git clone -q . lib; cd lib; echo x >>notes.txt; git commit -qam One; git tag v1
		echo y >>notes.txt; git stash -q; echo z >loose
		git config alias.st status; git remote add odd "ext::true"; echo true >.git/hooks/pre-push'
	assert_contains "$(cowfs status)" 'new repository'
	cowfs apply
	assert_log
	cd lib
	assert_log One
	assert_git_status '?? loose'
	assert_lines "$(git tag; git stash list | wc -l; git rev-parse --abbrev-ref '@{u}')" v1 1 origin/main
	assert_lines "$(git remote; git remote get-url origin)" origin "$PROJECT/."
	run ! git config alias.st
	assert_missing .git/hooks/pre-push
	git fsck
	cd "$PROJECT"
	assert_changes 'A lib/.git/hooks/pre-push'
	assert_equal "$(sandboxed 'git -C lib log -1 --format=%s')" One
	cowfs undo
	assert_missing lib
	assert_equal "$(sandboxed 'git -C lib log -1 --format=%s')" One
}

# bats test_tags=slow
@test "a repository made inside arrives together with a hook that is named" {
	sandboxed 'git clone -q . lib; echo true >lib/.git/hooks/pre-push'
	cowfs apply lib lib/.git/hooks/pre-push
	assert_file lib/.git/hooks/pre-push true
	git -C lib fsck
	assert_equal "$(git -C lib rev-parse HEAD)" "$(git rev-parse HEAD)"
	assert_changes 'A lib/.git/config'
	cowfs undo
	assert_missing lib
	assert_equal "$(sandboxed 'cat lib/.git/hooks/pre-push')" true
	assert_equal "$(sandboxed 'git -C lib rev-parse HEAD')" "$(git rev-parse HEAD)"
}

@test "a project that is made a repository inside arrives as one" {
	mkdir ~/plain
	cd ~/plain
	echo old >old
	sandboxed 'git init -q; echo new >new; git add .; git commit -qm First'
	cowfs apply
	assert_equal "$(git log --format=%s)" First
	assert_git_status
	assert_equal "$(cowfs status --porcelain)" ''
}

@test "commits in a repository that was moved can still be kept" {
	git clone -q . ~/old
	sandboxed 'cd ~/old; echo x >>notes.txt; git commit -qam One; cd; mv old new'
	cowfs apply --all
	assert_contains "$(cowfs status)" '1 commit'
	cowfs apply --all --commits
	cd ~/new
	assert_log One
	assert_git_status
}

@test "a repository in ignored output does not arrive unasked" {
	sandboxed 'git clone -q . build/dep; echo x >>notes.txt'
	cowfs apply -m Edit
	assert_missing build
}

# bats test_tags=slow
@test "work that went back after a checkpoint is no conflict once that is applied" {
	sandboxed 'echo trial | tee -a notes.txt >trial; git add .; git commit -qm Try'
	cowfs checkpoint tried
	sandboxed 'git revert --no-edit HEAD'
	cowfs apply --at tried --commits
	assert_equal "$(flags_of trial) $(flags_of notes.txt)" '- -'
	cowfs apply --commits
	assert_log 'Revert "Try"' Try
	assert_missing trial
}

@test "apply says when the sandbox has switched to another branch than the real one" {
	git branch release
	sandboxed 'git switch -q release; echo more >>notes.txt; git commit -qam Fix'
	run -0 cowfs apply --commits
	assert_contains "$output" "switched to branch 'release', but its work goes to branch 'main'"
}

@test "a repository that you make during the apply is not written over" {
	mkdir made
	sandboxed 'git init -q made; cd made; echo new >file; git add file; git commit -qm Inside'
	# show-ref is the last that git does to prepare a new repository.
	make_script "$BOX/bin/git" "PATH='$PATH'" "case \$* in *show-ref*)" \
		"env -i PATH=\"\$PATH\" git init --quiet --initial-branch=yours '$PROJECT/made' ;; esac" 'exec git "$@"'
	PATH=$BOX/bin:$PATH run -1 cowfs apply
	assert_contains "$output" 'has just been made'
	assert_equal "$(git -C made symbolic-ref HEAD)" refs/heads/yours
	assert_missing made/file
}
