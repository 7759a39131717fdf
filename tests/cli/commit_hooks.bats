#!/usr/bin/env bats
# The programs that git's config asks for: hooks, signing and lazy fetching.

load helpers
load git

# configure_hook NAME COMMAND EVENT...
configure_hook() {
	local event
	git config "hook.$1.command" "$2"
	for event in "${@:3}"; do git config --add "hook.$1.event" "$event"; done
}

# Before 2.54, git ignores hooks in config, and so must cowfs.
git_runs_configured_hooks() {
	git -c hook.probe.event=pre-push -c hook.probe.command=true hook list pre-push &>/dev/null
}

commit_all() {
	git add -A
	git commit -qm "$1"
}

@test "apply and undo run no hook from config" {
	make_script tools/check true
	commit_all Tools
	configure_hook 'a=b.c' tools/check reference-transaction post-index-change pre-commit post-commit
	sandboxed "echo 'touch $BOX/ran' >>tools/check"
	run -0 cowfs apply --flagged -m Edit
	if git_runs_configured_hooks; then
		assert_contains "$output" --verify
	else
		refute_contains "$output" --verify
	fi
	cowfs undo
	assert_missing "$BOX/ran"
}

@test "--verify runs the hooks that git commit runs, from the real scripts" {
	make_script tools/check "echo \"real \$1 \$(tail -n 1 notes.txt)\" >>$BOX/ran"
	commit_all Tools
	make_script .git/hooks/pre-commit "echo directory >>$BOX/ran"
	configure_hook first 'true && sh tools/check first' pre-commit
	configure_hook off 'tools/check off' pre-commit
	git config hook.off.enabled false
	configure_hook message 'echo Checked >>' commit-msg
	sandboxed "echo new >>notes.txt; echo 'echo edited >>$BOX/ran' >>tools/check"
	cowfs apply --verify --flagged -m Edit
	if git_runs_configured_hooks; then
		assert_file "$BOX/ran" 'real first new' directory
		assert_contains "$(git log -1 --format=%B)" Checked
		configure_hook strict false pre-commit
		sandboxed 'echo more >>notes.txt'
		assert_refused pre-commit --verify
	else
		assert_file "$BOX/ran" directory
	fi
}

@test "--verify does not run a post-commit hook that the apply changed" {
	make_script tools/post-commit true
	commit_all Tools
	git config core.hooksPath tools
	sandboxed "echo 'touch $BOX/ran' >>tools/post-commit"
	run -0 cowfs apply --verify --flagged -m Edit
	assert_contains "$output" 'this apply changed it'
	assert_missing "$BOX/ran"
}

@test "--verify finds untracked tools at any depth, and no deleted directory" {
	mkdir -p apps/web gone
	touch apps/web/page gone/file
	printf '%s\n' node_modules .venv >>.gitignore
	commit_all Web
	make_script apps/web/node_modules/lint true
	make_script api/.venv/lint true
	make_script .git/hooks/pre-commit 'apps/web/node_modules/lint && api/.venv/lint && test ! -e gone'
	sandboxed 'rm -r gone; echo new >api/main.py'
	cowfs apply --verify -m Edit
	assert_log Edit Web
	test -x apps/web/node_modules/lint
}

@test "git inside commits and tags in a nested repository that asks for signing" {
	git init -q nested
	git config --file ~/signing commit.gpgSign true
	git config --file ~/signing tag.forceSignAnnotated true
	git -C nested config 'includeIf.gitdir:nested/.path' ~/signing
	run -0 sandboxed 'cd nested && git commit -q --allow-empty -m One && git tag -m One v1 && git describe'
	assert_equal "$output" v1
}

@test "cowfs fetches nothing into a partial clone" {
	git config uploadpack.allowFilter true
	echo more >>notes.txt
	commit_all More
	git clone -q --filter=blob:none "file://$PWD" ~/partial
	make_script "$BOX/upload" "touch $BOX/ran" 'exec git upload-pack "$@"'
	cd ~/partial
	git config remote.origin.uploadpack "$BOX/upload"
	sandboxed 'echo new >new; git add new; git commit -qm New; echo last >>notes.txt'
	cowfs status
	cowfs apply --commits -m Last
	assert_log Last New More
	assert_missing "$BOX/ran"
}

# bats test_tags=slow
@test "a sparse partial clone takes commits, with and without --verify" {
	git config uploadpack.allowFilter true
	git clone -q --sparse --filter=blob:none "file://$PWD" ~/partial
	cd ~/partial
	make_script .git/hooks/pre-commit 'test -e src/main.c'
	sandboxed 'echo one >>notes.txt; git commit -nqam One; echo two >>notes.txt'
	cowfs apply --commits -m Two
	cowfs undo
	cowfs apply -m Both
	sandboxed 'echo three >>notes.txt'
	cowfs apply --verify -m Three
	assert_log Three Both
}

set_up_filter() {
	make_script clean cat
	git config filter.x.clean ./clean
	echo '*.txt filter=x' >.gitattributes
	commit_all Filter
}

@test "the scripts that a nested repository's config names are held back" {
	(make_project lib && set_up_filter && git config core.hooksPath checks)
	sandboxed 'cd lib; mkdir checks; echo true | tee -a clean checks/pre-push notes.txt'
	cowfs apply -m Edit
	assert_file lib/notes.txt $'notes\ntrue'
	refute_contains "$(cat lib/clean)" true
	assert_missing lib/checks/pre-push
}

@test "status, apply and undo run no filter script of the sandbox's" {
	set_up_filter
	# Whenever git writes the index, it reads the files that are no older than that.
	touch -d tomorrow notes.txt
	git add notes.txt
	sandboxed "echo 'touch $BOX/ran' >>clean; echo '* filter=x' >src/.gitattributes
		cp clean src; echo more >>src/main.c; git -c filter.x.clean=cat commit -qam Edit"
	cowfs status
	cowfs apply --flagged -m Edit
	assert_missing "$BOX/ran"
	cowfs undo
	assert_missing "$BOX/ran"
}
