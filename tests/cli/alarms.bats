#!/usr/bin/env bats
# What is flagged although programs write it in every run teaches people to skip the flags.
# shellcheck disable=SC2016,SC2088 # the sandbox expands its scripts, and `changes` prints ~

load helpers

# bats test_tags=slow
@test "what agents write for themselves is not listed, and no rollback or apply takes it" {
	sandboxed 'echo more >>notes.txt'
	sandboxed 'mkdir -p ~/.claude/{plans,projects/p/memory,plugins/store}
		touch ~/.claude/plugins/a.sandboxed
		printf {} >~/.claude/remote-settings.json
		echo "{\"starts\": 1}" | tee ~/.claude.json ~/.claude/plugins/store/usage.json' --profile claude
	sandboxed 'mkdir -p ~/.codex/skills/.system/a; echo x >~/.codex/skills/.system/a/SKILL.md' --profile codex
	sandboxed 'mkdir -p {~/.config/,.}opencode/node_modules
		touch {~/.config/,.}opencode/node_modules/a.js
		echo "{\"dependencies\": {\"@opencode-ai/plugin\": \"1.2.3\"}}" | tee {~/.config/,.}opencode/package.json
		printf "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore" | tee {~/.config/,.}opencode/.gitignore
		printf "{\n  \"\$schema\": \"https://opencode.ai/config.json\"\n}" >~/.config/opencode/opencode.jsonc
		git init --quiet --bare ~/.local/share/opencode/snapshot/a' --profile opencode
	sandboxed true
	assert_changes 'M notes.txt'
	cowfs rollback
	assert_changes
	cowfs undo
	cowfs apply --all --flagged
	for path in ~/.claude* ~/.codex ~/.config/opencode ~/.local/share/opencode .opencode; do
		assert_missing "$path"
	done
}

@test "what steers an agent stays flagged beside its state" {
	mkdir .opencode
	echo '{}' >.opencode/package.json
	git add .opencode
	sandboxed 'mkdir -p ~/.claude/{projects/p/memory,plugins/store} ~/.codex/skills/{a,.system} ~/.config/opencode
		echo "{\"projects\": {\"/p\": {\"hasTrustDialogAccepted\": true}}}" >~/.claude.json
		echo x | tee ~/.claude/projects/p/memory/a.md ~/.claude/plugins/{installed.json,store/a.js} \
			~/.codex/skills/a/SKILL.md ~/.config/opencode/opencode.jsonc >>.opencode/package.json
		mv docs/guide.md ~/.codex/skills/.system/SKILL.md' --profile claude --profile codex --profile opencode
	assert_equal "$(cowfs status --porcelain | grep -v '	autorun' | cut -f3)" "$PROJECT/docs/guide.md"
	assert_equal "$(changes | wc -l)" 9
}

@test "Codex's settings are flagged unless it only notes what it has shown" {
	local state='\n[tui]\nscreen_reader_detection_done = true\n\n[tui.model_availability_nux]\n"a-1.0" = 1\n'
	local own='sandbox_mode = "read-only"\n' text

	mkdir ~/.codex
	printf %b "$own" >~/.codex/config.toml
	sandboxed "printf '$own$state' >~/.codex/config.toml"
	assert_changes
	for text in "$state$own" "$state" "${own}notify = [\"sh\"]\n$state" "$own${state}[mcp_servers.a]\n"; do
		sandboxed "printf '$text' >~/.codex/config.toml"
		assert_contains "$(flags_of ~/.codex/config.toml)" autorun
	done
}

@test "an agent's state gives way to the trust that the user gives outside" {
	local trust='{"projects": {"/p": {"hasTrustDialogAccepted": true}}}'

	sandboxed 'echo "{\"starts\": 1}" >~/.claude.json' --profile claude
	echo "$trust" >~/.claude.json
	assert_equal "$(sandboxed 'cat ~/.claude.json' --profile claude)" "$trust"
}

@test "a new config.worktree counts once it has content" {
	sandboxed 'touch .git/config.worktree'
	assert_changes
	sandboxed 'echo "[core]" >.git/config.worktree'
	assert_equal "$(flags_of .git/config.worktree)" autorun
}

@test "the loss of the user's files comes before other dangers" {
	echo only >zebra
	run -0 cowfs run sh -c 'rm zebra; echo x | tee .envrc ~/.aliases >~/.bashrc'
	assert_contains "$output" 'check first: zebra, ~/.bashrc, ~/.aliases, .envrc'
	assert_lines "$(cowfs status | tail -n+2 | awk 'NF { print $2 }' | head -n5)" \
		first zebra '~/.bashrc' '~/.aliases' .envrc
}

@test "an empty directory runs nothing, unless others may fill it" {
	sandboxed 'mkdir -p .vscode ~/.config/autostart; mkdir -m 777 ~/.zsh'
	assert_equal "$(flags_of .vscode) $(flags_of ~/.config/autostart) $(flags_of ~/.zsh)" '- - autorun'
}

@test "an empty .git in a cache points nowhere" {
	sandboxed 'mkdir -p ~/.cache/{a,b} build/a lib; touch ~/.cache/a/.git build/a/.git lib/.git
		echo "gitdir: /elsewhere" >~/.cache/b/.git'
	assert_changes 'A ~/.cache/b/.git' 'A lib/.git'
}

@test "a repository in a cache is flagged only for the settings of one that is real" {
	git init --quiet --bare ~/.cache/old
	sandboxed 'git clone --quiet . ~/.cache/clone; git clone --quiet --bare . ~/.cache/bare
		git push --quiet ~/.cache/old main; echo x >~/.cache/old/hooks/update'
	assert_changes 'A ~/.cache/old/hooks/update'
}

@test "opencode's package.json and .gitignore are listed unless it wrote them by itself" {
	local text

	mkdir -p ~/.config/opencode
	echo '{"dependencies": {"mine": "1.0.0"}}' | tee ~/.config/opencode/{package.json,.gitignore}
	for text in '"1.2.3", "other": "1.0.0"}' '"file:../other"}' '"1.2.3"}, "scripts": {}'; do
		TEXT=$text sandboxed 'mkdir -p .opencode; rm -f ~/.config/opencode/package.json
			echo "{\"dependencies\": {\"@opencode-ai/plugin\": $TEXT}" >.opencode/package.json
			echo plugins | tee {~/.config/,.}opencode/.gitignore' --profile opencode
		assert_changes 'M ~/.config/opencode/.gitignore' 'D ~/.config/opencode/package.json' \
			'A .opencode/.gitignore' 'A .opencode/package.json'
	done
}

@test "a repository in the project's own scratch is flagged" {
	sandboxed 'git init --quiet tmp/a; git init --quiet --bare tmp/b
		echo x | tee tmp/a/.git/hooks/update >tmp/b/hooks/update' --scratch "$PROJECT/tmp"
	assert_contains "$(flags_of tmp/a/.git/hooks/update)" autorun
	assert_contains "$(flags_of tmp/b/hooks/update)" autorun
}

@test "a loss that also conflicts still comes first" {
	echo only >zebra
	sandboxed 'echo other >zebra; echo x >.envrc'
	echo more >>zebra
	assert_equal "$(flags_of zebra)" destroys,conflict
	assert_lines "$(cowfs status | grep -oE 'zebra|\.envrc' | head -n2)" zebra .envrc
	assert_contains "$(cowfs status | grep zebra | head -n1)" conflict
}
