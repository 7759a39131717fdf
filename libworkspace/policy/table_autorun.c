#include "policy/tables.h"

/* Each reason completes a sentence that starts with the file's name. */
const struct rule_group autorun_groups[] = {
	{ "runs in every new shell", 0,
	  "~/.profile ~/.profile.d ~/.bashrc ~/.bashrc.* ~/.bash_profile ~/.bash_login "
	  "~/.bash_logout ~/.bash_aliases ~/.bash_functions ~/.bash_env ~/.bash_completion* "
	  "~/.local/share/bash-completion ~/.bash_it ~/.aliases ~/.inputrc ~/.zsh ~/.zfunc "
	  "~/.oh-my-zsh ~/.zprezto ~/.p10k.zsh ~/.fzf.bash ~/.fzf.zsh ~/.config/zsh "
	  "~/.config/bash ~/.config/fish ~/.config/nushell ~/.config/powershell ~/.config/elvish "
	  "~/.config/starship.toml ~/.cshrc ~/.tcshrc ~/.login ~/.logout ~/.kshrc ~/.mkshrc "
	  "~/.zsh_aliases ~/.bash_prompt ~/.exports ~/.functions "
	  "~/.xonshrc ~/.cargo/env ~/.nvm/nvm.sh ~/.sdkman/bin" },
	{ "runs in every new shell", IF_OWN,
	  ".zshenv .zprofile .zshrc .zshrc.local .zlogin .zlogout" },
	{ "runs when you log in", 0,
	  "~/.config/autostart ~/.config/autostart-scripts ~/.config/systemd "
	  "~/.local/share/systemd ~/.config/containers/systemd ~/.config/environment.d "
	  "~/.pam_environment ~/.xinitrc ~/.xprofile ~/.xsession ~/.xsessionrc ~/.xserverrc "
	  "~/.config/plasma-workspace ~/.local/share/gnome-shell/extensions ~/.i3 ~/.config/i3 "
	  "~/.config/sway ~/.config/hypr ~/.config/niri ~/.config/awesome ~/.config/bspwm "
	  "~/.config/openbox ~/.config/waybar" },
	{ "tells the desktop what to start", 0,
	  "~/.local/share/applications ~/.local/share/dbus-1 ~/.local/share/thumbnailers "
	  "~/.config/mimeapps.list ~/.local/share/flatpak/overrides ~/.mailcap ~/.forward "
	  "~/.procmailrc" },
	{ "is obeyed by your terminal", 0,
	  "~/.tmux.conf ~/.tmux ~/.config/tmux ~/.screenrc ~/.config/zellij ~/.config/kitty "
	  "~/.config/alacritty ~/.config/ghostty ~/.config/foot ~/.config/wezterm ~/.wezterm.lua" },
	{ "lets others log in as you", 0,
	  "~/.ssh/authorized_keys* ~/.rhosts ~/.shosts ~/.k5login" },
	{ "is obeyed by ssh or gpg", 0,
	  "~/.ssh/config ~/.ssh/config.d ~/.ssh/rc ~/.ssh/environment ~/.gnupg/*.conf" },
	{ "is a program on your PATH", IF_FILE,
	  "~/bin/* ~/.local/bin/* ~/.cargo/bin/* ~/go/bin/* ~/.bun/bin/* ~/.deno/bin/* "
	  "~/.npm-global/bin/* ~/.docker/cli-plugins/*" },

	{ "is a git hook", IF_NO_SAMPLE, ".git/hooks .git/modules/**/hooks" },
	{ "is a git hook", IF_OWN,
	  ".githooks .husky .lefthook lefthook.yml .lefthook.yml lefthook-local.yml "
	  ".pre-commit-config.yaml" },
	{ "is git config, which can name programs", 0,
	  "~/.gitconfig ~/.gitconfig.* ~/.config/git/config" },
	{ "is a git hook", 0, "~/.config/git/hooks ~/.git-templates ~/.git-template" },
	{ "is git config, which can name programs", IF_FILE,
	  ".git/config .git/config.worktree .git/commondir .git/modules/**/config "
	  ".git/worktrees/*/config.worktree" },
	{ "points git at another repository", IF_FILE, ".git" },
	{ "makes a bare repository, whose config git obeys", IF_FILE | IF_OUTSIDE_GIT | IF_OWN,
	  "HEAD" },
	{ "belongs to a bare repository, which git obeys", IF_OUTSIDE_GIT | IF_OWN | IF_NO_SAMPLE,
	  "?*.git/config ?*.git/hooks" },
	{ "belongs to a bare repository, which git obeys",
	  IF_IN_BARE_REPOSITORY | IF_OUTSIDE_GIT | IF_OWN | IF_NO_SAMPLE, "config hooks" },
	{ "is obeyed by Mercurial or Jujutsu", IF_OWN,
	  "~/.hgrc .hg/hgrc ~/.config/jj .jj/repo/config.toml" },

	{ "runs when you enter the directory", IF_OWN,
	  ".envrc .envrc.local .autoenv mise.toml .mise.toml mise.local.toml .mise.local.toml" },
	{ "runs when you enter a directory", 0,
	  "~/.direnvrc ~/.config/direnv ~/.local/share/direnv/allow ~/.config/mise" },
	{ "is obeyed by your editor", 0,
	  "~/.vimrc ~/.gvimrc ~/.vim ~/.config/vim ~/.config/nvim ~/.local/share/nvim/site "
	  "~/.local/share/nvim/lazy ~/.emacs ~/.emacs.el ~/.emacs.d ~/.config/emacs ~/.doom.d "
	  "~/.config/doom ~/.spacemacs ~/.config/helix ~/.config/zed ~/.config/sublime-text "
	  "~/.config/Code/User ~/.config/VSCodium/User ~/.config/Cursor/User ~/.vscode-server "
	  "~/.config/JetBrains ~/.local/share/JetBrains" },
	{ "is obeyed by your editor", IF_OWN,
	  ".vscode *.code-workspace .idea .run .zed .helix .exrc .nvimrc .nvim.lua .lazy.lua "
	  ".lvimrc .dir-locals.el .devcontainer .devcontainer.json" },
	{ "runs in CI", IF_OWN,
	  ".github/workflows .github/actions .gitlab-ci.yml .gitlab/ci .gitea/workflows "
	  ".forgejo/workflows .circleci .buildkite .woodpecker .woodpecker.yml .drone.yml "
	  ".travis.yml .cirrus.yml Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml "
	  "appveyor.yml .appveyor.yml cloudbuild.yaml" },
	{ "is obeyed by a package manager or build tool", IF_OWN,
	  ".npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs .cargo/config .cargo/config.toml" },
	{ "is obeyed by a package manager or build tool", 0,
	  "~/.bunfig.toml ~/.config/pnpm/rc ~/.config/pip ~/.pip/pip.conf ~/.config/uv/uv.toml "
	  "~/.condarc ~/.config/go/env ~/.cargo/config ~/.cargo/config.toml ~/.gemrc "
	  "~/.bundle/config ~/.m2/settings.xml ~/.gradle/init.d ~/.gradle/init.gradle* "
	  "~/.gradle/gradle.properties ~/.bazelrc ~/.curlrc ~/.wgetrc" },
	{ "can name programs for a cloud or container tool", 0,
	  "~/.aws/config ~/.kube/config ~/.docker/config.json ~/.config/gh/config.yml" },
	{ "runs when an interpreter or debugger starts", 0,
	  "~/.local/lib/python*/site-packages/*.pth "
	  "~/.local/lib/python*/site-packages/*customize.py ~/.pythonrc ~/.pythonrc.py "
	  "~/.ipython/*/startup ~/.ipython/*/*.py ~/.jupyter/*.py ~/.irbrc ~/.pryrc ~/.psqlrc "
	  "~/.sqliterc ~/.julia/config ~/.config/gdb" },
	{ "runs when an interpreter or debugger starts", IF_OWN,
	  ".gdbinit .lldbinit .pdbrc .Rprofile .ghci" },

	{ "is obeyed by a coding agent", IF_OWN,
	  ".claude/settings*.json .claude/hooks .claude/commands .claude/agents .claude/skills "
	  ".claude/rules .claude/output-styles .mcp.json .codex/config.toml .codex/hooks.json "
	  ".codex/rules .codex/skills .agents .gemini/settings.json .gemini/commands "
	  ".gemini/agents .gemini/skills .gemini/policies .gemini/system.md .gemini/.env "
	  ".github/copilot .github/skills "
	  ".gemini/extensions .opencode opencode.json opencode.jsonc .aider.conf.yml "
	  ".aider.model.settings.yml .cursor .cursorrules .windsurf .windsurfrules .clinerules "
	  ".continue .kiro .roo .claude/plugins "
	  ".github/copilot-instructions.md .github/instructions .github/agents .github/hooks" },
	{ "is obeyed by a coding agent", 0,
	  "~/.claude/settings*.json ~/.claude/hooks ~/.claude/commands ~/.claude/agents "
	  "~/.claude/skills ~/.claude/plugins ~/.claude/local ~/.claude/*.sh ~/.codex/config.toml "
	  "~/.codex/hooks.json ~/.codex/prompts ~/.gemini/trustedFolders.json ~/.config/opencode "
	  "~/.copilot/settings.json ~/.copilot/mcp-config.json ~/.copilot/hooks "
	  "~/.claude/*.py ~/.claude/*.js ~/.gemini/trusted_hooks.json ~/.gemini/acknowledgments "
	  "~/.copilot/installed-plugins/* "
	  "~/.copilot/agents ~/.copilot/skills ~/.copilot/*.md ~/.aider/*.env" },
	{ "holds an agent's servers, hooks and permissions", IF_FILE | IF_SETTINGS_DIFFER,
	  "~/.claude.json ~/.claude/.claude.json" },
	{ "is an agent's memory or instructions", IF_OWN,
	  "CLAUDE.md CLAUDE.local.md AGENTS.md AGENTS.override.md GEMINI.md .claude/agent-memory" },
	{ "is an agent's memory or instructions", 0,
	  "~/.claude/projects/*/memory ~/.codex/memories ~/.gemini/tmp/*/memory" },

	{ "is cowfs's own config", 0, "~/.config/cowfs .cowfs" },
	{ 0 },
};
