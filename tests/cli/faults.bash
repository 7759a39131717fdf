# shellcheck shell=bash
# What the tests of faults share.

purge_starts_afresh() {
	cowfs list
	cowfs discard --purge
	assert_equal "$(find ~/.local/state/cowfs/{content,workspaces} -type f)" ''
	assert_equal "$(sandboxed 'cat notes.txt')" notes
	assert_file notes.txt notes
}

# small_disk DIR: for tests tagged root-only. It is ext4, which unlike tmpfs allocates late and needs
# blocks for directories. The kernel frees the loop device with the mount, at the latest when the
# suite's namespace ends. A machine that has no loop device to give gets tmpfs.
small_disk() {
	local image
	require_root
	mkdir -p "$1"
	image=$(mktemp "$BOX/image.XXXXXX")
	if mkfs.ext4 -q -m 0 -b 4096 -J size=4 "$image" 16m && mount -o loop "$image" "$1"; then
		rmdir "$1/lost+found"
	else
		echo "# no loop device: the small disk is tmpfs" >&3
		mount -t tmpfs -o size=16m none "$1"
	fi
	rm "$image"
}

# fill_disk DIR [BLOCKS-TO-LEAVE]: with the file DIR/filler.
fill_disk() {
	# What ext4 has set aside for late allocation comes back with a sync.
	for _ in 1 2; do
		sync --file-system "$1"
		run ! dd if=/dev/zero of="$1/filler" bs=4096 oflag=append conv=notrunc
	done
	truncate --size=-$((${2:-0} * 4096)) "$1/filler"
	sync --file-system "$1"
}
