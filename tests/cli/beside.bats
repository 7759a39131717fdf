#!/usr/bin/env bats
# The user's git at work beside the sandbox's.

load helpers
load git

commit_mine() {
	echo "$1" >"$1.txt"
	git add "$1.txt"
	git commit -qm "$1"
}

# sees SUBJECT: the sandboxed shell has that commit as its HEAD, with an index to match.
sees() {
	assert_shell 'git log -1 --format=%s; git status --porcelain' "$1"
}

prune() {
	git reflog expire --expire=now --all
	git gc -q --prune=now
}

# Leaves the sandbox a branch that needs a blob and a commit which the user has pruned.
prune_what_the_sandbox_needs() {
	git checkout -qb topic
	commit_mine topic
	git checkout -q -
	git gc -q
	echo v1 >staged
	git add staged
	sandboxed 'git checkout -q topic; git commit -qm Inside'
	git branch -qD topic
	git rm -qf staged
	prune
}

assert_whole() {
	assert_lines "$(sandboxed 'git fsck --no-dangling; git show HEAD:staged HEAD~:topic.txt' "$@")" v1 topic
}

# bats test_tags=slow
@test "a sandbox that has only looked follows the user's commits" {
	shell_start
	for subject in one two; do
		shell 'git status'
		commit_mine "$subject"
		eventually sees "$subject"
	done
	shell_stop
}

@test "a held mount follows the user's commits" {
	view=$(cowfs mount)$PROJECT
	git -C "$view" status
	commit_mine one
	eventually git -C "$view" rev-parse --verify HEAD:one.txt
	assert_lines "$(git -C "$view" status --porcelain)"
	cowfs unmount
}

# bats test_tags=slow
@test "following waits for a git that is running, and for staged work to go" {
	shell_start
	shell 'git status; mkfifo /tmp/in; exec 9<>/tmp/in; git cat-file --batch </tmp/in 9>&- >/dev/null &'
	commit_mine one
	sleep 0.5
	assert_shell 'git log -1 --format=%s' 'Start the project'
	shell 'echo new >new; git add new; exec 9>&-; wait'
	sleep 0.5
	assert_shell 'git log -1 --format=%s; git diff --cached --name-only' 'Start the project' new
	shell 'git rm -qf new'
	eventually sees one
	shell_stop
}

@test "a switch of branch is not taken away when another repository follows" {
	make_project "$HOME/other"
	cd "$OLDPWD"
	shell_start
	shell 'git checkout -qb feature; git -C ~/other status'
	commit_mine one
	(cd ~/other && commit_mine two)
	eventually shell 'git -C ~/other rev-parse --verify HEAD:two.txt'
	assert_shell 'git branch --show-current' feature
	shell_stop
}

@test "a tag that outlasts the pin keeps its objects, and no more than those" {
	head -c 2M /dev/urandom >big
	git add big
	git commit -qm Big
	git checkout -qb topic
	commit_mine topic
	git checkout -q -
	git gc -q
	sandboxed 'git tag mark topic'
	sandboxed true
	git branch -qD topic
	prune
	assert_lines "$(sandboxed 'git show mark:topic.txt; git status --porcelain')" topic
	assert_lines "$(sandboxed 'git fsck --no-dangling; git show mark:topic.txt
		find .git/objects -size +1500k | wc -l')" topic 1
}

@test "the user's gc takes nothing that the sandbox, a fork or a checkpoint needs" {
	prune_what_the_sandbox_needs
	assert_whole
	assert_contains "$(cowfs status)" Inside
	cowfs checkpoint before
	cowfs fork copy
	cowfs discard
	assert_whole -w copy
	cowfs rollback before
	assert_whole
}

@test "the user's gc takes nothing from a sandbox that has only changed its index" {
	commit_mine one
	sandboxed 'touch notes.txt; git status'
	assert_equal "$(find .git/objects -type f -links +1)" '' # a refresh keeps nothing
	sandboxed 'git mv notes.txt moved.txt'
	git reset -q --hard HEAD~
	prune
	assert_lines "$(sandboxed 'git fsck --no-dangling; git show HEAD:one.txt')" one
}

@test "objects are kept also when the state is on another file system" {
	other=$(mktemp -d /dev/shm/cowfs.XXXXXX) || skip 'no /dev/shm'
	XDG_STATE_HOME=$other prune_what_the_sandbox_needs
	XDG_STATE_HOME=$other run assert_whole
	rm -rf "$other"
	assert_equal "$status $output" '0 '
}

