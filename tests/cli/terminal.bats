#!/usr/bin/env bats
# A run at a terminal, driven through tmux.

load helpers
load screen

setup() {
	require_sandbox
	require_program tmux
	setup_box
	cat >ask <<-'SCRIPT'
		#!/bin/bash
		trap 'echo "width $(stty size | cut -d" " -f2)"' WINCH
		echo asking
		until read -r -t 0; do sleep 0.05; done
		read -r word
		echo "got $word"
	SCRIPT
	chmod +x ask
	terminal new-session -d -x 100 -y 50 'PS1="outer> " exec bash --norc --noprofile -b'
	await 'outer>'
}

@test "Ctrl-C ends the command, and the loop around it" {
	enter 'for i in 1 2; do cowfs run -q sh -c "echo round $i; exec sleep 60"; done'
	await 'round 1'
	terminal send-keys C-c
	enter 'echo "code $?"'
	await '.*code 130'
	run ! screen_has 'round 2'
}

@test "Ctrl-C reaches a script that started the run" {
	enter "sh -c 'cowfs run -q sh -c \"echo up; exec sleep 60\"; echo went on'"
	await up
	terminal send-keys C-c
	enter 'echo "code $?"'
	await '.*code 130'
	run ! screen_has 'went on'
}

@test "the command hears of a resize" {
	enter 'cowfs run -q ./ask'
	await asking
	terminal resize-window -x 77
	await 'width 77'
}

@test "Ctrl-Z stops the job and fg brings it back" {
	for job in 'cowfs run -q ./ask' 'cowfs run -q ./ask | cat'; do
		enter "$job"
		await asking
		terminal send-keys C-z
		await '.*Stopped'
		enter fg
		enter word
		await '.*got word'
		enter "printf '\033[H\033[2J%s\n' done"
		await 'done'
	done
}

@test "a job in the background waits for the terminal until fg" {
	enter "cowfs run -q sh -c 'read word; echo got \$word' &"
	await '.*Stopped'
	enter fg
	enter word
	await 'got word'
}

@test "a stopped run can be killed" {
	enter 'cowfs run -q ./ask'
	await asking
	terminal send-keys C-z
	await '.*Stopped'
	enter 'kill %1'
	await '.*Exit 143'
}

@test "a shell inside has job control of its own" {
	enter "cowfs run -q --env 'PS1=inner> ' sh"
	await 'inner>'
	enter ./ask
	await asking
	terminal send-keys C-z
	await '.*Stopped'
	enter 'echo "still in $COWFS_SANDBOX"; fg'
	await 'still in .'
	enter word
	await 'got word'
	enter 'exit 7'
	enter 'echo "code $?"'
	await '.*code 7'
}

@test "a script has the terminal again after a shell inside took it" {
	enter "sh -c 'cowfs run -q bash --norc -ic \"/bin/true; :\" && exec ./ask'"
	await asking
	enter word
	await 'got word'
}

@test "the terminal's modes come back after a command was killed" {
	echo 'stty raw -echo && kill -KILL $$' >crash
	enter 'before=$(stty -g); cowfs run -q sh crash; [[ $? == 137 && $(stty -g) == "$before" ]] && echo same'
	await same
}

@test "closing the terminal ends the run and keeps its work" {
	enter "cowfs run -q sh -c 'touch new; echo up; sleep 60'"
	await up
	terminal kill-server
	unmounted() { [[ -z $(box_mounts) ]]; }
	eventually unmounted
	assert_changes "A new"
}
