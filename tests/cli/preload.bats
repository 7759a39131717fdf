#!/usr/bin/env bats
# What the daemon puts into the kernel's caches by itself.

load helpers

setup() {
	local file
	require_sandbox
	setup_box
	mkdir -p deep/{1..5}/er zz
	for file in deep/{1..5}/er/{1..20} zz/last; do echo "$file" >"$file"; done
	head -c 300K /dev/urandom >deep/large
	git add --all
	git commit --quiet --message=More
	echo untracked >untracked
}

configure() {
	mkdir -p ~/.config/cowfs
	printf '%s\n' '[default]' "$@" >~/.config/cowfs/config
}

mount_view() {
	VIEW=$(cowfs mount 2>/dev/null 3>&-)$PROJECT
}

project_in_view() {
	echo "$(box_mounts | grep -v '\.tmp$')$PROJECT"
}

# is_cached PATH: whether the kernel has the first page of that file in the view.
is_cached() {
	python3 -I -c 'import ctypes, mmap, sys
with open(sys.argv[1]) as file:
    page = ctypes.c_char.from_buffer(mmap.mmap(file.fileno(), 1, access=mmap.ACCESS_COPY))
state = ctypes.c_ubyte()
assert ctypes.CDLL(None).mincore(ctypes.byref(page), 1, ctypes.byref(state)) == 0
sys.exit(1 - state.value % 2)' "$(project_in_view)/$1"
}

# makes_no_request COMMAND...: it succeeds in the view's project while the daemon is stopped.
makes_no_request() (
	daemon=$(box_program cowfsd)
	cd "$(project_in_view)" || exit
	trap 'kill -CONT "$daemon"' EXIT
	kill -STOP "$daemon"
	timeout --foreground --signal=KILL 2 "$@" >/dev/null
)

@test "tracked files are cached before anything reads them, and others are not" {
	shell_start
	eventually is_cached zz/last
	eventually makes_no_request cat deep/large deep/{1..5}/er/{1..20} zz/last .gitignore
	makes_no_request ls -RS deep src zz
	makes_no_request test ! -e deep/1/er/.gitignore
	is_cached .git/index
	run ! is_cached untracked
	shell_stop
	eventually nothing_is_left
}

@test "preloaded files follow outside edits, and show the layer's changes" {
	sandboxed 'echo inside >deep/1/er/1; rm deep/1/er/2 deep/1/er/3; mkfifo deep/1/er/3'
	mount_view
	eventually is_cached zz/last
	assert_file "$VIEW/deep/1/er/1" inside
	echo outside >zz/last
	eventually assert_file "$VIEW/zz/last" outside
	echo new >zz/.gitignore
	eventually assert_file "$VIEW/zz/.gitignore" new
}

@test "a file past the limit is not preloaded" {
	truncate -s 17M deep/large
	mount_view
	eventually is_cached zz/last
	run ! is_cached deep/large
}

@test "a program is not preloaded, so that the daemon holds it open when it runs" {
	chmod +x deep/1/er/1
	mount_view
	eventually is_cached zz/last
	is_cached deep/1/er/2
	run ! is_cached deep/1/er/1
}

# bats test_tags=slow
@test "preload = false turns it off" {
	configure 'preload = false'
	mount_view
	sleep 1
	run ! is_cached .gitignore
	assert_contains "$(cowfs policy)" preload
}

@test "hidden tracked files are not logged as blocked until a program tries them" {
	shell_start --hide notes.txt --hide deep/2
	eventually is_cached zz/last
	refute_contains "$(cowfs log --json)" blocked
	run ! shell 'cat notes.txt'
	shell_stop
	assert_contains "$(cowfs log --json)" blocked
}

@test "--trace logs exactly what the run reads, also on a preloaded mount" {
	mount_view
	eventually is_cached zz/last
	sandboxed 'sleep 0.5; cat zz/last' --trace
	assert_equal "$(cowfs log --json | grep -o "$PROJECT/[^\"]*")" "$PROJECT/zz/last"
	eventually is_cached deep/5/er/9
}

@test "a pause, an unmount and the end of a run come through while it preloads" {
	head -c 15M /dev/zero | tee deep/{1..5}/er/1 >/dev/null
	mount_view
	eventually is_cached .gitignore
	cowfs checkpoint
	cowfs unmount
	eventually nothing_is_left
	shell_start
	eventually is_cached .gitignore
	shell_stop
	eventually nothing_is_left
}

@test "attributes stay cached after reads, from one run to the next" {
	configure 'preload = false'
	mount_view
	sandboxed 'grep -r . deep zz; cat notes.txt' >/dev/null
	cowfs status
	eventually makes_no_request stat -c %X notes.txt zz zz/last deep/{large,{1..5}/er/{1..20}}
}