@test "status says when there are too many loose objects to keep" {
	sandboxed 'git commit -q --allow-empty -m One'
	refute_contains "$(cowfs status)" 'too many to keep'
	mkdir -p .git/objects/ab
	for name in $(seq -f %038g 40); do echo object >".git/objects/ab/$name"; done
	sandboxed 'git commit -q --allow-empty -m Two'
	assert_contains "$(cowfs status)" 'too many to keep'
}

@test "status says when a pack is too large to keep on another file system" {
	other=$(mktemp -d /dev/shm/cowfs.XXXXXX) || skip 'no /dev/shm'
	truncate -s 65M .git/objects/pack/pack-large.pack
	XDG_STATE_HOME=$other sandboxed 'git commit -q --allow-empty -m One'
	XDG_STATE_HOME=$other run cowfs status
	rm -rf "$other"
	assert_contains "$output" 'too many to keep'
}

@test "a kept pack takes none of the layer's size, and a write to it stays inside" {
	head -c 3M /dev/urandom >big
	git add big
	git commit -qm Big
	git gc -q
	before=$(cksum .git/objects/pack/*.pack)
	sandboxed 'git commit -q --allow-empty -m One' --max-size 2M
	sandboxed 'git commit -q --allow-empty -m Two' --max-size 2M
	sandboxed 'git commit -q --allow-empty -m Three; chmod u+w .git/objects/pack/*.pack
		echo damage | tee -a .git/objects/pack/*.pack'
	assert_equal "$(cksum .git/objects/pack/*.pack)" "$before"
}

@test "an open pack, or a file that was read, outlasts its removal and many other reads" {
	git gc -q
	mkdir many
	for i in {1..600}; do echo "$i" >"many/$i"; done
	echo old >plain
	sum=$(cat .git/objects/pack/*.pack | cksum)
	shell_start
	shell 'exec 7<.git/objects/pack/*.pack 8<plain; cat plain'
	rm -f .git/objects/pack/* plain
	eventually shell '! [ -e plain ]'
	assert_shell 'cat many/* >/dev/null; cksum <&7; cat <&8' "$sum" old
	shell_stop
}

@test "an apply that is refused or fails leaves nothing in the user's repository" {
	sandboxed 'echo more >>src/main.c; git commit -qa --amend -m Amended; echo new >new'
	git config commit.gpgsign true
	git config gpg.program false
	before=$(find .git | sort)
	assert_refused 'cannot keep the commits' --commits
	GIT_EDITOR=false assert_refused editor -e
	assert_refused gpg -m Signed
	assert_equal "$(find .git | sort)" "$before"
}

@test "a sandbox that only reads history is not killed by the user's gc" {
	shell_start
	shell '(while [ ! -e done ]; do git log -p >/dev/null || echo "failed: $?"; done) &>/tmp/said &'
	for ((i = 0; i < (SOAK ? 100 : 5); i++)); do
		commit_mine "file$i"
		git gc -q --prune=now
	done
	touch 'done'
	assert_shell 'wait; cat /tmp/said'
	shell_stop
}

# bats test_tags=slow
@test "a pin in the middle of the user's commits never has a HEAD newer than its index" {
	seq 300 | sed 's|.*|create refs/heads/b& HEAD|' | git update-ref --stdin
	view=$(cowfs mount)$PROJECT
	(
		for ((i = 0; ; i++)); do
			[ ! -e "$BOX/done" ] || exit 0
			commit_mine "file$i"
		done
	) 3>&- &
	committer=$!
	for ((i = 0; i < (SOAK ? 100 : 8); i++)); do
		touch "$view/.git/PIN.lock"
		git -C "$view" diff --cached --name-only --diff-filter=D >>"$BOX/deleted"
		rm "$view/.git/PIN.lock"
		cowfs mount >/dev/null
	done
	touch "$BOX/done"
	wait "$committer"
	assert_lines "$(cat "$BOX/deleted")"
	cowfs unmount
}

# bats test_tags=slow
@test "every commit of a loop succeeds beside the user's gc" {
	count=$((SOAK ? 200 : 20))
	(
		for ((i = 0; ; i++)); do
			[ ! -e "$BOX/done" ] || exit 0
			git commit -q --allow-empty -m "Mine $i"
			git gc -q --prune=now
		done
	) 3>&- &
	collector=$!
	# Staging makes the branch the sandbox's own. Until then, two commits race as they do outside.
	run sandboxed "echo 0 >>src/main.c; git add src/main.c; for i in \$(seq $count); do
		echo \$i >>src/main.c; git commit -qam Inside; git log -p >/dev/null; done"
	touch "$BOX/done"
	wait "$collector"
	assert_equal "$status $output" '0 '
	assert_equal "$(sandboxed 'git fsck --no-dangling; git log --format=%s' | grep -c Inside)" "$count"
	git fsck --no-dangling
}
