# shellcheck shell=bash
# Power cuts, for tests tagged root-only. Home is an ext4 image on a loop device, and a cut is a copy
# of that image without a sync: whatever was only in the page cache is missing from the copy.

# home_on_disk [SIZE]: moves $HOME to the image. All that it holds so far is durable.
home_on_disk() {
	require_root
	mkdir "$BOX/images"
	mount -t tmpfs none "$BOX/images"
	mkfs.ext4 -q -m 0 -b 4096 -J size=4 -E lazy_itable_init=0,lazy_journal_init=0 \
		-d "$HOME" "$BOX/images/disk" "${1:-256m}" >/dev/null
	mount_home || skip "no loop device"
	rmdir "$HOME/lost+found"
	chmod 700 "$HOME"
	sync_disk
}

# noauto_da_alloc turns off ext4's favour to programs that rename without an fsync. With the long
# commit interval, the test decides when the journal is committed.
mount_home() {
	mount -o loop,noauto_da_alloc,commit=600 "$BOX/images/disk" "$HOME" || return
	DISK_STAT=/sys/dev/block/$(stat -c %Hd:%Ld "$HOME")/stat
	cd "$PROJECT" || return
}

# For what the test itself writes outside the sandbox.
sync_disk() {
	sync --file-system "$HOME"
}

# Another program's fsync makes all names and sizes durable, but no other file's bytes.
commit_journal() {
	local file
	file=$(mktemp -p "$HOME" .other.XXXXXX)
	rm "$file"
	sync "$HOME"
}

# Repeats until no new process has appeared, since one may fork meanwhile.
stop_box_processes() {
	local stopped='' found
	while found=$(box_processes) && [[ $found != "$stopped" ]]; do
		# shellcheck disable=SC2086 # a list of ids
		kill -STOP $found 2>/dev/null || true
		stopped=$found
	done
}

# Prints the disk's count of finished writes. Fails while a request is in flight.
disk_writes() {
	local fields
	read -ra fields <"$DISK_STAT"
	((fields[8] == 0)) && echo "${fields[4]}"
}

# The kernel may write back at any time. A copy is one instant only if no write overlapped it.
copy_disk() {
	local before
	until before=$(disk_writes) && cp --sparse=always "$BOX/images/disk" "$BOX/images/copy" &&
		[[ $(disk_writes) == "$before" ]]; do
		((++COPY_TRIES < 1000)) || fail "the disk never came to rest" || return
	done
}

# power_cut [committed|uncommitted]: ends the test's programs and comes back up in $PROJECT.
# By default the journal is committed first, which leaves names without their bytes. Uncommitted, the
# names since the last fsync are lost too. A background job must be a program, not a subshell.
power_cut() {
	local mount COPY_TRIES=0
	stop_box_processes
	[[ ${1:-committed} == uncommitted ]] || commit_journal
	copy_disk
	cd /
	# shellcheck disable=SC2046 # a list of ids
	kill -KILL $(box_processes) 2>/dev/null || true
	box_mounts | while read -r mount; do
		[[ $mount == "$BOX/images" ]] || umount --lazy --no-canonicalize "$mount" 2>/dev/null || true
	done
	find "$XDG_RUNTIME_DIR" -mindepth 1 -delete
	mv "$BOX/images/copy" "$BOX/images/disk"
	mount_home
}

# cut_during CALL N JOURNAL COMMAND...: cuts the power when the command has made its Nth system call
# of that name, or else when it has ended. Sets $FINISHED to 1 in that case, and otherwise to 0.
cut_during() {
	: >"$BOX/trace"
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 strace -o "$BOX/trace" -e "trace=?$1" \
		-e "inject=?$1:signal=STOP:when=$2" "${@:4}" >"$BOX/said" 2>&1 3>&- &
	disown
	until grep -qE '^(--- stopped by|\+\+\+)' "$BOX/trace"; do sleep 0.01; done
	# shellcheck disable=SC2034 # for the caller
	FINISHED=$(grep -c '^+++' "$BOX/trace" || true)
	power_cut "$3"
}
