#!/usr/bin/env bats
# Path rules and config files, as a command in the sandbox meets them.

load helpers

# secret PATH...
secret() {
	local path
	for path; do
		mkdir -p "$(dirname "$path")"
		echo made-up >"$path"
	done
}

# The files in home that a command can find a secret in.
FIND_SECRETS='cd; grep -Rls made-up . | sort || true'

configure() {
	mkdir -p ~/.config/cowfs
	printf '%s\n' "$@" >~/.config/cowfs/config
}

# bats test_tags=root
@test "secrets are absent, and their lookalikes are not" {
	secret ~/.ssh/id_ed25519 ~/.aws/credentials ~/.bash_history ~/.codex/auth.json src/.env.local
	secret .env.example .env.test
	git add .env.test
	echo '//registry.example/:_authToken=made-up' >~/.npmrc
	printf -- '-----BEGIN PRIVATE KEY-----\nmade-up\n' >key.pem
	printf -- '-----BEGIN CERTIFICATE-----\nmade-up\n' >cacert.pem
	assert_lines "$(sandboxed "test ! -e ~/.ssh; ls -A src; $FIND_SECRETS")" main.c util.c \
		./project/.env.example ./project/.env.test ./project/cacert.pem
}

@test "moving a parent reveals nothing, in that run or the next" {
	secret ~/.config/gh/hosts.yml ~/dotfiles/ssh/key src/.env
	ln -s dotfiles/ssh ~/.ssh
	assert_equal "$(sandboxed "mv ~/.config ~/a; mv ~/dotfiles ~/b; mv src c; $FIND_SECRETS")" ''
	assert_equal "$(sandboxed "$FIND_SECRETS")" ''
	refute_contains "$(cowfs diff)" made-up
}

@test "a secret that appears during a run stays hidden" {
	echo fund=false >~/.npmrc
	shell_start
	shell 'cat ~/.npmrc; ls -A ~ src; mv docs manual'
	echo '_authToken=made-up' >>~/.npmrc
	secret src/.env docs/.env ~/.aws/credentials
	touch last
	eventually shell 'test -e last -a ! -e ~/.npmrc'
	assert_shell "($FIND_SECRETS)" ''
	shell_stop
}

# vanishes PATH: the running shell has read it, and soon cannot.
vanishes() {
	eventually shell "test ! -e $1"
	run ! shell "cat $1"
}

@test "what a secret's place is linked to during a run becomes hidden" {
	secret ~/{first,second,dots/gh,a/keys,b/keys}/file ~/{aws,env,late}
	mkdir ~/.aws
	ln -s a ~/way
	ln -s way/keys ~/.gnupg
	shell_start
	shell 'cat ~/{first,second,dots/gh,b/keys}/file ~/{aws,env,late}; ls ~'
	ln -s first ~/.kube
	vanishes ~/first/file
	ln -sfn second ~/.kube
	vanishes ~/second/file
	ln -s ../aws ~/.aws/credentials
	vanishes ~/aws
	ln -s dots ~/.config
	vanishes ~/dots/gh/file
	ln -sfn b ~/way
	vanishes ~/b/keys/file
	mkdir ~/.ssh
	ln -s ../late ~/.ssh/id_rsa
	vanishes ~/late
	ln -s ../env .env
	vanishes ~/env
	assert_shell "($FIND_SECRETS)" ''
	shell_stop
}

@test "a newly linked secret is gone for a program that is in it, and is never printed or replaced" {
	secret ~/vault/config
	shell_start
	shell 'cd ~/vault; exec 7<config; cat config'
	ln -s vault ~/.kube
	eventually shell 'test ! -e config'
	refute_contains "$(shell 'cat <&7; ls')" made-up
	shell 'echo fake >config' || true
	shell 'mkdir -p ~/vault; echo fake >~/vault/config'
	shell_stop
	assert_contains "$(flags_of ~/vault/config)" secret
	refute_contains "$(cowfs diff)" made-up
	cowfs apply --all
	assert_file ~/vault/config made-up
}

@test "a mount follows new links, also after a run, and is not stalled by one into itself" {
	secret ~/vault/config
	cowfs mount ~/view 3>&-
	ln -s "view$HOME/docs" ~/.aws
	ln -s vault ~/.kube
	eventually test ! -e "$HOME/view$HOME/vault"
	sandboxed true --hide docs
	assert_missing "$HOME/view$HOME/vault"
	cowfs unmount
}

@test "what a run was shown is hidden from the next, whatever it did with it" {
	secret .env src/.env docs/.env
	sandboxed 'echo more >>.env; mv src/.env moved; ln docs/.env linked' --show .env
	assert_equal "$(sandboxed "$FIND_SECRETS")" ''
	assert_equal "$(sandboxed 'cat .env moved linked | xargs' --show .env)" \
		'made-up more made-up made-up'
}

