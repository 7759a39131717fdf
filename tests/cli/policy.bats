#!/usr/bin/env bats
# The verbs that explain and extend the rules. Neither needs a sandbox.

load helpers

setup() {
	setup_box
	mkdir -p ~/.config/cowfs
	echo 'default-hosts = off' >~/.config/cowfs/config
}

@test "policy lists each rule with its source, and creates nothing" {
	printf '[project %s]\nallow-net = localhost:5432\n' "$PROJECT" >>~/.config/cowfs/config
	echo 'hide = *.log' >.cowfs
	run -0 cowfs policy --ro docs --env NAME=made-up
	assert_contains "$output" "dir ~/project  (built-in: the project)"
	assert_contains "$output" "hide  (built-in: SSH and GPG keys)"
	assert_contains "$output" "hide ./**/*.log  ($PROJECT/.cowfs:1)"
	assert_contains "$output" "ro ./docs  (command line)"
	assert_contains "$output" "net filtered  (built-in)"
	assert_contains "$output" "allow-net localhost:5432  ($HOME/.config/cowfs/config:3)"
	assert_contains "$output" "env NAME=...  (command line)"
	assert_missing ~/.local
}

@test "policy shows a profile only when it is asked for" {
	assert_contains "$(cowfs policy --profile claude)" "allow-net  (profile claude)"
	refute_contains "$(cowfs policy)" api.anthropic.com
	run -1 cowfs policy --profile cluade
	assert_contains "$output" "Did you mean 'claude'?"
}

@test "policy names the rule that hides a path, and the way to reveal it" {
	mkdir ~/vault
	ln -s vault ~/.ssh
	assert_lines "$(cowfs policy ~/.aws/config ~/.ssh/key ~/.codex/auth.json ~/.local/state/cowfs)" \
		'~/.aws/config: hidden' \
		'  hide ~/.aws  (built-in: cloud credentials)' \
		'  To reveal it: --show ~/.aws/config' \
		'~/vault/key: hidden' \
		'  hide ~/vault  (built-in: SSH and GPG keys; through the link ~/.ssh)' \
		'  To reveal it: --show ~/vault/key' \
		'~/.codex/auth.json: hidden' \
		"  hide ~/.codex/auth.json  (built-in: an agent's login or prompt history)" \
		'  To reveal it: --profile codex' \
		'~/.local/state/cowfs: hidden' \
		"  hide ~/.local/state/cowfs  (built-in: cowfs's own files)"
}

@test "policy says that a link is hidden, though its target is not" {
	ln -s ../notes.txt src/.env
	assert_contains "$(cowfs policy src/.env)" 'src/.env: hidden'
}

@test "policy names the variables that a run would lose, without their values" {
	A_TOKEN=made-up B_TOKEN=made-up run -0 cowfs policy --env B_TOKEN
	assert_contains "$output" 'unset A_TOKEN  (built-in: credentials'
	refute_contains "$output" made-up
}

@test "a malformed value is wrong usage" {
	run -2 cowfs policy --net nope
}

@test "policy says what becomes of writes" {
	run -0 cowfs policy --ro docs --keep '~/token' --share src --hide /usr/share/ \
		notes.txt docs/guide.md ~/token ~/.cache/x src/main.c /usr/lib /usr/share/man /dev/null /srv/data
	assert_lines "$(grep -v '^ ' <<<"$output")" \
		'notes.txt: writable; writes are captured' \
		'docs/guide.md: read-only' \
		'~/token: writable; writes are copied to the real files' \
		'~/.cache/x: writable; writes are captured, but not reviewed' \
		'src/main.c: shared; writes are real' \
		'/usr/lib: read-only' \
		'/usr/share/man: hidden' \
		'/dev/null: private' \
		'/srv/data: absent'
	assert_contains "$(cowfs policy ~/.bashrc)" 'autorun ~/.bashrc  (built-in: runs in every new shell)'
}

@test "policy says why a secret's lookalike is visible" {
	touch .env .env.test
	git add .env.test
	assert_contains "$(cowfs policy .env.test)" 'Git tracks it'
	assert_contains "$(cowfs policy --show .env .env)" 'show ./**/.env  (command line)'
}

