# shellcheck shell=bash
# What every bats file gets with `load helpers`. See docs/testing.md.
#
# A test starts in $PROJECT, a committed git repository in a scratch $HOME. Both lie in $BOX, which
# also has room for files outside every root. A file with a setup() of its own calls setup_box
# first, and require_sandbox if it mounts or runs anything.

bats_require_minimum_version 1.8.0
: "${SOURCE_DIR:?start the tests with tests/run}"

setup() {
	require_sandbox
	setup_box
}

teardown() {
	teardown_box
}

setup_box() {
	BOX=$(mktemp -d -t box.XXXXXX)
	export BOX HOME=$BOX/home XDG_RUNTIME_DIR=$BOX/run
	unset TMPDIR
	mkdir -m 700 "$HOME" "$XDG_RUNTIME_DIR"
	printf '# Start-up file\nalias ll="ls -l"\n' >"$HOME/.bashrc"
	printf '[user]\n\tname = Test\n\temail = test@example.com\n' >"$HOME/.gitconfig"
	make_project "$HOME/project"
}

# make_project DIR [GIT-INIT-OPTION...]: creates the repository, sets $PROJECT and goes there.
make_project() {
	mkdir -p "$1/src" "$1/docs"
	cd "$1" || return
	PROJECT=$(pwd -P)
	echo notes >notes.txt
	echo guide >docs/guide.md
	printf 'line %d\n' {1..40} >src/main.c
	printf 'util %d\n' {1..40} >src/util.c
	printf 'build/\n*.o\n' >.gitignore
	git init --quiet --initial-branch=main "${@:2}"
	git add --all
	git commit --quiet --message='Start the project'
}

# The ids of the programs that this test started: they inherited its $BOX.
box_processes() {
	grep -lszxF "BOX=$BOX" /proc/[0-9]*/environ | cut -d/ -f3 | while read -r pid; do
		if [[ -e /proc/$pid ]]; then echo "$pid"; fi
	done
}

# box_program NAME: the ids of those among them that have this name.
box_program() {
	local pid
	for pid in $(box_processes); do
		if [[ $(cat "/proc/$pid/comm" 2>/dev/null) == "$1" ]]; then echo "$pid"; fi
	done
}

# The mount points below $BOX, innermost first.
box_mounts() {
	awk -v box="$BOX/" 'index($2, box) == 1 { gsub(/\\040/, " ", $2); print $2 }' /proc/self/mounts |
		sort -r
}

nothing_is_left() {
	assert_equal "$(box_mounts)$(box_program cowfsd)" ''
}

teardown_box() {
	local mount
	[[ ${BOX:-} ]] || return 0
	cd /
	export -n BOX
	box_processes | xargs -r kill -KILL 2>/dev/null || true
	box_mounts | while read -r mount; do
		fusermount3 -uz "$mount" 2>/dev/null || umount --lazy "$mount" || true
	done
	chmod -R u+rwX "$BOX" 2>/dev/null || true
	rm -rf --one-file-system "$BOX" 2>/dev/null || true
}

# Requirements. Under CI the runner counts a skip as a failure.

require_sandbox() {
	[[ -r /dev/fuse && -w /dev/fuse ]] || skip "/dev/fuse is missing or closed to this user"
	require_program fusermount3 bwrap
	bwrap --unshare-user --unshare-pid --ro-bind / / --proc /proc true 2>/dev/null ||
		skip "user namespaces are not available"
}

require_program() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

# For tests tagged root-only, which may mount: they have a mount namespace to themselves.
require_root() {
	((EUID == 0)) || skip "needs root"
	require_isolation
}

# For tests that need fixed ports, or a.cowfs.test, b.cowfs.test and other.test to mean loopback.
require_isolation() {
	[[ ${TEST_ISOLATED:-} ]] || skip "needs private namespaces: start the tests as root"
}

# Assertions

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
	[[ $1 == "$2" ]] ||
		fail "$(diff -u --label expected --label actual <(printf '%s\n' "$2") <(printf '%s\n' "$1"))"
}

