#!/usr/bin/env bats
# A rule to hide either hides or warns.
# shellcheck disable=SC2088 # cowfs expands the tilde

load helpers

setup() {
	require_sandbox
	setup_box
	mkdir -p ~/.config/cowfs ~/Documents
	echo secret >~/Documents/f
}

# warnings [RUN-OPTION...]
warnings() {
	{ cowfs policy "$@" . >/dev/null; } 2>&1
}

@test "brackets in a pattern also match themselves" {
	mkdir ~/'Tax [2024]' ~/'Tax 2' 'src/[id]'
	touch ~/'Tax [2024]/f' 'src/[id]/a.key' 'src/[id]/a.txt' 'docs/scan [1].pdf'
	run -0 sandboxed 'ls ~ docs src/\[id]' --hide '~/Tax [2024]' --hide 'src/[id]/*.key' --hide '* [1].pdf'
	assert_lines "$output" "$HOME:" Documents project '' docs: guide.md '' 'src/[id]:' a.txt
}

@test "a rule that just misses a file names it" {
	for value in '~/documents' '~/Documnets' '~/Documents;' '~/Documents:~/Pictures' \
		'~/Pictures:~/Documents' '~/"Documents"' '~/Documents (private)' '~/Documents#tax' \
		'~/Documents // tax' '~/Documents.' '~Documents' Documents '~/doc*' '"~/documents" ' \
		/home/me/Documents /Users/me/documents %HOME%/Documents './~/Documents' '- ~/Documents'; do
		assert_equal "$(warnings --hide "$value")" \
			"cowfs: command line: 'hide = $value' hides nothing; did you mean '~/Documents'?"
	done
	mkdir ~/$'Cafe\xcc\x81'
	assert_contains "$(warnings --hide $'~/Caf\xc3\xa9')" 'hides nothing'
	assert_contains "$(warnings --hide '~/documents/F')" "'~/Documents/f'"
	assert_contains "$(warnings --hide '~/Documents/*:~/Pictures/*')" "'~/Documents/f'"
	assert_contains "$(cd src && warnings --hide ./main.c)" "'~/project/src/main.c'"
	assert_contains "$(warnings --hide Main.c)" "'~/project/src/main.c'"
	assert_contains "$(warnings --hide '*.MD')" "'~/project/docs/guide.md'"
	assert_contains "$(warnings --hide notes.txt/)" "'~/project/notes.txt'"
	assert_contains "$(cd src && warnings --ro Main.c)" "protects nothing; did you mean '~/project/src/main.c'"
}

@test "the warning covers both config files, and a quiet run prints it" {
	echo 'hide = ~/documents' >~/.config/cowfs/config
	echo 'hide = ./Docs' >.cowfs
	run -0 sandboxed true
	assert_contains "${lines[0]}" "config:1: 'hide = ~/documents' hides nothing"
	assert_contains "${lines[1]}" ".cowfs:1: 'hide = ./Docs' hides nothing"
}

@test "a rule for a file that is simply not there draws no warning" {
	mkdir ~/tax2023 ~/My ~/'My Files' env ~/.SSH
	touch config.c
	for value in '~/Pictures' '~/tax2024' '~/Documents/other' '~/My Files/other' .env ./config.h \
		'*.sqlite' '* copy.txt' 'docs/* copy.txt' '~/Documents' '*.md' /nowhere/at/all; do
		assert_equal "$(warnings --hide "$value")" ''
	done
	assert_equal "$(warnings --hide '~/documents' --hide '~/Documents')" ''
}

@test "a config under a near name is pointed out, and a backup is not" {
	touch ~/.config/cowfs/config.{bak,orig}
	assert_equal "$(warnings)" ''
	for file in ~/.config/cowfs/config.{ini,txt} ~/.config/cowfs.conf ~/.cowfsrc "$PROJECT/.cowfs.ini"; do
		echo 'hide = docs' >"$file"
		assert_contains "$(warnings)" "$file: this file has no effect"
		rm "$file"
	done
}

