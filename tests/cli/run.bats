#!/usr/bin/env bats
# The life of a run: exit codes, streams, signals, and what it says.

load helpers

none_runs() {
	[[ -z $(box_program "$1") ]]
}

nothing_is_mounted() {
	[[ -z $(box_mounts) ]]
}

# bats test_tags=root
@test "run exits as the command did" {
	run -0 cowfs run -q true
	run -42 cowfs run -q sh -c 'exit 42'
	run -125 cowfs run --no-such-option true
	run -137 cowfs run -q sh -c 'kill -KILL $$'
	assert_equal "$output" ""
}

@test "a command that is missing gives 127, and one that cannot be run 126" {
	mkdir -m 0 "$HOME/closed"
	PATH=$PATH:$HOME/closed run -127 cowfs run -q no-such-command
	assert_equal "$output" "cowfs: cannot run 'no-such-command': command not found"
	run -127 cowfs run -q 'ls -l'
	assert_contains "$output" 'cowfs run sh -c'
	run -126 cowfs run -q ./notes.txt
	assert_contains "$output" "Permission denied"
}

@test "a program outside every root comes with the option that brings it in" {
	mkdir "$BOX/tools"
	printf '#!/bin/sh\necho ran\n' >"$BOX/tools/tool"
	chmod +x "$BOX/tools/tool"
	PATH=$BOX/tools:$PATH run -127 cowfs run -q tool
	assert_contains "$output" "--ro $BOX/tools"
	PATH=$BOX/tools:$PATH run -0 cowfs run -q --ro "$BOX/tools" tool
	assert_equal "$output" ran
}

@test "arguments and streams pass through untouched" {
	printf 'in\0put' | cowfs run -q sh -c 'cat; printf "[%s]" "$@" >&2' - '' '-q' $'a\nb' \
		>"$BOX/out" 2>"$BOX/err"
	cmp "$BOX/out" <(printf 'in\0put')
	assert_file "$BOX/err" '[][-q][a' 'b]'
}

@test "without a command, the user's shell starts" {
	assert_equal "$(echo 'echo "$0"' | SHELL=/bin/bash cowfs run -q)" /bin/bash
	assert_equal "$(echo 'echo "$0"' | env -u SHELL cowfs run -q)" /bin/sh
}

@test "signals start out as they would without cowfs" {
	trap '' HUP
	script='grep SigBlk /proc/self/status; trap -p'
	assert_equal "$(sandboxed "$script")" "$(bash -c "$script")"
}

# bats test_tags=root
@test "SIGTERM and SIGHUP reach the command, and its last words are kept" {
	for signal in TERM HUP; do
		cowfs run -q bash -c "trap 'echo bye >$signal; exit 3' $signal; echo up; sleep 60 & wait" \
			>"$BOX/$signal" 3>&- &
		eventually test -s "$BOX/$signal"
		kill "-$signal" $!
		wait $! && code=0 || code=$?
		assert_equal "$code" 3
	done
	assert_changes "A HUP" "A TERM"
}

@test "what the command leaves running is asked to end, then ended" {
	sandboxed 'mkfifo /tmp/polite /tmp/stubborn
		(trap "echo saved >saved; exit" TERM; echo >/tmp/polite; while :; do sleep 60 & wait; done) &
		(trap "" TERM; echo >/tmp/stubborn; exec setsid sleep 60) &
		cat /tmp/polite /tmp/stubborn'
	none_runs sleep
	assert_changes "A saved"
	eventually nothing_is_mounted
}

@test "killing cowfs leaves nothing running or mounted" {
	shell_start
	shell 'echo kept >new; sleep 60 &'
	kill -KILL "$SHELL_PID"
	eventually none_runs sleep
	eventually nothing_is_mounted
	assert_changes "A new"
}

@test "the daemon's death ends the run with 125, and the next run works" {
	shell_start 2>"$BOX/err"
	shell 'echo kept >new; sync new; sleep 60 &'
	kill -KILL "$(box_program cowfsd)"
	wait "$SHELL_PID" && code=0 || code=$?
	assert_equal "$code" 125
	assert_contains "$(<"$BOX/err")" "has died"
	none_runs sleep
	assert_equal "$(sandboxed 'cat new')" kept
}

@test "a run does not start in a directory that the workspace has removed" {
	sandboxed 'rm -r docs'
	cd docs
	run -125 cowfs run touch here
	assert_contains "$output" "cannot start in '$PROJECT/docs'"
}

@test "a named workspace used from elsewhere starts in its project" {
	sandboxed true -w named
	cd /
	run --separate-stderr -0 cowfs run -q -w named pwd
	assert_equal "$output" "$PROJECT"
}

@test "the log has each run's command, exit code and number of changes" {
	sandboxed 'touch earlier'
	run -3 cowfs run sh -c 'touch one two x.o; exit 3'
	run -0 python3 -c 'import json, sys
run = [event for event in json.load(sys.stdin) if event["type"] == "run"][-1]
print(run["command"], run["exit"], run["changes"])' < <(cowfs log --json)
	assert_equal "$output" "sh -c 'touch one two x.o; exit 3' 3 2"
}

@test "the summary goes to standard error, unless it is switched off" {
	cowfs run touch new >"$BOX/out" 2>"$BOX/err"
	assert_equal "$(<"$BOX/out")" ""
	assert_contains "$(<"$BOX/err")" "cowfs "
	assert_equal "$(cowfs run -q touch other 2>&1)" ""
}

@test "the summary names what this run was refused, and how to allow it" {
	echo secret >.env
	run -1 cowfs run cat .env
	assert_contains "$output" "--show ./.env"
	assert_contains "$(cowfs log)" "to allow: --show ./.env"
	run -0 cowfs run true
	refute_contains "$output" .env
}

@test "only a failed command is told what it ran without" {
	export SERVICE_TOKEN=made-up
	run -1 cowfs run false
	assert_contains "$output" SERVICE_TOKEN
	refute_contains "$output" made-up
	run -0 cowfs run true
	refute_contains "$output" SERVICE_TOKEN
}

@test "a run that joins others says what it reveals to them" {
	echo secret >.env
	shell_start
	assert_equal "$(cowfs run -q true 2>&1)" ""
	run -0 cowfs run -q --show .env true
	assert_contains "$output" "now also see .env"
	shell_stop
}

@test "a run that joins others says what they reveal to it" {
	echo secret >.env
	shell_start --show .env
	run -0 cowfs run true
	assert_contains "$output" "this one also sees .env"
	shell_stop
}

@test "a link on PATH that lies outside the sandbox is named" {
	mkdir "$BOX/tools"
	ln -s /bin/true "$BOX/tools/tool"
	PATH=$BOX/tools:$PATH run -127 cowfs run -q tool
	assert_contains "$output" "--ro $BOX/tools"
}

@test "a hidden command is named with the option that reveals it" {
	mkdir ~/bin
	cp /bin/true ~/bin/tool
	PATH=~/bin:$PATH run -127 cowfs run -q --empty-home tool
	assert_contains "$output" "--show ~/bin/tool"
}
