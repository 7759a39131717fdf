#!/usr/bin/env bats
# Finding out what a machine lacks.

load helpers

# path_without PROGRAM: a PATH with the other programs that cowfs needs.
path_without() {
	local program dir=$BOX/without-$1
	mkdir "$dir"
	for program in cowfs bwrap fusermount3 git touch; do
		[[ $program == "$1" ]] || ln -s "$(command -v "$program")" "$dir"
	done
	echo "$dir"
}

# fake PROGRAM SCRIPT: puts it first on PATH.
fake() {
	mkdir -p "$BOX/fakes"
	printf '#!/bin/sh\n%s\n' "$2" >"$BOX/fakes/$1"
	chmod +x "$BOX/fakes/$1"
	PATH=$BOX/fakes:$PATH
}

# bats test_tags=root
@test "doctor passes a working machine, and leaves nothing behind" {
	run -0 cowfs doctor
	assert_contains "$output" Landlock
	assert_contains "$output" ready
	assert_equal "$(box_mounts)" ""
	assert_missing "$HOME/.local"
}

@test "a missing program is named with its package" {
	for pair in bwrap:bubblewrap fusermount3:fuse3 git:git; do
		run -1 env PATH="$(path_without "${pair%:*}")" cowfs doctor
		assert_contains "$(grep -A1 "^PROBLEM *${pair%:*}" <<<"$output" | tail -n1)" "${pair#*:}"
	done
}

@test "a program that is too old is named" {
	fake git 'echo git version 2.9.5'
	run -1 cowfs doctor
	assert_contains "$output" "2.9.5 is too old"
}

@test "a run that cannot start gives the same fix, and runs nothing" {
	run -125 env PATH="$(path_without bwrap)" cowfs run touch ran
	assert_contains "$output" bubblewrap
	assert_missing ran
	assert_changes
}

@test "bubblewrap's own complaint is passed on" {
	fake bwrap '[ "$1" = --version ] && exec echo bubblewrap 0.9.0; echo "bwrap: no way" >&2; exit 1'
	run -125 cowfs run touch ran
	assert_contains "$output" "cowfs: cannot set up the sandbox: bwrap: no way"
	assert_contains "$output" "namespaces: "
	assert_changes
}

@test "a sandbox that cannot start inside ours is named by doctor, and before Codex alone" {
	fake codex 'echo started'
	run -0 cowfs run -q --ro "$BOX/fakes" codex
	assert_equal "$output" started

	fake bwrap "[ \$1 = --unshare-user ] && echo 'bwrap: no nesting' >&2 && exit 1
		exec $(command -v bwrap) \"\$@\""
	run -0 cowfs doctor
	assert_contains "$(grep '^warning *nested' <<<"$output")" 'no nesting'
	run -0 cowfs run -q --ro "$BOX/fakes" codex
	assert_contains "$output" 'no nesting'
	assert_contains "$output" danger-full-access
	assert_contains "$output" started
	run -0 cowfs run -q true
	assert_equal "$output" ''
}

# bats test_tags=root-only
@test "a missing /dev/fuse is named" {
	require_root
	run -1 unshare --mount sh -c 'mount -t tmpfs none /dev && mknod /dev/null c 1 3 && cowfs doctor'
	assert_contains "$output" "it does not exist"
}

# bats test_tags=root-only
@test "user namespaces that are switched off are named" {
	require_root
	fake bwrap '[ "$1" = --version ] && echo bubblewrap 0.9.0'
	echo 0 >"$BOX/zero"
	run -125 unshare --mount sh -c 'mount --bind "$BOX/zero" /proc/sys/user/max_user_namespaces &&
		cowfs run true'
	assert_contains "$output" "user.max_user_namespaces=15000"
}

@test "a used-up inotify budget is named, and is no obstacle" {
	for limit in watches instances; do
		run unshare --user --map-root-user sh -c \
			"echo 0 >/proc/sys/user/max_inotify_$limit && cowfs doctor"
		assert_contains "$(grep -A1 '^warning *inotify' <<<"$output")" "max_user_$limit"
	done
}

# without CALLS COMMAND...: as on a kernel that lacks them. Tracing takes root, for fusermount3.
without() {
	require_root
	require_program strace
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 \
		timeout -s KILL 50 strace -f -o /dev/null -e "trace=$1" -e "inject=$1:error=ENOSYS" "${@:2}" 3>&-
}

# bats test_tags=root-only
@test "a kernel without openat2 is named" {
	run -1 without openat2 cowfs doctor
	assert_contains "$output" 'PROBLEM  openat2'
	run -125 without openat2 cowfs run true
	assert_contains "$output" "cowfs doctor"
}

# bats test_tags=root-only
@test "system calls newer than the oldest kernel are done without" {
	newer=close_range,landlock_create_ruleset,faccessat2,epoll_pwait2,mount_setattr
	run -0 without $newer cowfs doctor
	assert_contains "$output" 'warning  Landlock'
	without $newer cowfs run sh -c 'test ! -e /dev/fd/7 && echo more >>notes.txt' 7<notes.txt
	without $newer cowfs apply
	assert_file notes.txt notes more
}

@test "a caller that ignores SIGCHLD does not break what cowfs starts" {
	env --ignore-signal=CHLD cowfs doctor
	sandboxed 'echo more >>notes.txt'
	env --ignore-signal=CHLD cowfs apply -m More
	assert_equal "$(git log -1 --format=%s)" More
}

@test "inside a sandbox, doctor says so" {
	run -1 cowfs run -q cowfs doctor
	assert_contains "$output" "inside"
}

@test "max-memory puts the sandbox alone in a scope that outlasts a killed program" {
	fake systemd-run '[ "$1" = --version ] && exec echo "systemd $VERSION (x)"
		while [ "$1" != -- ]; do echo "$1"; shift; done >'"$BOX/scope"'; echo "$2" >>'"$BOX/scope"'
		shift; exec "$@"'
	# This one sets no limit, like systemd without the memory controller.
	VERSION=255 run -125 cowfs run --max-memory 1G touch ran
	assert_contains "$output" 'memory.max is not set'
	assert_lines "$(grep -e = -e bwrap "$BOX/scope" | grep -v unit)" --property=MemoryMax=1073741824 \
		--property=MemorySwapMax=0 --property=OOMPolicy=continue bwrap
	VERSION=249 run -125 cowfs run --max-memory 1G true
	refute_contains "$(<"$BOX/scope")" OOMPolicy

	mkdir "$BOX/\$dir"
	run -125 cowfs run --max-memory 1G --ro "$BOX/\$dir" true
	assert_contains "$output" "has a '\$'"
	run -125 env PATH="$(path_without systemd-run)" cowfs run --max-memory 1G touch ran
	assert_contains "$output" 'needs systemd-run'
	fake systemd-run '[ "$1" = --version ] && exec echo systemd 255; echo no bus >&2; exit 1'
	run -125 cowfs run --max-memory 1G touch ran
	assert_contains "$output" 'no bus'
	assert_changes
}
