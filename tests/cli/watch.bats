#!/usr/bin/env bats
# Every server here is the test's own, and every name means loopback.

load helpers
load watch

setup() {
	require_sandbox
	require_isolation
	setup_box
}

serve() {
	mkdir "$BOX/www"
	echo served >"$BOX/www/file"
	python3 "$BATS_TEST_DIRNAME/server.py" 8000 "$BOX/www" 2>>"$BOX/requests" 3>&- &
	eventually curl -so /dev/null localhost:8000/file
}

# get HOST: a command that prints the status of a request. It gives up before a question would.
get() {
	printf '%s' "curl -s -m 20 -o /dev/null -w '%{http_code}\n' http://$1:8000/file"
}

assert_blocked() {
	assert_equal "$(cowfs log --all | grep -c ' blocked ')" "$1"
}

# bats test_tags=slow
@test "y lets the waiting request go on for this run, n refuses it, and neither is asked again" {
	serve
	shell_start
	watch_start
	answer 1 y
	assert_shell "$(get a.cowfs.test); $(get a.cowfs.test)" 200 200
	answer 2 n
	assert_shell "$(get b.cowfs.test); $(get b.cowfs.test)" 403 403
	assert_questions 2
	watch_has "Let run $SHELL_PID (bash) reach a.cowfs.test:8000, a local or private address?"
	watch_shows 'b.cowfs.test:8000; to allow: cowfs allow b.cowfs.test:8000'

	kill "$WATCH_PID"
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 403
}

@test "a watch may start before the workspace exists, and 'a' outlasts it" {
	serve
	watch_start
	answer 1 a
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 200
	kill "$WATCH_PID"
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 200
	assert_contains "$(cowfs allow a.cowfs.test:8000)" 'already allowed'
}

# bats test_tags=slow
@test "a yes holds for one port, and an 'a' can be taken back from a run" {
	serve
	shell_start
	watch_start
	answer 1 y
	assert_shell "$(get a.cowfs.test | sed s/:8000//)" 502
	watch_has 'reach a.cowfs.test:80,'
	answer 2 a
	assert_shell "$(get a.cowfs.test)" 200
	cowfs allow --remove a.cowfs.test:8000
	answer 3 n
	assert_shell "$(get a.cowfs.test)" 403
}

# The name is unknown until the question is open, as one in DNS would be.
# bats test_tags=slow
@test "a yes to a name is no yes to its private address" {
	serve
	watch_start
	local reply count=0
	for reply in y a; do
		{
			eventually assert_questions $((count + 1))
			echo "127.0.0.1 $reply.$$.cowfs.test" >>/etc/hosts
			watch_type "$reply"
		} 3>&- &
		answer $((count += 2)) n
		assert_equal "$(sandboxed "$(get "$reply.$$.cowfs.test")")" 403
		watch_has "reach $reply.$$.cowfs.test:8000?"
		watch_has "reach $reply.$$.cowfs.test:8000, a local or private address?"
	done
	assert_contains "$(cowfs policy)" "a.$$.cowfs.test:8000 (public)"
	cowfs allow --remove "a.$$.cowfs.test:8000"
	refute_contains "$(cowfs policy)" "a.$$.cowfs.test"
}

@test "a suspended watch, or one in the background, leaves the questions to another" {
	serve
	script -qec "bash -mc 'cowfs watch >$BOX/behind & wait'" /dev/null < <(sleep 600 3>&-) >/dev/null 3>&- &
	eventually grep -q 'In the background' "$BOX/behind"
	watch_start
	watch_has 'Questions are asked here'
	local first=$WATCH_PID
	mv "$BOX/watched" "$BOX/first"
	watch_start
	kill -STOP "$first"
	watch_shows 'Questions are asked here'
	kill -CONT "$first"
	eventually grep -q 'go to another' "$BOX/first"
	answer 1 y
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 200
	cowfs discard --purge
}

@test "a wildcard's private address is asked about as such, and deny-net never" {
	serve
	watch_start
	answer 1 y
	assert_lines "$(sandboxed "$(get b.cowfs.test); $(get a.cowfs.test)" \
		--allow-net '*.cowfs.test' --deny-net b.cowfs.test)" 403 200
	assert_questions 1
	watch_has 'reach a.cowfs.test:8000, a local or private address?'
}

