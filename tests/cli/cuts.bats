#!/usr/bin/env bats
# Power cuts at seeded moments of a seeded session. `make soak` cuts 200 times.
# bats file_tags=root-only
#
# The session changes files named f0 to f9, with a suffix that a rename changes. $VIEW is a plain
# directory that gets the same changes. $BOX/ever lists each state that a file has had, and
# $BOX/allowed those that it may have after a cut: all since it was last made durable. f0 starts
# each session large enough for history to pack it.

load helpers
load power
load packing

CUTS=8 # for each seed
FILES=(project project project project project project dots dots .tool .tool) # where each starts
JOURNALS=(committed committed uncommitted)

# System calls to cut at, each with about as many as a verb makes.
APPLY_CALLS=(fsync:16 fsync:16 wait4:16 renameat2:3 rename:3 fdatasync:3 pwrite64:16)
OTHER_CALLS=(fsync:1 fdatasync:2 pwrite64:8)
PACK_CALLS=(fsync:14 fsync:14 fdatasync:3 linkat:1 rename:1)

setup() {
	require_sandbox
	require_program strace
	setup_box
	VIEW=$BOX/view
}

# pick VARIABLE CHOICE...: a subshell would not follow the seed.
pick() {
	local choices=("${@:2}")
	printf -v "$1" %s "${choices[RANDOM % ${#choices[@]}]}"
}

# describe DIR: lines of "FILE bytes|mode|name VALUE". All three are "-" for a missing file.
describe() {
	(cd "$1" && find project dots .tool -name .git -prune -o -name 'f?.*' \
		-printf 'mode %m %p\nname %p %p\n' -exec cksum {} +) | awk '
		{ file = $3; sub(/.*\//, "", file); sub(/\..*/, "", file); seen[file] }
		/^[0-9]/ { print file, "bytes", $1 "+" $2; next }
		{ print file, $1, $2 }
		END {
			for (n = 0; n < 10; n++)
				if (!(("f" n) in seen))
					printf "f%d bytes -\nf%d mode -\nf%d name -\n", n, n, n
		}'
}

allow() {
	tee -a "$BOX/ever" >>"$BOX/allowed"
}

note_view() {
	describe "$VIEW" | allow
}

# now_durable REGEX: the lines that start so can no longer go back to an earlier state.
now_durable() {
	sed -i -E "/^($1)/d" "$BOX/allowed"
	note_view
}

# copy_tree FROM TO [DIR...]: by default without the kept files, which no verb takes back.
copy_tree() {
	mkdir -p "$2"
	(cd "$2" && rm -rf project dots "${@:3}")
	tar -C "$1" --exclude=.git -c project dots "${@:3}" | tar -C "$2" -x
}

# choose_edit [N KIND...]: makes an edit in $VIEW, by default of any file and kind. Sets $EDIT to
# that command, $FILE, and $CHANGED for now_durable.
choose_edit() {
	local kind path dir n=${1:-$((RANDOM % 10))} serial=$((++SERIAL))
	local text="seq $serial $((serial + (RANDOM % 3 ? RANDOM % 200 : RANDOM % 9000)))"
	local write='dd bs=1M iflag=fullblock status=none' # in one system call
	FILE=f$n
	path=$(cd "$VIEW" && find . -name "$FILE.*")
	dir=./${FILES[n]}
	if [[ $dir == ./project ]]; then pick dir "$VIEW"/project{,/d.*}; fi
	dir=${dir/#"$VIEW"/.}
	pick kind append append overwrite truncate replace rename chmod remove move_dir
	if (($#)); then pick kind "${@:2}"; fi
	[[ $path ]] || kind=truncate path=$dir/$FILE.$serial
	# Kept files are only ever written.
	[[ $dir != ./.tool || $kind != @(rename|chmod|remove) ]] || kind=append
	CHANGED="$FILE bytes"
	case $kind in
	append) EDIT="$text | $write of=$path oflag=append conv=notrunc" ;;
	overwrite) EDIT="$text | $write of=$path conv=notrunc" ;;
	truncate) EDIT="$text | $write of=$path" && echo "$FILE bytes 4294967295+0" | allow ;;
	replace) EDIT="$text >$dir/new && chmod --reference=$path $dir/new && mv $dir/new $path" ;;
	rename) EDIT="mv $path $dir/$FILE.$serial" CHANGED="$FILE name" ;;
	chmod) EDIT="chmod $((RANDOM % 2 ? 755 : 644)) $path" CHANGED="$FILE mode" ;;
	remove) EDIT="rm $path" CHANGED=$FILE ;;
	move_dir) EDIT="mv project/d.* project/d.$serial" FILE=none CHANGED=none ;;
	esac
	echo "  $EDIT"
	(cd "$VIEW" && eval "$EDIT")
	note_view
}

