#!/usr/bin/env bats
# SIGKILL at random moments under load. `make soak` has each test kill 200 times.
# bats file_tags=concurrent

load helpers

KILLS=$((${SOAK:-0} ? SOAK * 8 : 3))

# Runs in the sandbox. Prints the name of each file in synced/ once its name is on disk too.
burden() {
	local n
	while :; do cp -r src "copy$1" && mv "copy$1" docs && rm -r "docs/copy$1"; done &
	while :; do seq 99999 >big && echo more >>notes.txt && ln -f big docs/big; done &
	mkdir -p synced
	for ((n = 0; ; n++)); do
		seq $((n * 500)) >"synced/$1-$n.new" && sync "synced/$1-$n.new" &&
			mv "synced/$1-$n"{.new,} && sync synced && echo "$1-$n" || return
	done
}

# Runs in the sandbox, on what burden printed.
verify() {
	local name
	while read -r name; do cmp <(seq $((${name#*-} * 500))) "synced/$name"; done
	find . -name .git -prune -o -type f -exec cat {} + >/dev/null
}
export -f burden verify

# start_burden ROUND: $BURDEN is the cowfs process.
start_burden() {
	: >"$BOX/printed"
	cowfs run --quiet bash -c "burden $1 2>/dev/null" >"$BOX/printed" 2>"$BOX/said" 3>&- &
	BURDEN=$!
	eventually test -s "$BOX/printed"
}

# end_burden SIGNAL PROCESS: sets $CODE.
end_burden() {
	sleep "0.$(printf %03d $((RANDOM % 300)))"
	kill -s "$1" "$2"
	wait "$BURDEN" && CODE=0 || CODE=$?
}

assert_sound() {
	eventually nothing_is_left
	cowfs status >/dev/null
	sandboxed verify <"$BOX/printed"
	assert_equal "$(python3 -I -c 'import sqlite3, sys
print(*sqlite3.connect(sys.argv[1]).execute("PRAGMA integrity_check").fetchone())' \
		~/.local/state/cowfs/workspaces/*/layer.db)" ok
	assert_equal "$(snapshot ~)" "$REAL"
	eventually nothing_is_left
}

# each_round FUNCTION: now and then it starts afresh, so that the layer stays small.
each_round() {
	local round
	REAL=$(snapshot ~)
	for ((round = 1; round <= KILLS; round++)); do
		start_burden "$round"
		"$1"
		assert_sound
		((round % 10)) || cowfs discard --purge
	done
	cowfs discard --purge
}

kill_daemon() {
	end_burden KILL "$(box_program cowfsd)"
	assert_equal "$CODE" 125
	assert_contains "$(<"$BOX/said")" 'has died'
}

kill_run() {
	end_burden KILL "$BURDEN"
}

has_printed_more() {
	(($(wc -l <"$BOX/printed") > $1))
}

kill_verbs() {
	local verb
	for verb in checkpoint 'discard big' sync "fork fork$RANDOM" 'apply --dry-run'; do
		# shellcheck disable=SC2086 # a verb and its operand
		timeout --foreground -s KILL "0.0$((RANDOM % 40 + 10))" cowfs $verb &>/dev/null || true
	done
	eventually has_printed_more "$(wc -l <"$BOX/printed")"
	end_burden TERM "$BURDEN"
	cowfs list --json | grep -o 'fork[0-9]*' | sort -u | xargs -rn1 cowfs discard --purge -w
}

# bats test_tags=slow
@test "a killed daemon ends the run with an error, and what was synced is there" {
	each_round kill_daemon
}

# bats test_tags=slow
@test "a killed run leaves nothing behind, and what was synced is there" {
	each_round kill_run
}

# bats test_tags=slow
@test "a killed verb does not hold up the run or harm its work" {
	each_round kill_verbs
}
