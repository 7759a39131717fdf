#!/usr/bin/env bats
# How apply and undo commit in the user's repositories.

load helpers
load git

@test "staged and unstaged work stays the user's, also in a renamed file" {
	sed -i 's/^line 20$/staged/' src/main.c
	git add src/main.c
	sed -i 's/^line 38$/unstaged/' src/main.c
	sandboxed 'sed -i "s/^line 2$/agent/" src/main.c; mv src/main.c src/app.c'
	cowfs apply -m Edit
	assert_equal "$(edits HEAD:src/app.c)" agent
	assert_equal "$(edits :src/app.c)" 'agent staged'
	assert_git_status 'MM src/app.c'
}

@test "a move into another repository is a removal in one and an addition in the other" {
	git init -q lib
	git -C lib commit -q --allow-empty -m Begin
	sandboxed 'mv notes.txt lib/notes.txt'
	cowfs apply -m Move
	assert_equal "$(git show --format= --name-status | xargs)" 'D notes.txt'
	assert_equal "$(git -C lib show --format= --name-status | xargs)" 'A notes.txt'
}

@test "a change that builds on uncommitted work is refused, and can be written" {
	echo mine >>notes.txt
	sandboxed 'sed -i s/mine/ours/ notes.txt'
	assert_refused --no-commit -m Edit
	cowfs apply --no-commit
	assert_file notes.txt notes ours
	assert_log
}

@test "lines that --conflict=mine turns down are not committed" {
	sandboxed 'sed -i "s/^line 2$/rejected/; s/^line 30$/agent/" src/main.c'
	sed -i 's/^line 2$/mine/' src/main.c
	cowfs apply --conflict=mine
	assert_equal "$(edits HEAD:src/main.c)" agent
	assert_git_status ' M src/main.c'
}

@test "untracked files stay untracked, and index marks stay on" {
	echo draft | tee draft intended
	git add --intent-to-add intended
	git update-index --skip-worktree notes.txt
	git update-index --assume-unchanged docs/guide.md
	git update-index --assume-unchanged src/util.c
	sandboxed 'git update-index --no-assume-unchanged src/util.c
		echo more | tee -a draft intended notes.txt docs/guide.md src/util.c'
	cowfs apply -m Edit
	assert_lines "$(git show --format= --name-only)" src/util.c
	assert_git_status ' A intended' '?? draft'
	assert_lines "$(git ls-files -v docs notes.txt src/util.c)" 'h docs/guide.md' 'S notes.txt' 'h src/util.c'
}

