# shellcheck shell=bash
# A 'cowfs watch' that a test reads and answers. Its output is in $BOX/watched.

# shellcheck disable=SC2120 # the tests pass arguments
watch_start() {
	mkfifo "$BOX/answers"
	cowfs watch "$@" <"$BOX/answers" >"$BOX/watched" 2>&1 3>&- &
	# shellcheck disable=SC2034 # for the tests
	WATCH_PID=$!
	exec {WATCH_IN}>"$BOX/answers"
	rm "$BOX/answers"
	watch_shows 'Watching workspace'
}

watch_has() {
	assert_contains "$(<"$BOX/watched")" "$1"
}

watch_shows() {
	eventually watch_has "$1"
}

assert_questions() {
	assert_equal "$(grep -c '^Let run' "$BOX/watched")" "$1"
}

watch_type() {
	printf '%s\n' "$@" >&"$WATCH_IN"
}

# answer NUMBER LINE: in the background, types the line once that many questions were shown.
answer() {
	{ eventually assert_questions "$1" && watch_type "$2"; } 3>&- &
}