# assert_lines ACTUAL EXPECTED-LINE...
assert_lines() {
	assert_equal "$1" "$(printf '%s\n' "${@:2}")"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# refute_contains TEXT PART
refute_contains() {
	[[ $1 != *"$2"* ]] || fail "expected not to find: $2" "in: $1"
}

# assert_file PATH LINE...
assert_file() {
	[[ -f $1 ]] || fail "expected a file at $1" || return
	assert_lines "$(<"$1")" "${@:2}"
}

assert_missing() {
	[[ ! -e $1 && ! -L $1 ]] || fail "expected nothing at $1, found:" "$(ls -ld -- "$1")"
}

# eventually COMMAND...: repeats it until it succeeds. Gives up, and shows why, after 10 seconds.
eventually() {
	local deadline=$((SECONDS + 10))
	while ((SECONDS < deadline)); do
		if "$@" 2>/dev/null; then return 0; fi
		sleep 0.05
	done
	"$@" || fail "never succeeded: $*"
}

# Driving cowfs

# sandboxed SCRIPT [RUN-OPTION...]: runs a bash script in the sandbox; any failing command ends it.
sandboxed() {
	cowfs run --quiet "${@:2}" -- bash -eu -o pipefail -c "$1" 3>&-
}

# changes [STATUS-ARGUMENT...]: prints "KIND PATH [OLD-PATH]" for each change, in status's order.
# Paths are relative to the project, or else start with ~/ if they are in home.
# shellcheck disable=SC2120 # the tests pass arguments
changes() {
	local listing
	listing=$(cowfs status --porcelain "$@") || listing="status failed with $?"
	listing=${listing//"$PROJECT/"/}
	printf '%s' "${listing//"$HOME/"/\~/}" | cut -f1,3- | tr '\t' ' '
}

# assert_changes [LINE...]: the whole output of `changes`.
assert_changes() {
	assert_lines "$(changes)" "$@"
}

# flags_of PATH
flags_of() {
	cowfs status --porcelain -- "$1" | cut -f2
}

# snapshot DIR: a line for each name with its type, mode, link target and content.
# It leaves out .git and cowfs's own state, and also works inside `sandboxed`.
snapshot() {
	local skipped=(\( -name .git -o -path ./.local \) -prune -o)
	(
		cd "$1" || exit
		find . "${skipped[@]}" -printf '%p %y %m %l\n'
		find . "${skipped[@]}" -type f -exec cksum {} +
	) | LC_ALL=C sort
}
export -f snapshot

# A shell that stays in the sandbox while the test acts outside.

# shell_start [RUN-OPTION...]: $SHELL_PID is the cowfs process.
shell_start() {
	mkfifo "$BOX/shell.in" "$BOX/shell.out"
	cowfs run --quiet "$@" -- bash <"$BOX/shell.in" >"$BOX/shell.out" 3>&- &
	SHELL_PID=$!
	exec {SHELL_IN}>"$BOX/shell.in" {SHELL_OUT}<"$BOX/shell.out"
	rm "$BOX/shell.in" "$BOX/shell.out"
	shell true
}

# shell COMMAND: prints both its streams and returns its status. Variables, descriptors and the
# working directory last from one call to the next.
shell() {
	local text code
	printf 'eval %q </dev/null 2>&1; printf "\\0%%d\\n" $?\n' "$1" >&"$SHELL_IN"
	IFS= read -r -d '' -t 30 -u "$SHELL_OUT" text && read -r -u "$SHELL_OUT" code ||
		fail "the sandboxed shell did not answer: $1" || return
	printf '%s' "$text"
	return "$code"
}

# assert_shell COMMAND LINE...: what the command prints.
assert_shell() {
	assert_lines "$(shell "$1")" "${@:2}"
}

shell_stop() {
	echo 'exit 0' >&"$SHELL_IN"
	exec {SHELL_IN}>&- {SHELL_OUT}<&-
	wait "$SHELL_PID"
}