@test "modes, symlinks and odd names are committed, with a message made of safe names" {
	sandboxed 'chmod +x notes.txt; ln -s notes.txt link; echo x | tee ":(glob)*" ./-f $'\''a\n\e[1m\xff'\'
	cowfs apply
	assert_git_status
	assert_lines "$(git ls-tree HEAD link notes.txt | cut -c1-6)" 120000 100755
	assert_contains "$(git log -1 --format=%s)" notes.txt
	refute_contains "$(git log -1 --format=%B)" $'\e'
	git fsck --strict
}

@test "modes are not committed where git is told to ignore them" {
	git config core.fileMode false
	sandboxed 'echo x | tee -a notes.txt new; chmod +x notes.txt new'
	cowfs apply
	assert_lines "$(git ls-tree HEAD new notes.txt | cut -c1-6)" 100644 100644
}

# bats test_tags=root-only
@test "another user's repository is used only if git takes it as safe" {
	require_root
	git config filter.spy.clean "touch $BOX/ran; cat"
	echo '* filter=spy' >.git/info/attributes
	chown 12345 . .git
	sandboxed 'echo more >>notes.txt'
	cowfs apply -m Unsafe
	assert_missing "$BOX/ran"
	git config --global safe.directory "$PROJECT"
	sandboxed 'echo new >src/new'
	cowfs apply -m Safe
	assert_log Safe
}

@test "the number of git processes does not grow with the files" {
	count() {
		sandboxed "for i in \$(seq $1); do echo $1 | tee old\$i >new$1-\$i; ln -s $1 link$1-\$i; done"
		GIT_TRACE=$BOX/trace$1 cowfs apply >&2
		grep -c 'built-in: git' "$BOX/trace$1"
	}
	touch old{1..40}
	git add --all
	git commit -qm Old
	assert_equal "$(count 40)" "$(count 2)"
}

@test "many files are committed also when the first is empty" {
	sandboxed 'touch __init__.py; for i in {1..120}; do echo "module $i" >module$i.py; done'
	cowfs apply
	assert_equal "$(git show HEAD:module7.py)" 'module 7'
	git fsck --no-progress
}

@test "a rebase in progress, a locked index and a missing identity are refused" {
	sandboxed 'echo more >>notes.txt'
	mkdir .git/rebase-merge
	assert_refused 'rebase is in progress'
	rmdir .git/rebase-merge
	touch .git/index.lock
	assert_refused index.lock
	rm .git/index.lock
	printf '[user]\n\tuseConfigOnly = true\n' >~/.gitconfig
	assert_refused user.email
}

@test "a dry run leaves nothing in the repository" {
	sandboxed 'echo more >>notes.txt; git commit -qam One; echo new >new'
	before=$(find .git -type f | sort)
	assert_contains "$(cowfs apply -n --commits)" '2 commits'
	assert_equal "$(find .git -type f | sort)" "$before"
}

@test "a filter runs the real script, not the one being applied" {
	make_script upper.sh 'tr a-z A-Z'
	git add upper.sh
	git commit -qm Filter
	git config filter.upper.clean ./upper.sh
	sandboxed "echo '*.up filter=upper' >.gitattributes; echo text >a.up; echo 'touch $BOX/ran' >>upper.sh"
	cowfs apply --flagged -m Edit
	assert_equal "$(git cat-file blob HEAD:a.up)" TEXT
	assert_missing "$BOX/ran"
}

@test "edits to a file that is stored encrypted are told apart too" {
	git config filter.crypt.clean 'base64 -w0'
	git config filter.crypt.smudge 'base64 -d'
	echo 'src/main.c filter=crypt' >.gitattributes
	git add --renormalize .
	git add .gitattributes
	git commit -qm Encrypt
	sed -i 's/^line 38$/mine/' src/main.c
	sandboxed 'sed -i "s/^line 2$/agent/" src/main.c'
	cowfs apply -m Edit
	assert_equal "$(git show HEAD:src/main.c | base64 -d | grep -v ^line)" agent
	assert_git_status ' M src/main.c'
}

@test "Git LFS stores what is applied, also from commits made inside" {
	require_program git-lfs
	git lfs install --skip-repo
	git lfs track '*.bin'
	echo small >a.bin
	git add --all
	git commit -qm Track
	sandboxed 'seq 9000 >b.bin; git add b.bin; git commit -qm Inside; seq 5000 >a.bin'
	cowfs apply --commits -m Rest
	assert_contains "$(git cat-file blob HEAD:a.bin)" git-lfs
	assert_equal "$(git cat-file --filters HEAD:a.bin | cksum)" "$(seq 5000 | cksum)"
	assert_equal "$(git cat-file --filters HEAD:b.bin | cksum)" "$(seq 9000 | cksum)"
	assert_git_status
}

@test "line endings are converted as git add would" {
	printf 'a\r\n' >kept.txt
	git add kept.txt
	git commit -qm Endings
	git config core.autocrlf true
	sandboxed 'printf "b\r\n" | tee -a kept.txt >new.txt'
	cowfs apply -m Edit
	assert_equal "$(git cat-file blob HEAD:new.txt)" b
	assert_equal "$(git cat-file blob HEAD:kept.txt)" $'a\r\nb\r'
}

@test "commits are signed if the user signs, and a failure to sign writes nothing" {
	require_program ssh-keygen
	git config gpg.format ssh
	git config commit.gpgSign true
	git config user.signingkey "$BOX/key"
	sandboxed 'echo more >>notes.txt; git commit -qam One; echo new >new'
	assert_refused commit-tree --commits
	ssh-keygen -q -t ed25519 -N '' -f "$BOX/key"
	cowfs apply --commits
	assert_contains "$(git cat-file commit HEAD)" gpgsig
	assert_contains "$(git cat-file commit HEAD~)" gpgsig
}

# bats test_tags=slow
@test "linked, SHA-256, split, sparse, shallow and detached repositories take and undo commits" {
	check() {
		local before
		before=$(git rev-parse HEAD)
		sandboxed 'echo one >>notes.txt; git commit -qam One; echo two >>docs/guide.md'
		cowfs apply --commits -m Two
		assert_lines "$(git log -2 --format=%s)" Two One
		assert_git_status
		assert_equal "$(sandboxed 'git rev-parse HEAD')" "$(git rev-parse HEAD)"
		cowfs undo
		assert_equal "$(git rev-parse HEAD)" "$before"
		assert_git_status
	}
	git commit -q --allow-empty -m Second
	git clone -q --depth=1 "file://$PROJECT" ~/shallow
	git worktree add -q --detach ~/linked
	cd ~/linked && check
	cd ~/shallow && git sparse-checkout set --sparse-index docs && check
	make_project ~/sha --object-format=sha256
	git update-index --split-index && check
}

@test "the first commit of a repository can be made and undone" {
	git init -q ~/fresh
	cd ~/fresh
	sandboxed 'echo new >new'
	cowfs apply -m First
	assert_equal "$(git log --format=%s)" First
	cowfs undo
	run ! git rev-parse -q --verify HEAD
	assert_git_status
}

@test "each file is committed where it lives; outside the project only if it is tracked" {
	make_project ~/dotfiles
	cd ~/project
	git -c protocol.file.allow=always submodule -q add ~/dotfiles sub
	git commit -qm Submodule
	sandboxed 'echo x | tee -a notes.txt sub/notes.txt sub/new ~/dotfiles/notes.txt ~/dotfiles/new'
	cowfs apply --all -m Edit
	assert_lines "$(git show --format= --name-only)" notes.txt
	assert_lines "$(git -C sub show --format= --name-only)" new notes.txt
	assert_lines "$(git -C ~/dotfiles show --format= --name-only)" notes.txt
}

@test "apply warns when the work began on another branch" {
	sandboxed 'echo more >>notes.txt'
	git switch -qc other
	sandboxed true
	assert_contains "$(cowfs apply -m Edit 2>&1)" "began on branch 'main'"
	sandboxed 'echo more >>notes.txt'
	refute_contains "$(cowfs apply -m Again 2>&1)" began
}

@test "--branch adds to its own branch and to no other" {
	git branch theirs
	sandboxed 'sed -i "s/^line 2$/first/" src/main.c'
	assert_refused 'did not make it' --branch theirs
	assert_refused 'no valid branch name' --branch 'a..b'
	cowfs apply --branch idea -m One
	sandboxed 'sed -i s/first/second/ src/main.c'
	cowfs apply --branch idea -m Two
	assert_lines "$(git log --format=%s main..idea)" Two One
	assert_equal "$(edits idea:src/main.c)" second
	assert_git_status
	assert_changes 'M src/main.c'
	cowfs undo
	cowfs undo
	assert_equal "$(git branch --list idea)" ''
}

@test "hooks run only with --verify, and see what is committed" {
	make_script .git/hooks/pre-commit '! grep -q bad notes.txt'
	# shellcheck disable=SC2016 # the hook expands it
	make_script .git/hooks/commit-msg 'printf "\nChecked\n" >>"$1"'
	make_script .git/hooks/post-commit "cp notes.txt $BOX/seen"
	sandboxed 'echo bad >notes.txt'
	assert_refused pre-commit --verify
	assert_contains "$(cowfs apply -m Bad 2>&1)" --verify
	assert_missing "$BOX/seen"
	sandboxed 'echo good >notes.txt'
	cowfs apply --verify -m Good
	assert_equal "$(git log -1 --format=%b)" Checked
	assert_file "$BOX/seen" good
}

@test "-e takes the editor's message, and keeps what is staged meanwhile" {
	sandboxed 'echo more >>notes.txt'
	GIT_EDITOR='truncate -s0' assert_refused empty -e
	GIT_EDITOR='echo mine >mine; git add mine; sed -i 1s/^/Edited:/' cowfs apply -e -m Given
	assert_log Edited:Given
	assert_git_status 'A  mine'
}

@test "a commit made while the editor is open stops the apply" {
	sandboxed 'echo more >>notes.txt'
	GIT_EDITOR='git commit -q --allow-empty -m Mine; :' run -1 cowfs apply -e
	assert_contains "$output" 'another commit has just been made'
	assert_log Mine
	assert_git_status
	assert_missing .git/index.lock
	assert_changes 'M notes.txt'
}

@test "undo from another branch drops the commit, and makes its changes pending" {
	sandboxed 'echo more >>notes.txt; echo new >new; rm src/util.c; mv docs/guide.md guide'
	pending=$(cowfs diff)
	cowfs apply -m Edit
	git switch -qc other HEAD~
	cowfs undo
	assert_equal "$(git rev-parse main)" "$(git rev-parse other)"
	assert_equal "$(cowfs diff)" "$pending"
	cowfs apply -m Again
	assert_file notes.txt notes more
	assert_git_status
}

@test "the locks of a git that was killed with the apply are cleared, and no others" {
	sandboxed 'echo more >>notes.txt'
	touch .git/refs/heads/main.lock
	assert_refused main.lock
	rm .git/refs/heads/main.lock
	make_script "$BOX/bin/git" 'case $* in *update-ref*)' \
		'printf "%s\n" "$@" | tail -2 | head -1 >.git/refs/heads/main.lock; : >.git/HEAD.lock' \
		"kill -KILL \$PPID; exit;; esac" \
		"exec $(command -v git) \"\$@\""
	PATH=$BOX/bin:$PATH run -137 cowfs apply
	assert_contains "$(cowfs status 2>&1)" reversed
	assert_equal "$(find .git -name '*.lock')" ''
	assert_git_status
}

@test "undo reverts a commit that was pushed" {
	sandboxed 'echo more >>notes.txt'
	cowfs apply -m Edit
	git update-ref refs/remotes/origin/main HEAD
	sandboxed 'touch src/main.c; git status'
	cowfs undo
	assert_log 'Revert "Edit"' Edit
	assert_git_status
	assert_equal "$(flags_of notes.txt)" -
}

@test "undo stages again the lines that only the index had, whichever side won" {
	sed -i 's/^line 20$/staged/' src/main.c
	git add src/main.c
	git show HEAD:src/main.c >src/main.c
	sandboxed 'sed -i "s/^line 20$/agent/" src/main.c'
	local before side
	before=$(git ls-files --stage)
	for side in agent mine markers; do
		cowfs apply --conflict=$side
		git gc --quiet --prune=now
		cowfs undo
		assert_equal "$(git ls-files --stage)" "$before"
		assert_equal "$(edits :src/main.c)" staged
	done
}

@test "undo takes staged work back to a file's old name, and merges what was staged since" {
	sed -i 's/^line 20$/staged/' src/main.c
	git add src/main.c
	sandboxed 'mv src/main.c src/app.c'
	cowfs apply
	cowfs undo
	assert_git_status 'M  src/main.c'
	cowfs discard
	sandboxed 'sed -i "s/^line 2$/agent/" src/main.c'
	cowfs apply
	sed -i 's/^line 38$/later/' src/main.c
	git add src/main.c
	cowfs undo
	assert_equal "$(edits :src/main.c)" 'staged later'
}

@test "an undo that cannot stage your lines again says where they are" {
	sed -i 's/^line 20$/staged/' src/main.c
	git add src/main.c
	git show HEAD:src/main.c >src/main.c
	sandboxed 'sed -i "s/^line 20$/agent/" src/main.c'
	cowfs apply --conflict=agent
	git switch --quiet --create other HEAD~
	git gc --quiet --prune=now
	run -0 cowfs undo
	[[ $output =~ git\ show\ ([0-9a-f]+) ]]
	assert_equal "$(edits "${BASH_REMATCH[1]}")" staged
}