@test "allow records a host for this project alone, until it is removed" {
	cowfs allow Example.COM localhost:5432
	assert_contains "$(cowfs allow example.com)" already
	assert_contains "$(cd src && cowfs policy)" 'example.com  localhost:5432'
	refute_contains "$(cd "$BOX" && cowfs policy)" example.com
	cowfs allow --remove example.com
	assert_contains "$(cowfs policy)" 'allow-net localhost:5432  (cowfs allow)'
	assert_contains "$(cowfs allow --remove example.com)" 'Nothing to remove'
}

@test "allow records nothing if one operand is no host" {
	run -2 cowfs allow example.org https://example.com/path
	assert_contains "$output" "Did you mean 'example.com'?"
	run -2 cowfs allow localhost
	run -2 cowfs allow
	refute_contains "$(cowfs policy)" example.org
}

@test "allow says when the config overrules it" {
	echo 'deny-net = *.example.com' >.cowfs
	echo 'allow-net = example.org' >>~/.config/cowfs/config
	run -0 cowfs allow api.example.com
	assert_contains "$output" ".cowfs:1: 'deny-net = *.example.com' still blocks it"
	run -0 cowfs allow --remove example.org
	assert_contains "$output" "config:2: 'allow-net = example.org' still allows it"
}

@test "a rule that has no effect is pointed out" {
	mkdir ~/.ssh
	said() { cowfs policy "$@" notes.txt 2>&1; }
	assert_contains "$(said --net host --deny-net example.test)" "'net = host' filters nothing"
	assert_contains "$(said --net none --publish 3000)" "lets nothing in or out"
	assert_contains "$(said --share src --ro src)" "no rule holds in a share"
	assert_contains "$(said --ro ~/.ssh)" "show it as well"
	assert_contains "$(said --hide 'notes.txt docs')" "read as one name"
	assert_contains "$(said --hide '*.pem,*.key')" "read as one name"
	assert_contains "$(cd && said --empty-home)" "home is the project"
}

@test "a section for a project that does not exist is pointed out" {
	printf '[project ~/projcet]\nhide = docs\n' >>~/.config/cowfs/config
	assert_contains "$(cowfs policy . 2>&1)" "config:2: this section has no effect: '$HOME/projcet' does not exist"
}

@test "a .cowfs between the project's top and the working directory is pointed out" {
	mkdir src/deep
	echo 'hide = main.c' >src/.cowfs
	assert_contains "$(cd src && cowfs policy . 2>&1)" "$PROJECT/src/.cowfs: this file has no effect"
	assert_contains "$(cd src/deep && cowfs policy . 2>&1)" "$PROJECT/src/.cowfs: this file has no effect"
	refute_contains "$(cd docs && cowfs policy . 2>&1)" 'no effect'
}

@test "a rule that does as it was meant draws no warning" {
	mkdir ~/other
	printf 'allow-net = example.test\n[project ~/other]\n[project ~/work/*]\n' >>~/.config/cowfs/config
	refute_contains "$(cowfs policy --net none --hide 'Screenshot *.png' --ro src 2>&1)" 'cowfs: '
}

@test "a share names the rules that end at it" {
	mkdir ~/.config/gh
	assert_contains "$(cowfs policy --share ~/.config . 2>&1)" "'$HOME/.config/gh' (forge logins) does not hold"
	assert_contains "$(cowfs policy --share src --hide '*.log' . 2>&1)" "*.log' (command line) does not hold"
}

@test "a doubled equals sign is no part of a pattern" {
	echo 'hide == notes.txt' >.cowfs
	run -1 cowfs policy
	assert_contains "$output" ".cowfs:1"
}

@test "the usual state directory stays hidden when the state is elsewhere" {
	mkdir -p ~/.local/state/cowfs
	assert_contains "$(XDG_STATE_HOME=$BOX/state cowfs policy ~/.local/state/cowfs)" ": hidden"
}

@test "an agent's login outside every root is pointed out" {
	mkdir "$BOX/codex"
	touch "$BOX/codex/auth.json"
	export CODEX_HOME=$BOX/codex
	assert_contains "$(cowfs policy --profile codex . 2>&1)" "auth.json' has no effect"
	refute_contains "$(cowfs policy --profile codex --dir "$CODEX_HOME" . 2>&1)" "no effect"
}
