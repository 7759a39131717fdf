#!/usr/bin/env bats
# --mask: a hidden NAME=VALUE file, shown with placeholders.

load helpers

VALUE=tok_0123456789abcdefghijklmnopqrstuv
REFUSAL='placeholders where the real file has your values'

setup() {
	require_sandbox
	setup_box
	printf 'PORT=3000\nAPI_TOKEN=%s\n' "$VALUE" | tee src/.env >.env
}

@test "a masked file has its settings and no secret, and leaves no trace" {
	run -0 sandboxed 'ls -A src; cat .env src/.env; [ "$(stat -c %s .env)" = "$(wc -c <.env)" ]' \
		--mask .env --trace
	assert_contains "$output" $'.env\nmain.c'
	assert_contains "$output" $'PORT=3000\nAPI_TOKEN=cowfs'
	refute_contains "$output" "$VALUE"
	assert_equal "$(changes --ignored)" ''
	assert_contains "$(cowfs policy --mask .env .env)" '.env: masked'

	sandboxed 'mv src lib; grep -q cowfs lib/.env; ! chmod 600 lib/.env' --mask ./src/.env
	run -1 grep -r "$VALUE" ~/.local/state/cowfs
	run ! sandboxed 'cat .env'
}

@test "a masked file cannot be changed, though a new one can be made" {
	for change in 'echo >>.env' 'rm .env' 'mv .env other' 'mv notes.txt .env' \
		'chmod 777 .env'; do
		run ! sandboxed "$change" --mask .env
		assert_contains "$output" 'Read-only'
	done
	run ! sandboxed 'ln .env other' --mask .env
	sandboxed 'echo A=1 >docs/.env' --mask .env
}

@test "outside edits show at once, and are masked too" {
	shell_start --mask .env
	assert_shell 'head -1 .env' PORT=3000
	echo "OTHER=$VALUE" >>.env
	eventually shell 'grep -q OTHER=cowfs .env'
	sed -i s/3000/4000/ .env
	eventually assert_shell 'head -1 .env' PORT=4000
	run -1 shell "grep $VALUE .env"
	shell_stop
}

@test "a run that joins another can mask a file" {
	shell_start
	run -1 shell 'cat .env'
	sandboxed 'grep -q TOKEN=cowfs .env' --mask .env
	shell_stop
}

@test "any file can be masked: in a hidden directory, behind a link, or visible before" {
	mkdir ~/.aws
	cp .env ~/.aws/credentials
	cp .env ~/.aws/config
	cp .env app.conf
	ln -s src/.env .env.local
	run -0 sandboxed 'ls ~/.aws; cat ~/.aws/credentials app.conf .env.local | grep -c =cowfs' \
		--mask ~/.aws/credentials --mask app.conf --mask .env.local
	assert_lines "$output" credentials 3
}

@test "a stronger hide holds, a project cannot mask, and what cannot be masked is named" {
	echo 'hide = src/' >.cowfs
	sandboxed 'test -e .env; test ! -e src' --mask .env
	mkdir -p ~/.config/cowfs
	printf '[default]\nmask = .env\n' >~/.config/cowfs/config
	sandboxed 'test ! -e .env' --hide .env
	sandboxed "grep -q $VALUE .env" --show .env

	iconv -t UTF-16 src/.env >.env
	run -0 cowfs run test ! -e .env
	assert_contains "$output" 'is not text in UTF-8'
	run -0 cowfs run --mask notes.txt true
	assert_contains "$output" 'git tracks'

	echo 'mask = .env' >.cowfs
	run -125 sandboxed true
}

@test "the copy that a run with --show has left stays hidden" {
	sandboxed 'echo A=1 >>.env' --show .env
	run sandboxed 'cat .env' --mask .env
	refute_contains "$output" "$VALUE"
}

@test "no copy is applied over a real value" {
	echo "API_TOKEN=$VALUE" | tee .env.local >settings.ini
	sandboxed 'cp .env .env.local; cp .env settings.ini; cp .env saved' --mask .env
	sandboxed 'cp saved .env; mv src old; mkdir src; cp saved src/.env'
	for path in .env .env.local settings.ini src/.env; do
		run ! cowfs apply --flagged --yes --conflict agent "$path"
		assert_contains "$output" "$REFUSAL"
		grep -q "$VALUE" "$path"
	done
	cowfs apply saved
}

@test "no placeholder is applied over a value in another format, or in a large file" {
	echo "{\"token\": \"$VALUE\"}" >config.json
	{ seq 60000; echo "- $VALUE"; } >large.yml
	sandboxed ". ./.env; sed -i s/$VALUE/\$API_TOKEN/ config.json large.yml" --mask .env
	for path in config.json large.yml; do
		run ! cowfs apply --flagged --yes "$path"
		assert_contains "$output" "$REFUSAL"
	done
}

@test "no keep rule copies a placeholder over a real value" {
	echo "API_TOKEN=$VALUE" >settings.ini
	run cowfs run --mask .env --keep settings.ini cp .env settings.ini
	assert_contains "$output" "$REFUSAL"
	assert_file settings.ini "API_TOKEN=$VALUE"
}

@test "no commit brings a masked file into the real repository" {
	sandboxed 'echo more >>notes.txt; git add -A; git commit -qm All' --mask .env
	run ! cowfs apply --commits --flagged
	assert_contains "$output" "$REFUSAL"
	cowfs apply --squash
	assert_equal "$(git log --all --format=%s -- .env; git ls-files .env)" ''
	assert_file .env PORT=3000 "API_TOKEN=$VALUE"
}

@test "no branch brings a masked file into the real repository" {
	sandboxed 'git switch -qc side; git add .env; git commit -qm Env' --mask .env
	run ! cowfs apply --refs --flagged
	assert_contains "$output" "$REFUSAL"
}

@test "the summary offers --mask before --show" {
	run cowfs run cat .env
	assert_contains "$output" '--mask ./.env, or with its secrets --show ./.env'
}