@test "what was typed before a question does not answer it" {
	serve
	watch_start
	watch_type y
	printf y >&"$WATCH_IN"
	watch_shows 'No question is open'
	answer 1 ''
	answer 2 n
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 403
	assert_questions 2
}

# bats test_tags=slow
@test "an answer that comes too late, or twice, does not land on the next question" {
	serve
	watch_start
	cowfs run --quiet -- sh -c "$(get other.test)" 3>&- &
	local first=$!
	watch_shows 'reach other.test'
	sandboxed "$(get a.cowfs.test) & $(get b.cowfs.test); wait" >"$BOX/codes" &
	local second=$!
	kill "$first"
	watch_shows 'Too late'
	watch_type y
	answer 2 $'n\ny'
	eventually assert_questions 2
	answer 3 n
	wait "$second"
	assert_file "$BOX/codes" 403 403
}

@test "requests for one host share a question, and a flood is refused and folded" {
	serve
	watch_start
	shell_start
	answer 1 y
	assert_equal "$(shell "(for i in {1..10}; do $(get a.cowfs.test) & done; wait) | uniq")" 200
	assert_questions 1

	shell "curl -sZ --parallel-immediate 'http://a.cowfs.test:[9001-9040]/' >/dev/null 2>&1 &"
	eventually assert_blocked 36
	eventually assert_questions 2
	watch_type n
	watch_shows 'to allow: cowfs allow a.cowfs.test:90'
	(($(grep -c '  blocked  ' "$BOX/watched") <= 16))
}

@test "nothing waits for a watch that is suspended, has no input, or ends" {
	serve
	cowfs watch </dev/null >"$BOX/following" 3>&- &
	eventually grep -q 'input has ended' "$BOX/following"
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 403

	watch_start
	kill -STOP "$WATCH_PID"
	eventually grep -q 'State:.T' "/proc/$WATCH_PID/status"
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 403
	kill -CONT "$WATCH_PID"
	{ watch_shows 'Let run' && kill "$WATCH_PID"; } 3>&- &
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 403
}

@test "a second watch takes over the questions, and ends with the workspace" {
	serve
	watch_start
	local first=$WATCH_PID
	rm "$BOX/watched"
	watch_start
	watch_has "go to another 'cowfs watch'"
	kill "$first"
	watch_shows 'Questions are asked here'
	answer 1 y
	assert_equal "$(sandboxed "$(get a.cowfs.test)")" 200
	cowfs discard --purge
	wait "$WATCH_PID"
	watch_has 'was removed'
}

@test "the feed has prompts, refusals and surprising changes, once each and escaped" {
	echo KEY=1 >.env
	echo mine >$'draft\e[2J'
	sandboxed 'echo earlier >~/earlier'
	watch_start
	shell_start
	shell "echo '{\"prompt\": \"Tidy \\u001b[1m up\"}' | cowfs checkpoint --hook; ! cat .env"
	watch_shows 'prompt      Tidy '
	watch_shows 'blocked     .env; to allow: --mask ./.env, or with its secrets --show'
	shell 'echo more >>src/main.c; rm draft*'
	watch_shows 'git has no copy: "draft\033[2J"'
	shell 'echo x >>~/.bashrc; cowfs checkpoint done'
	watch_shows 'from the sandbox: done'
	watch_has 'run or obey it: "~/.bashrc"'

	cowfs discard ~/.bashrc
	shell 'echo x >~/last'
	watch_shows 'outside the project: "~/last"'
	assert_equal "$(grep -c '  changes  ' "$BOX/watched")" 3
	refute_contains "$(<"$BOX/watched")" $'\e'
	refute_contains "$(<"$BOX/watched")" earlier
}

@test "the sandbox can neither watch nor see the watch's socket" {
	watch_start
	local socket
	socket=$(find ~/.local/state/cowfs -type s)
	[[ -S $socket ]]
	sandboxed "test ! -e '$socket'" --show "$socket"
	run -1 sandboxed 'cowfs watch'
	assert_contains "$output" "cannot use 'watch' inside the sandbox"
}