@test "a file written over a secret is flagged, and the secret is never printed or lost" {
	secret .env src/.env
	sandboxed 'echo fake >.env; rm -r src'
	assert_equal "$(sandboxed 'cat .env')" fake
	assert_contains "$(flags_of .env)" secret
	refute_contains "$(cowfs diff)" made-up
	cowfs apply
	assert_file .env made-up
	assert_file src/.env made-up
	assert_missing src/main.c
}

@test "a hidden file moves along with its directory" {
	secret src/.env
	sandboxed 'mv src lib'
	cowfs apply
	assert_file lib/.env made-up
	assert_missing src
}

@test "showing one file opens only the way to it" {
	secret ~/.ssh/config ~/.ssh/id_rsa
	assert_equal "$(sandboxed "$FIND_SECRETS" --show ~/.ssh/config)" ./.ssh/config
}

@test "cowfs's state cannot be shown or carried off" {
	run -0 cowfs run -q --show ~/.local/state/cowfs ls -A ~/.local/state
	assert_equal "${#lines[@]}" 1
	assert_contains "$output" "has no effect"
	run -1 cowfs run -q mv ~/.local ~/moved
}

# bats test_tags=root
@test "a read-only path cannot be changed, moved or linked to" {
	sandboxed 'for change in "tee -a docs/guide.md" "rm -f docs/guide.md" "chmod 600 docs/guide.md" \
		"touch docs/new" "mv docs manual" "mv notes.txt docs/guide.md" "ln docs/guide.md link"; do
		if echo x | $change 2>/dev/null; then exit 1; fi
	done; grep -q guide docs/guide.md' --ro docs
	assert_changes
}

@test "scratch files are captured and left out of review" {
	sandboxed 'mkdir ~/.cache out; touch ~/.cache/a out/b c' --scratch out/
	assert_changes 'A c'
	assert_equal "$(flags_of out)" scratch
	sandboxed 'test -e ~/.cache/a -a -e out/b'
}

@test "new caches in an empty home are left out of review, unlike what replaces a hidden file" {
	secret ~/.cache/old
	sandboxed 'mkdir -p ~/.npm ~/.cache; touch ~/.npm/a ~/.cache/{old,new} ~/b' --empty-home
	assert_changes 'A ~/.cache/old' 'A ~/b'
}

@test "the option that the log offers reveals a file whose name is not UTF-8" {
	secret $'caf\xe9/.env'
	run -1 cowfs run sh -c 'cd caf*; cat .env'
	assert_contains "$output" "--show ./'caf?/.env'"
	assert_equal "$(sandboxed 'cat caf*/.env' --show './caf?/.env')" made-up
}

@test "--trace logs the real files that were read" {
	sandboxed 'cat n*.txt' >/dev/null
	sandboxed 'cat d*/*; ls s*' --trace >/dev/null
	run -0 cowfs log --json
	assert_contains "$output" docs/guide.md
	refute_contains "$output" notes.txt
	refute_contains "$output" main.c
}

@test "a run's rules hold for those that it joins, until the last one ends" {
	secret .env
	shell_start
	shell 'cat notes.txt; test ! -e .env'
	sandboxed true --hide notes.txt --show .env
	shell 'test ! -e notes.txt -a -e .env'
	shell_stop
	sandboxed 'test -e notes.txt -a ! -e .env'
}

@test "a profile applies to the command of its name" {
	secret ~/.aws/config
	configure '[profile printenv]' 'env = SERVICE_TOKEN' '[profile ls]' 'show = ~/.aws'
	export SERVICE_TOKEN=made-up
	assert_equal "$(cowfs run -q printenv SERVICE_TOKEN)" made-up
	assert_equal "$(cowfs run -q /bin/ls ~/.aws)" config
	assert_equal "$(sandboxed 'echo "${SERVICE_TOKEN-none}"; ls ~/.aws' --profile ls)" $'none\nconfig'
}

@test "the later source wins, in a config as Windows saves it" {
	configure $'\xef\xbb\xbf# mine\r' $'[Project "~/project"]\r' $'\tShow = docs ; again\r' \
		$'[DEFAULT]\r' $'  hide=docs\r' $'  hide = "src"\r'
	echo 'hide = notes.txt' >.cowfs
	assert_equal "$(sandboxed ls)" docs
	assert_lines "$(sandboxed ls --hide docs --show notes.txt)" notes.txt
}

@test "the project's file is read from the real files" {
	echo 'hide = docs' >.cowfs
	sandboxed 'echo nonsense >.cowfs'
	sandboxed 'test ! -e docs'
}

@test "a mistake in a config file stops the run and names its line" {
	configure '[default]' 'hdie = docs'
	run -125 cowfs run echo ran
	assert_lines "$output" "cowfs: $HOME/.config/cowfs/config:2: unknown key 'hdie'" \
		"Did you mean 'hide'?"
	configure
	printf '[default]\nshow = ~/.ssh\n' >.cowfs
	run -125 cowfs run echo ran
	assert_contains "$output" ".cowfs:2: a project's .cowfs can only tighten"
}