# inside SCRIPT: in the live run, which is started if there is none.
inside() {
	[[ $LIVE ]] || shell_start --keep ~/.tool
	LIVE=1
	shell "cd ~ && $1" >"$BOX/said" || fail "$(<"$BOX/said")"
}

# verb ARGUMENT...: runs cowfs. If a cut is due, that comes in the middle. Sets $FINISHED.
verb() {
	local call n journal
	FINISHED=1
	if ((!CUT_IS_DUE)); then
		cowfs "$@" >"$BOX/said" 2>&1 3>&- || fail "$(<"$BOX/said")"
		return
	fi
	pick call "${OTHER_CALLS[@]}"
	if [[ $1 == @(apply|undo) ]]; then pick call "${APPLY_CALLS[@]}"; fi
	if [[ $PACKING ]]; then pick call "${PACK_CALLS[@]}"; fi
	pick journal "${JOURNALS[@]}"
	n=$((RANDOM % ${call#*:} + 1)) call=${call%:*}
	echo "cut at $call $n, $journal"
	cut_during "$call" "$n" "$journal" cowfs "$@"
	CUT_IS_DUE=0 WAS_CUT=1 MID_VERB=$((MID_VERB + !FINISHED))
}

step_edit() {
	choose_edit
	inside "$EDIT"
	WRITTEN+="|$CHANGED"
}

step_exit() {
	inside true
	shell_stop
	now_durable "none$WRITTEN"
	LIVE='' WRITTEN=''
}

step_fsync() {
	local path
	step_edit
	path=$(cd "$VIEW" && find . -name "$FILE.*")
	[[ $path ]] || return 0
	inside "sync $path ${path%/*}"
	now_durable "$FILE (bytes|name)"
}

step_run() {
	choose_edit "$@"
	verb run --keep ~/.tool -- bash -ec "cd ~; $EDIT"
	if ((FINISHED)); then now_durable "$CHANGED"; fi
}

step_hook() {
	inside 'echo {} | cowfs checkpoint --hook'
}

step_commit() {
	inside "git -C project add --all && git -C project commit -q --allow-empty -m $((++SERIAL))"
}

step_checkpoint() {
	inside true
	verb checkpoint "mark$((++SERIAL))"
	((FINISHED)) || return 0
	MARK=mark$SERIAL
	copy_tree "$VIEW" "$BOX/mark"
	now_durable 'f[0-7]'
}

# go_back DIR ARGUMENT...: a verb that makes the view like DIR. Half of them are undone.
go_back() {
	copy_tree "$VIEW" "$BOX/before"
	copy_tree "$1" "$VIEW"
	note_view
	verb "${@:2}"
	if ((FINISHED)); then now_durable 'f[0-7]'; fi
	((!WAS_CUT && RANDOM % 2)) && ! grep -q ^Nothing "$BOX/said" || return 0
	echo undo
	copy_tree "$BOX/before" "$VIEW"
	note_view
	verb undo
	if ((FINISHED)); then now_durable 'f[0-7]'; fi
}

step_rollback() {
	if [[ $MARK ]]; then go_back "$BOX/mark" rollback "$MARK"; else step_checkpoint; fi
}

step_discard() {
	step_edit
	if ((RANDOM % 2)); then
		inside "touch {project,dots}/other$SERIAL"
		go_back ~ discard . ~/dots
	else
		step_exit
		go_back ~ discard
	fi
}

# Packs a version that a checkpoint has, and may unpack it again. A cut comes in one or the other.
step_pack() {
	local due=$CUT_IS_DUE PACKING=1 unpacks=$((RANDOM % 2))
	CUT_IS_DUE=0
	step_run 0 append overwrite
	step_checkpoint
	CUT_IS_DUE=$((due && !unpacks))
	step_run 0 append overwrite
	((unpacks)) || return 0
	CUT_IS_DUE=$due
	step_rollback
}

# After one --no-commit the session's other applies get it too: a commit could rightly be refused.
step_apply() {
	local how
	step_edit
	pick how --squash --squash --commits --no-commit
	how=${NO_COMMIT:-$how}
	echo "  $how"
	MARK='' FORK='' # both show the real files where they have no change
	verb apply --all --flagged "$how"
	((FINISHED)) || return 0
	if [[ $how == --no-commit ]]; then NO_COMMIT=$how; fi
	now_durable 'f[0-7]'
}

step_undo() {
	local due=$CUT_IS_DUE
	CUT_IS_DUE=0
	step_apply
	CUT_IS_DUE=$due
	if grep -q ^Applied "$BOX/said"; then verb undo; fi
}

step_fork() {
	inside true
	verb fork "fork$((++SERIAL))"
	((FINISHED)) || return 0
	now_durable 'f[0-7]'
	FORK=fork$SERIAL
	describe "$VIEW" | grep '^f[0-7]' | sort >"$BOX/fork"
}

# Ends with a cut: in the last step if that is a verb, and otherwise after it.
run_session() {
	local step left journal
	LIVE='' WRITTEN='' MARK='' FORK='' NO_COMMIT='' WAS_CUT=0
	for ((left = RANDOM % 6 + 2; left >= 0; left--)); do
		CUT_IS_DUE=$((left == 0))
		pick step edit edit edit edit fsync fsync run run hook hook commit exit \
			checkpoint rollback discard apply undo fork pack
		((left)) || pick step edit hook fsync exit run checkpoint rollback discard \
			apply apply undo fork pack pack
		echo "$step"
		"step_$step"
	done
	if ((!WAS_CUT)); then
		pick journal "${JOURNALS[@]}"
		echo "cut, $journal"
		power_cut "$journal"
	fi
	if [[ $LIVE ]]; then exec {SHELL_IN}>&- {SHELL_OUT}<&-; fi
}

# assert_among LIST [REGEX]: each real file's state, as far as it matches.
assert_among() {
	local strays
	strays=$(describe ~ | grep -E "${2:-.}" | grep -vxFf "$BOX/$1") || return 0
	fail "not among the states in '$1':" "$strays" "which are:" \
		"$(grep "^${strays:0:7}" "$BOX/$1" | uniq)" "cowfs said:" "$(<"$BOX/said")"
}

# after_cut ARGUMENT...: a verb that must work, and harm no real file.
after_cut() {
	echo "then $*"
	cowfs "$@" >>"$BOX/said" 2>&1 3>&- || fail "$(<"$BOX/said")"
	assert_among ever bytes
}

# Only a file whose latest bytes were not durable may be damaged. Apply may refuse until it is dropped.
drop_damaged() {
	local path file
	cowfs apply ${NO_COMMIT:+"$NO_COMMIT"} >"$BOX/said" 2>&1 || grep -q damaged "$BOX/said" ||
		fail "$(<"$BOX/said")"
	assert_among ever bytes
	cowfs status 2>&1 >/dev/null | sed -n '/damaged:$/,$ s/^  //p' >"$BOX/damaged"
	while read -r path; do
		echo "damaged: $path"
		file=${path##*/} file=${file%.*}
		[[ $file == f? ]] || continue
		(($(grep "^$file bytes" "$BOX/allowed" | sort -u | wc -l) > 1)) || fail "it was durable"
		cowfs discard "${path/#\~/$HOME}"
		grep "^$file " "$BOX/ever" >>"$BOX/allowed"
	done <"$BOX/damaged"
}

check_fork() {
	sandboxed "$(declare -f describe); describe ~" -w "$FORK" | grep '^f[0-7]' | sort |
		diff "$BOX/fork" -
}

check_cut() {
	: >"$BOX/said"
	assert_among ever 'bytes [0-9]' # An interrupted apply may hold a file until the next verb.
	if [[ $FORK ]]; then check_fork; fi
	if [[ $MARK ]] && ((RANDOM % 2)); then
		after_cut rollback "$MARK"
		sed -i '/^f[0-7]/d' "$BOX/allowed"
		describe "$BOX/mark" 2>/dev/null | grep '^f[0-7]' | allow
	fi
	drop_damaged
	after_cut apply ${NO_COMMIT:+"$NO_COMMIT"}
	after_cut run --keep ~/.tool true
	after_cut apply --all --flagged ${NO_COMMIT:+"$NO_COMMIT"}
	assert_among allowed
	assert_repositories_work
}

assert_repositories_work() {
	local history=~/.local/state/cowfs/history.git
	git fsck --no-dangling
	git status --short >/dev/null
	assert_equal "$(find .git -name '*.lock')" ''
	[[ ! -e $history ]] || git -C "$history" fsck --no-dangling
}

# The next session starts from the real files. The store stays, with all that the cuts left in it.
start_over() {
	local large
	rm -f ~/{project,project/d.*,dots,.tool}/new
	large=$(find . -name 'f0.*')
	printf '%0999d\n' {1..1100} >"${large:-f0.0}"
	git add --all
	git commit --quiet --allow-empty --message='Start over'
	sync_disk
	copy_tree ~ "$VIEW" .tool
	: >"$BOX/allowed"
	note_view
}

cut_sessions() {
	local cut n
	mkdir ~/{dots,.tool} d.0
	echo filler >d.0/filler
	for n in "${!FILES[@]}"; do seq "$n" $((n * 700)) >~/"${FILES[n]}/f$n.0"; done
	home_on_disk 128m
	sandboxed true
	RANDOM=$1 SERIAL=0 MID_VERB=0
	for ((cut = 1; cut <= CUTS; cut++)); do
		echo "== seed $1, cut $cut"
		start_over
		run_session
		check_cut
		cowfs discard >/dev/null
	done
}

@test "a cut keeps what was synced, and loses the bytes that were not" {
	home_on_disk
	shell_start
	echo synced >synced && sync synced .
	echo cached >cached
	power_cut committed
	assert_file synced synced
	assert_equal "$(stat -c %s cached)" 0
	echo cached >unnamed
	power_cut uncommitted
	assert_missing unnamed
	assert_equal "$(sandboxed 'cat synced')" synced
}

# bats test_tags=slow
@test "after a cut at any moment, real files are whole and durable work is there" {
	local seed first=${SEED:-$((${SOAK:-0} ? SRANDOM % 1000000 : 1))}
	for ((seed = first; seed < first + ${SOAK:-2}; seed++)); do
		cut_sessions "$seed"
		[[ ! $SOAK ]] || echo "# seed $seed: $CUTS cuts, $MID_VERB of them during a verb" >&3
		teardown_box
		setup
	done
}

# cut_each_fsync PREPARE CHECK COMMAND...: cuts after each fsync of the command in turn.
cut_each_fsync() {
	local n FINISHED=0
	for ((n = 1; !FINISHED; n++)); do
		$1
		cut_during fsync "$n" "${JOURNALS[1 + n % 2]}" "${@:3}"
		$2
	done
}

version_1_is_whole() {
	cowfs rollback v1
	assert_version 1
}

# Version 1 must be the newest, or an older content that is already on the disk would be its base.
before_packing() {
	add_version 1 'echo again >>big'
}

before_unpacking() {
	cowfs rollback v2
	assert_equal "$(deltas)" 1
}

# bats test_tags=slow
@test "a cut while a large file is packed keeps its earlier version" {
	echo big >.gitignore # so that the run itself does not sync the base
	home_on_disk
	make_versions 1
	cut_each_fsync before_packing version_1_is_whole cowfs run sh -c 'echo more >>big'
}

# bats test_tags=slow
@test "a cut while a large file is unpacked keeps it" {
	home_on_disk
	make_versions 2
	cut_each_fsync before_unpacking version_1_is_whole cowfs rollback v1
}
