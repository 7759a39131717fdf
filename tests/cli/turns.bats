#!/usr/bin/env bats
# Applies at once, and what they leave to the user's git.

load helpers
load git

# Starts an apply of workspace a that stays in its editor until $BOX/go exists.
hold_apply() {
	sandboxed 'echo one >one' -w a
	make_script "$BOX/bin/editor" "touch '$BOX/editing'" \
		"until [ -e '$BOX/go' ]; do sleep 0.02; done"
	GIT_EDITOR=$BOX/bin/editor cowfs apply -w a -e -m One >/dev/null 2>&1 3>&- &
	holder=$!
	eventually test -e "$BOX/editing"
}

# kill_in_git SCRIPT: an apply is killed when it moves the branch, after SCRIPT has run.
kill_in_git() {
	make_script "$BOX/bin/git" 'case $* in *update-ref*)' "$1; kill -KILL \$PPID; exit;; esac" \
		"exec $(command -v git) \"\$@\""
	PATH=$BOX/bin:$PATH run -137 cowfs apply
}

arrive() {
	sandboxed 'git init -q -b main vendor/sub; cd vendor/sub; echo 1 >f; git add f
		git commit -qm One; echo 2 >untracked; echo more >>../../notes.txt'
	cowfs apply
}

@test "an apply waits for that of another workspace, and says so" {
	sandboxed 'echo two >two' -w b
	hold_apply
	cowfs apply -w b -m Two 2>"$BOX/errors" 3>&- &
	waiter=$!
	eventually grep -q waiting "$BOX/errors"
	cowfs status -w b
	touch "$BOX/go"
	wait "$holder"
	wait "$waiter"
	assert_lines "$(git log -2 --format=%s)" Two One
	assert_git_status
}

@test "an apply that has waited first ends the one that was killed meanwhile" {
	sandboxed 'echo two >two' -w b
	make_script "$BOX/killing/git" 'case $* in *update-ref*) kill -KILL $PPID; exit;; esac' \
		"exec $(command -v git) \"\$@\""
	PATH=$BOX/killing:$PATH hold_apply
	cowfs apply -w b -m Two 2>"$BOX/errors" 3>&- &
	waiter=$!
	eventually grep -q waiting "$BOX/errors"
	touch "$BOX/go"
	wait "$waiter"
	assert_contains "$(<"$BOX/errors")" reversed
	assert_equal "$(git log -1 --format=%s)" Two
	assert_git_status
}

@test "a hook that calls cowfs is refused before the commit, and served after it" {
	sandboxed 'echo one >one' -w a
	sandboxed 'echo two >two' -w b
	make_script .git/hooks/pre-commit "cd '$PWD'; cowfs status -w a || exit" \
		'! cowfs apply -w b && ! cowfs discard -w a'
	make_script .git/hooks/post-commit 'cowfs apply -w b -m Two'
	run -0 timeout 60 cowfs apply -w a --verify -m One
	assert_contains "$output" 'started by an apply'
	assert_lines "$(git log -2 --format=%s)" Two One
	assert_git_status
}

@test "recovery leaves and names the locks that it cannot show to be its own" {
	sandboxed 'echo more >>notes.txt'
	kill_in_git :
	touch .git/HEAD.lock .git/packed-refs.lock .git/refs/heads/main.lock
	run -0 cowfs status
	for lock in HEAD packed-refs refs/heads/main; do
		assert_contains "$output" "$lock.lock' stays"
		rm ".git/$lock.lock"
	done
	assert_git_status
}

# bats test_tags=slow
@test "undo leaves an arrived repository, whatever the user has done in it" {
	for deed in 'git remote add origin /srv/x.git' 'touch .git/hooks/pre-push' 'git add untracked' \
		'git fetch -q ../.. HEAD' 'git update-index --assume-unchanged f' 'touch new' \
		'echo 3 >>f' 'git stash -qu; git stash pop -q' 'rm f' 'rm untracked' 'git init -q inner' \
		'git hash-object -w untracked' 'git branch tried; git branch -qD tried'; do
		arrive
		(cd vendor/sub && eval "$deed")
		before=$(snapshot vendor)
		run -0 cowfs undo
		assert_contains "$output" 'worked in it'
		assert_equal "$(snapshot vendor)" "$before"
		assert_changes 'M notes.txt'
		cowfs discard
		rm -rf vendor
	done
}

@test "undo takes back an arrived repository that was only looked at" {
	arrive
	git -C vendor/sub status
	git -C vendor/sub log
	cowfs undo
	assert_missing vendor
}

@test "undo takes back nested repositories, also after a later apply in one was undone" {
	sandboxed 'git init -q -b main outer; cd outer; echo 1 | tee f >gone; git add .
		git commit -qm One; rm gone; git init -q inner; echo 1 >inner/g'
	cowfs apply
	sandboxed 'echo 2 >>outer/f'
	cowfs apply
	cowfs undo
	cowfs run true
	cowfs status
	cowfs undo
	assert_missing outer
}

@test "two applies that meet in a file of home both arrive" {
	seq 20 >~/list
	sandboxed 'sed -i 1s/$/a/ ~/list' -w a
	sandboxed 'sed -i 20s/$/b/ ~/list' -w b
	cowfs apply -w a --all 3>&- &
	cowfs apply -w b --all
	wait $!
	assert_lines "$(grep '[ab]' ~/list)" 1a 20b
}

@test "apply -p holds up no one while it asks, and keeps what arrived meanwhile" {
	sandboxed 'sed -i "3s/$/ a/" src/main.c' -w a
	sandboxed 'sed -i "30s/$/ b/" src/main.c' -w b
	mkfifo "$BOX/answers"
	exec 7<>"$BOX/answers"
	cowfs apply -p -w a -m A <&7 >"$BOX/asked" 2>&1 3>&- &
	eventually grep -q 'line 3 a' "$BOX/asked"
	timeout 60 cowfs apply -w b -m B
	echo y >&7
	wait $!
	assert_lines "$(grep '[0-9] ' src/main.c)" 'line 3 a' 'line 30 b'
	assert_git_status
}