@test "** hides at any depth in a system directory" {
	[[ -s /etc/passwd && -d /usr/share/git-core/templates ]] || skip "git's templates are elsewhere"
	rules=(--hide '/etc/**/passwd' --hide '/usr/sh*/**/templates/desc*')
	run -0 sandboxed 'cat /etc/passwd /usr/share/git-core/templates/description 2>/dev/null || :' "${rules[@]}"
	assert_equal "$output" ''
	sandboxed 'grep -q . /usr/share/git-core/templates/info/exclude' "${rules[@]}"
	assert_contains "$(cowfs policy "${rules[@]}" /etc/passwd)" '/etc/passwd: hidden'
}

@test "a rule with too many matches in system directories stops the run" {
	run -125 cowfs run --hide '/usr/**/*.*' true
	assert_contains "$output" 'would need over 1700 mounts'
}

@test "pnpm's and Anthropic's tokens are hidden, and claude keeps its own" {
	mkdir -p ~/.config/pnpm ~/.config/anthropic/credentials
	echo '//registry.example.test/:_authToken=s3cret' >~/.config/pnpm/auth.ini
	printf '_auth:\n  https://registry.example.test:\n    "@":\n      authToken: s3cret\n' >~/.config/pnpm/config.yaml
	echo s3cret >~/.config/anthropic/credentials/default.json
	assert_equal "$(sandboxed 'grep -rl s3cret ~/.config || :')" ''
	echo 'storeDir: /srv/store' >~/.config/pnpm/config.yaml
	sandboxed 'grep -q storeDir ~/.config/pnpm/config.yaml
		echo fresh >>~/.config/anthropic/credentials/default.json' --profile claude
	assert_file ~/.config/anthropic/credentials/default.json s3cret fresh
}

@test "on a disk that tells letter cases apart, so do the rules" {
	echo one | tee .env .ENV secret >SECRET
	sandboxed 'cat .ENV SECRET; test ! -e .env -a ! -e secret; mkdir .VSCODE; echo {} >.VSCODE/tasks.json' --hide secret
	refute_contains "$(flags_of .VSCODE/tasks.json)" autorun
}

@test "fixtures in installed packages are no secrets" {
	fixtures=(node_modules/tls/test node_modules/.pnpm/a@1/node_modules/a/test .venv/lib/python3.12/site-packages/b
		~/go/pkg/mod/example.com/c@v1.0.0/testdata ~/.cargo/registry/src/index-6f17/d-0.1.0)
	own=(node_modules node_modules/.cache/app pkg/mod/app src)
	for dir in "${fixtures[@]}" "${own[@]}"; do
		mkdir -p "$dir"
		printf -- '-----BEGIN PRIVATE KEY-----\nsample\n' | tee "$dir/.env" >"$dir/test.key"
	done
	assert_lines "$(sandboxed "for dir in ${fixtures[*]} ${own[*]}; do
		cat \$dir/.env \$dir/test.key 2>/dev/null | grep -c sample || true; done" | xargs)" '2 2 2 2 2 0 0 0 0'

	make_project "$PROJECT/node_modules/tls/example"
	echo TOKEN=1 >.env
	sandboxed 'test ! -e .env'
}

@test "what only looks like a fixture stays hidden" {
	hidden=(gems/billing/deploy/eu-1/.env lib/python3-tools/x/test/.env node_modules/{,@my/}app/.env
		node_modules/app/test/{.netrc,.git-credentials,.npmrc,a.kdbx})
	shown=(gems/rack-3.0.1/test/.env lib/python3.12/test/.env ~/go/pkg/mod/example.com/c@v1.0.0/{.netrc,.npmrc})
	for file in "${hidden[@]}" "${shown[@]}"; do
		install -D /dev/stdin "$file" <<<_authToken=made-up
	done
	assert_lines "$(sandboxed "grep -sl made-up ${hidden[*]} ${shown[*]} || true")" "${shown[@]}"
}

@test "a secret that is moved or linked into a package stays hidden" {
	mkdir -p config other/app node_modules/mine
	echo TOKEN=1 | tee config/.env other/app/.env >node_modules/mine/settings
	ln -s node_modules/mine/settings .env
	moved='node_modules/config/.env site-packages/app/.env node_modules/mine/settings'
	assert_equal "$(sandboxed "mv config node_modules/; mv other site-packages
		cat $moved 2>/dev/null || true")" ''
	cowfs apply --flagged --yes
	assert_file node_modules/config/.env TOKEN=1
	assert_file site-packages/app/.env TOKEN=1
	assert_equal "$(sandboxed "cat $moved 2>/dev/null || true")" ''
}
