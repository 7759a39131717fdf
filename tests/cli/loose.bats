#!/usr/bin/env bats
# A run that leaves many loose git objects packs them, so that later verbs do not pay for each.
# shellcheck disable=SC2016 # the sandbox expands them

load helpers
load git

# commits COUNT: a script that makes so many commits, of twelve objects each.
commits() {
	echo "for n in \$(seq $1); do
		for k in \$(seq 10); do echo \$k \$n >>file\$k; done; git add -A; git commit -qm Turn; done"
}

# blobs COUNT: a script that writes so many objects, which nothing refers to. Its tag pins.
blobs() {
	echo "git tag -f pin; mkdir /tmp/b; for n in \$(seq $1); do echo \$n >/tmp/b/\$n; done
		git hash-object -w /tmp/b/*; rm -r /tmp/b"
}

packs() {
	sandboxed 'find .git/objects/pack -name "*.pack" | wc -l'
}

# object_calls COMMAND...: how many of its system calls name an object file, without git's own.
object_calls() {
	ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 strace -o "$BOX/trace" -e trace=%file "$@" >/dev/null
	grep -cE 'objects/(pack/pack-|[0-9a-f]{2}/)' "$BOX/trace"
}

# bats test_tags=slow
@test "status does no work for each object of many commits, which all apply" {
	require_program strace
	strace -o /dev/null true 2>/dev/null || skip "tracing is not allowed"
	sandboxed "$(commits 1)"
	few=$(object_calls cowfs status)
	sandboxed "$(commits 10)"
	(($(object_calls cowfs status) <= few))
	assert_equal "$(packs)" 1
	assert_equal "$(sandboxed 'git fsck --strict --no-dangling' 2>&1)" ''
	assert_contains "$(cowfs status)" '11 commits'
	cowfs apply --commits
	assert_equal "$(git rev-list --count HEAD)" 12
	assert_git_status
}

# bats test_tags=slow
@test "a few objects stay loose, and a checkpoint from before the pack has its commits" {
	sandboxed "$(commits 5)"
	assert_equal "$(packs)" 0
	sandboxed "$(commits 5)"
	assert_equal "$(packs)" 1
	cowfs rollback
	assert_lines "$(sandboxed 'git rev-list --count HEAD; git fsck --no-dangling' 2>&1)" 6
}

# bats test_tags=slow
@test "unreachable objects are packed too, and outlast the pin and your gc" {
	ids=$(sandboxed "$(blobs 100)")
	assert_equal "$(packs)" 1
	git commit -q --allow-empty -m Mine
	git gc -q --prune=now
	assert_equal "$(sandboxed "for id in $(xargs <<<"$ids"); do git cat-file blob \$id; done" | sort -n)" \
		"$(seq 100)"
}

@test "a large object and files that are no objects stay as they are" {
	large=$(sandboxed "{ $(blobs 100); } >/dev/null; mkdir -p .git/objects/ab; cd .git/objects/ab
		echo junk >$(printf '%038d' 1); echo other >other; cd - >/dev/null
		head -c 2M /dev/zero | git hash-object -w --stdin")
	assert_equal "$(packs)" 1
	assert_lines "$(sandboxed "cd .git/objects; test -f ${large:0:2}/${large:2} &&
		cat ab/$(printf '%038d' 1) ab/other")" junk other
}

@test "an object under a wrong name stops the packing, and nothing is dropped" {
	before=$(sandboxed "id=\$({ $(blobs 100); } | tail -1); cd .git/objects; mkdir -p ab
		cp \$(echo \$id | sed 's,..,&/,') ab/$(printf '%038d' 1); find . -type f | sort")
	assert_equal "$(sandboxed 'cd .git/objects; find . -type f | sort' 2>&1)" "$before"
}

@test "the sandbox's git config and alternates play no part in packing" {
	git init -q --bare "$BOX/other.git"
	foreign=$(echo private | git -C "$BOX/other.git" hash-object -w --stdin)
	sandboxed "$(blobs 100); cd .git; mkdir -p objects/${foreign:0:2}
		echo junk >objects/${foreign:0:2}/${foreign:2}
		echo $BOX/other.git/objects >objects/info/alternates; echo '[broken' >>config"
	assert_equal "$(packs)" 1
	listed=$(sandboxed 'cd /; cat "$OLDPWD"/.git/objects/pack/*.idx | git show-index')
	assert_equal "$(wc -l <<<"$listed")" 100
	refute_contains "$listed" "$foreign"
}

@test "nothing is packed beside another run, and the last one to end does it" {
	shell_start
	sandboxed "$(blobs 100)"
	assert_equal "$(packs)" 0
	shell_stop
	assert_equal "$(packs)" 1
}
