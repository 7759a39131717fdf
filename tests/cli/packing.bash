# shellcheck shell=bash
# For the tests of packed contents. Version N of the file "big" is at the checkpoint vN.

deltas() {
	find ~/.local/state/cowfs/content -name '*.delta' | wc -l
}

has_deltas() {
	(($(deltas) == $1))
}

content_kilobytes() {
	du -sk ~/.local/state/cowfs/content | cut -f1
}

# add_version N SCRIPT
add_version() {
	sandboxed "$2; cksum big" >"$BOX/v$1"
	cowfs checkpoint "v$1" >/dev/null
}

# make_versions COUNT: 2 MiB, of which each later version changes the middle and the end.
make_versions() {
	local n
	add_version 1 'head -c 2M /dev/urandom >big'
	for ((n = 2; n <= $1; n++)); do
		add_version "$n" "echo $n | tee -a big | dd of=big bs=99999 seek=$n conv=notrunc status=none"
	done
}

assert_version() {
	assert_equal "$(sandboxed 'cksum big')" "$(<"$BOX/v$1")"
}

# A file system that shares blocks between copies needs no deltas.
require_no_reflinks() {
	echo probe >"$BOX/probe"
	! cp --reflink=always "$BOX/probe" "$BOX/clone" 2>/dev/null || skip "this disk has reflinks"
}
