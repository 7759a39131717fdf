# shellcheck shell=bash
# For the tests of commits: `load git`, after `load helpers`.

# assert_log SUBJECT...: the current branch, newest first, without the project's first commit.
assert_log() {
	assert_lines "$(git log --first-parent --format=%s)" "$@" 'Start the project'
}

# assert_git_status [LINE...]
# shellcheck disable=SC2120 # the tests pass arguments
assert_git_status() {
	assert_lines "$(git status --porcelain)" "$@"
}

# edits OBJECT: the lines of a version of src/main.c that are not the original ones, on one line.
edits() {
	git show "$1" | grep -v '^line' | xargs
}

# assert_refused PART APPLY-ARGUMENT...: apply fails, says PART, and changes no file, ref or index.
assert_refused() {
	local before said
	before=$(snapshot . && git show-ref --head && git ls-files --stage)
	if said=$(cowfs apply "${@:2}" 2>&1); then fail "the apply went through: $said" || return; fi
	assert_contains "$said" "$1"
	assert_equal "$(snapshot . && git show-ref --head && git ls-files --stage)" "$before"
}

# make_script PATH LINE...
make_script() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
	chmod +x "$1"
}
