#!/usr/bin/env bats
# --help, and the man pages that must keep up with it.

load helpers

setup() {
	setup_box
}

verbs() {
	cowfs --help | sed -nE 's/^  ([a-z]+)  .*/\1/p'
}

# options VERB
options() {
	cowfs "$1" --help | sed -nE '/^Options:/,/^$/s/^ +((-., )?-[-a-z]+).*/\1/p' | tr -d ,
}

# section TITLE: that part of cowfs(1), without its markup.
section() {
	awk -v title="$1" '/^#/ { inside = index($0 " ", "# " title " ") } inside' \
		"$SOURCE_DIR/docs/cowfs.1.scd" | tr -d '*_'
}

@test "every verb has help with an example" {
	assert_contains "$(verbs)" rollback
	for verb in $(verbs); do
		assert_contains "$(cowfs "$verb" --help | sed '1,/^Examples:/d')" "cowfs $verb"
	done
}

@test "help fits 80 columns" {
	text=$(cowfs --help && for verb in $(verbs); do cowfs "$verb" --help; done)
	assert_equal "$(grep -E '.{81}' <<<"$text")" ''
}

@test "cowfs(1) has every verb, and each option under its verb" {
	assert_contains "$(options apply)" --dry-run
	for verb in $(verbs); do
		text=$(section "cowfs $verb")
		[[ $text ]] || fail "cowfs(1) lacks the verb $verb"
		if [[ $text == *'SANDBOX OPTIONS'* ]]; then text+=$(section 'SANDBOX OPTIONS'); fi
		text+=$(section 'COMMON OPTIONS')
		for option in $(options "$verb"); do
			[[ $text =~ [^-a-z]"$option"[^-a-z] ]] || fail "cowfs(1) lacks $verb $option"
		done
	done
}

@test "cowfs(1) describes no option that is gone" {
	known=$(for verb in $(verbs); do options "$verb"; done | tr ' ' '\n')
	described=$(sed -nE 's/^(\*-.\*, )?\*(--[-a-z]+)\*.*/\2/p' "$SOURCE_DIR/docs/cowfs.1.scd")
	assert_contains "$described" --purge
	assert_equal "$(grep -vxF -e "$known" <<<"$described")" ''
}

@test "cowfs-config(5) has a key for every sandbox option" {
	for option in $(options policy); do
		case $option in -? | --help | --workspace) continue ;; esac
		grep -qF "*${option#--}*" "$SOURCE_DIR/docs/cowfs-config.5.scd" ||
			fail "cowfs-config(5) lacks $option"
	done
}

@test "a mistyped verb or option gets a suggestion and status 2" {
	run -2 cowfs stauts
	assert_contains "$output" "'status'"
	run -2 cowfs commit
	assert_contains "$output" "'apply'"
	run -2 cowfs python3
	assert_contains "$output" "'cowfs run python3'"
	run -2 cowfs --verison
	assert_contains "$output" "'--version'"
	run -2 cowfs apply --dry-rn
	assert_contains "$output" "'--dry-run'"
	run -2 cowfs apply -m
	assert_contains "$output" 'needs a value'
}
