#!/usr/bin/env bats
# What the sandbox made under .git outlasts the pin, or is named and checkpointed.
# shellcheck disable=SC2016 # the sandbox expands them

load helpers
load git

commit_mine() {
	echo mine >>docs/guide.md
	git commit -qam "${1:-Mine}"
}

# bats test_tags=slow
@test "refs of any kind, lost commits and stored files outlast the pin, and your commits show" {
	git notes --ref=old add -m Yours
	git pack-refs --all
	lost=$(sandboxed 'echo x >>notes.txt; git commit -qam Lost; git rev-parse HEAD; git reset -q --hard HEAD~
		git notes add -m Note; git notes --ref=old append -m More; git tag -am One v1
		git update-ref refs/remotes/up/main HEAD; git remote add up .; git remote set-head up main
		mkdir .git/depot; echo data >.git/depot/key')
	for round in One Two; do
		commit_mine $round
		assert_lines "$(sandboxed 'git log -1 --format=%s; git gc -q --prune=now' 2>&1)" $round
	done
	assert_lines "$(sandboxed 'git notes show v1^{}; git notes --ref=old show up | xargs
		cat .git/depot/key; git fsck --no-dangling; git status --porcelain' 2>&1)" Note 'Yours More' data
	assert_contains "$(sandboxed 'git reflog --format=%H')" "$lost"
	assert_contains "$(sandboxed 'git reflog')" 'commit: Two'
}

@test "your new objects and refs show beside those that outlasted the pin, also during a run" {
	sandboxed 'for i in $(seq 40); do echo $i | git hash-object -w --stdin; done; git notes add -m Note'
	shell_start
	shell 'git cat-file --batch-all-objects --batch-check >/dev/null; git for-each-ref >/dev/null'
	for i in $(seq 40); do echo "mine $i" >"file$i"; done
	git add --all
	git commit -qm Mine
	git notes --ref=yours add -m Yours
	eventually shell 'git archive HEAD >/dev/null && git notes --ref=yours show && git show HEAD:file9'
	shell_stop
}

@test "a ref that you have moved too is named, and the command brings it back" {
	sandboxed 'git notes add -m Agent'
	sandboxed true
	git notes add -m Yours
	said=$(sandboxed 'git notes show' 2>&1)
	assert_contains "$said" "dropped the sandbox's refs/notes/commits"
	assert_contains "$said" Yours
	sandboxed "$(grep -oP 'run there: \K.*' <<<"$said")"
	assert_equal "$(sandboxed 'git notes show' 2>&1)" Agent
	cowfs rollback "$(grep -oP 'rollback \K\d+' <<<"$said")"
}

@test "a mere git status is unpinned in silence, and is no step for undo or rollback" {
	sandboxed 'git tag v1'
	sandboxed 'echo x >new'
	sandboxed 'touch notes.txt; git status'
	assert_equal "$(sandboxed true 2>&1)" ''
	cowfs discard new
	sandboxed 'touch notes.txt; git status'
	cowfs undo
	assert_changes 'A new'
	assert_equal "$(sandboxed 'git tag' 2>&1)" v1
}

@test "undo gives commits back after a gc inside" {
	git gc -q
	sandboxed 'echo x >>notes.txt; git commit -qam One; git gc -q --prune=now'
	cowfs apply -m Edit
	sandboxed 'git fsck; git notes add -m Later'
	cowfs undo
	assert_lines "$(sandboxed 'git log -1 --format=%s; git status --porcelain; git notes list | wc -l')" One 1
}

@test "a repository that arrives leaves its reflog and stored files in the sandbox" {
	sandboxed 'git clone -q . lib; cd lib; git commit -q --allow-empty -m Lost; git reset -q HEAD~
		git update-ref refs/odd/one HEAD; mkdir .git/depot; echo data >.git/depot/key; git config odd.key 1'
	run -0 cowfs apply
	assert_contains "$output" "settings in '$PROJECT/lib': odd.key"
	git -C lib commit -q --allow-empty -m Mine
	assert_lines "$(sandboxed 'cd lib; git log -1 --format=%s; git reflog --format=%s | grep Lost
		git for-each-ref --format="%(refname)" refs/odd; cat .git/depot/key' 2>&1)" Mine Lost refs/odd/one data
}

@test "discard names the git work that goes, and undo brings it back" {
	sandboxed 'echo x >>notes.txt; git commit -qam One; git notes add -m Note; echo y >new
		git commit -q --allow-empty -m Lost; git reset -q HEAD~; mkdir .git/depot; echo data >.git/depot/key'
	assert_contains "$(cowfs status)" 'refs/notes/commits, 1 commit that only the reflog has, .git/depot'
	refute_contains "$(cowfs discard new)" 'git work'
	for what in .git ''; do
		assert_contains "$(cowfs discard $what)" \
			'1 commit, refs/heads/main, refs/notes/commits, 1 commit that only the reflog has, .git/depot.'
		assert_lines "$(sandboxed 'git notes list; ls .git/depot 2>/dev/null || :')"
		cowfs undo
		assert_lines "$(sandboxed 'git notes show; cat .git/depot/key')" Note data
	done
}

@test "a link to what only the sandbox's .git has is refused" {
	sandboxed 'mkdir .git/depot; echo data >.git/depot/key; ln -s .git/depot/key link; echo x >>notes.txt'
	assert_refused 'only the sandbox has'
	assert_refused 'only the sandbox has' --no-commit
	cowfs apply notes.txt
	assert_equal "$(sandboxed 'cat link')" data
}

# bats test_tags=slow
@test "git-annex's content comes with its link, and its branch holds up nothing" {
	require_program git-annex
	git annex init -q
	head -c 17M /dev/zero | tr '\0' x >large
	sum=$(sha256sum <large)
	sandboxed 'echo data >small; git annex add -q small large; git commit -qm Annexed'
	cowfs apply --commits
	[ -L small ]
	assert_lines "$(cat small; sha256sum <large)" data "$sum"
	commit_mine
	assert_lines "$(sandboxed 'git log -1 --format=%s; sha256sum <large; git annex find --copies=1' 2>&1)" \
		Mine "$sum" large small
	git annex fsck -q
}

# bats test_tags=slow
@test "git-annex's content arrives with a new repository, unless it was tampered with" {
	require_program git-annex
	sandboxed 'git init -q lib; cd lib; git annex init -q; echo data >file; git annex add -q file
		git commit -qm One; chmod u+w file; echo date >file'
	assert_refused 'does not match its key'
	sandboxed 'echo data >lib/file'
	cowfs apply
	assert_file lib/file data
	assert_equal "$(sandboxed 'cat lib/file')" data
}

@test "a switch or a deletion that goes with the pin is named" {
	git branch one
	git branch two
	sandboxed 'git switch -q one; git branch -qD two'
	commit_mine
	run -0 sandboxed 'git log -1 --format=%s'
	assert_contains "$output" 'has left refs/heads/one'
	assert_contains "$output" 'your refs/heads/two'
	assert_contains "$output" Mine
	cowfs rollback "$(grep -oP 'rollback \K\d+' <<<"$output")"
	assert_contains "$(sandboxed true 2>&1)" 'has left refs/heads/one'
}
