#include "policy/tables.h"

const struct rule_group secret_groups[] = {
	{ "SSH and GPG keys", WITH_DEEP_LINKS,
	  "~/.ssh ~/.gnupg ~/.config/sops ~/.config/age ~/.minisign" },
	{ "cloud credentials", 0,
	  "~/.aws ~/.azure ~/.config/gcloud ~/.gsutil ~/.boto ~/.s3cfg ~/.oci ~/.aliyun "
	  "~/.config/doctl ~/.config/hcloud ~/.config/scw ~/.config/linode-cli ~/.config/openstack "
	  "~/.config/rclone ~/.fly/config.yml ~/.netlify ~/.config/netlify "
	  "~/.local/share/com.vercel.cli ~/.wrangler/config ~/.config/.wrangler ~/.cloudflared "
	  "~/.config/configstore/firebase-tools.json ~/.config/stripe ~/.databrickscfg "
	  "~/.terraformrc ~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json "
	  "~/.vault-token ~/.railway/config.json ~/.config/neon/credentials.json "
	  "~/.config/neonctl/credentials.json ~/.supabase/access-token ~/.modal.toml" },
	{ "Kubernetes and container credentials", 0,
	  "~/.kube ~/.talos ~/.config/argocd ~/.minikube/*.key ~/.config/helm/registry "
	  "~/.config/helm/repositories.yaml ~/.docker/config.json ~/.docker/contexts ~/.dockercfg "
	  "~/.docker/machine ~/.config/containers/auth.json" },
	{ "forge logins", 0,
	  "~/.config/gh ~/.config/hub ~/.config/glab-cli ~/.config/tea ~/.git-credentials "
	  "~/.config/git/credentials ~/.git-credential-cache ~/.cache/git/credential ~/.gcm "
	  "~/.gitcookies ~/.subversion/auth" },
	{ "registry and model hub tokens", 0,
	  "~/.cache/huggingface/token ~/.cache/huggingface/stored_tokens ~/.huggingface/token "
	  "~/.config/huggingface/token ~/.kaggle ~/.config/kaggle ~/.cargo/credentials "
	  "~/.cargo/credentials.toml "
	  "~/.gem/credentials ~/.local/share/gem/credentials ~/.config/pypoetry/auth.toml "
	  "~/.local/share/uv/credentials ~/.composer/auth.json ~/.config/composer/auth.json "
	  "~/.m2/settings-security.xml ~/.config/dart/pub-credentials.json ~/.ollama/id_ed25519" },
	{ "passwords", 0,
	  "~/.netrc ~/.authinfo ~/.authinfo.gpg ~/.pgpass ~/.my.cnf ~/.mylogin.cnf ~/.msmtprc "
	  "~/.fetchmailrc ~/.mbsyncrc ~/.offlineimaprc ~/.config/aerc/accounts.conf "
	  "~/.Xauthority ~/.ICEauthority" },
	{ "password stores and keyrings", 0,
	  "~/.password-store ~/.passage ~/.local/share/gopass ~/.local/share/keyrings "
	  "~/.gnome2/keyrings ~/.local/share/kwalletd ~/.local/share/python_keyring ~/.pki "
	  "~/.local/share/pki ~/.op ~/.1password ~/.config/op ~/.config/1Password "
	  "~/.config/Bitwarden* ~/.config/keepassxc ~/.local/share/rbw ~/.lpass" },
	{ "a password database", IF_FILE | IF_NO_CHECKSUM, "*.kdbx" },
	{ "browser profiles", 0,
	  "~/.mozilla ~/.config/mozilla ~/.cache/mozilla ~/.librewolf ~/.zen "
	  "~/.config/google-chrome* ~/.cache/google-chrome ~/.config/chromium ~/.cache/chromium "
	  "~/.config/BraveSoftware ~/.config/microsoft-edge* ~/.config/vivaldi ~/.config/opera "
	  "~/.local/share/qutebrowser ~/.local/share/epiphany" },
	{ "mail and chat profiles", 0,
	  "~/.thunderbird ~/.local/share/evolution ~/.config/evolution ~/.local/share/geary "
	  "~/.claws-mail ~/Maildir ~/.config/Signal ~/.config/Slack ~/.config/discord "
	  "~/.config/Element ~/.local/share/TelegramDesktop" },
	{ "data of Flatpak and Snap applications", 0,
	  "~/.var/app ~/snap/firefox ~/snap/chromium ~/snap/brave ~/snap/thunderbird "
	  "~/snap/bitwarden" },
	{ "shell and REPL histories", IF_FILE,
	  "~/.*_history ~/.history ~/.histfile ~/.zhistory ~/.Rhistory ~/.lesshst ~/.viminfo "
	  "~/.dbshell ~/.config/zsh/.zsh_history ~/.local/share/fish/fish_history "
	  "~/.config/nushell/history.* ~/.local/state/*/history ~/.local/state/*_history "
	  "~/.*_history-*.tmp ~/.*_history.* ~/.local/share/zsh/*history ~/.cache/zsh/*history "
	  "~/.local/state/lesshst ~/.ipython/*/history.sqlite ~/.julia/logs/repl_history.jl" },
	{ "shell and REPL histories", 0,
	  "~/.local/share/atuin ~/.local/share/mcfly ~/.local/state/nvim/shada "
	  "~/.local/share/powershell/PSReadLine ~/.mongodb/mongosh" },
	{ "other agents' logins", 0,
	  "~/.config/github-copilot ~/.config/cursor/auth.json ~/.qwen/oauth_creds.json "
	  "~/.local/share/amp/secrets.json ~/.config/goose/secrets.yaml "
	  "~/.config/io.datasette.llm/keys.json ~/.config/Code/User/globalStorage "
	  "~/.config/Cursor/User/globalStorage" },
	{ "environment files", IF_FILE | IF_NO_SAMPLE | IF_NO_FIXTURE, ".env .env.*" },
	{ "passwords", IF_FILE | IF_NO_CHECKSUM, ".netrc .git-credentials" },
	{ "a private key", IF_FILE | IF_HOLDS_KEY | IF_NO_FIXTURE,
	  "*.pem *.key id_rsa id_dsa id_ecdsa id_ed25519" },
	{ "a token or password", IF_FILE | IF_HOLDS_LOGIN | IF_NO_CHECKSUM,
	  ".npmrc .pypirc .yarnrc.yml ~/.config/pnpm/rc ~/.bunfig.toml ~/.config/pip/pip.conf "
	  "~/.config/pnpm/auth.ini ~/.config/pnpm/config.yaml ~/.config/.bunfig.toml .yarnrc "
	  "~/.pip/pip.conf ~/.config/uv/uv.toml ~/.m2/settings.xml ~/.gradle/gradle.properties "
	  "~/.config/cowfs/config" },
	{ 0 },
};

#define NAME "[^/]+"
#define RELEASE NAME "-[0-9]+\\.[0-9][^/]*"

/* clang-format off */
const char checksummed_packages[] = "/("
	"pkg/mod/(" NAME "/)*" NAME "@v[0-9][^/]*|"
	"registry/src/" NAME "-[0-9a-f]+/" RELEASE ")/";

const char installed_packages[] = "/("
	"node_modules/[^./][^/]*|"
	"(site|dist)-packages/" NAME "|"
	"lib/python3\\.[0-9]+t?/test|"
	"uv/archive-v[0-9]+/" NAME "|"
	"\\.cargo/git/checkouts/" NAME "|"
	"gems/" RELEASE "|"
	"\\.bun/install/cache/" NAME "|"
	"\\.nuget/packages/" NAME "|"
	"\\.pub-cache/hosted/" NAME ")/";
/* clang-format on */

const char copied_env_files[] = "/node_modules/(@" NAME "/)?" NAME "/\\.env(\\.[^/]*)?$";

const struct rule_group scratch_groups[] = {
	{ "caches", 0, "~/.cache" },
	{ "package manager caches", 0,
	  "~/.npm ~/.node-gyp ~/.pnpm-store ~/.local/share/pnpm/store ~/.local/state/pnpm "
	  "~/.yarn/berry ~/.bun/install/cache ~/.cargo/registry ~/.cargo/git "
	  "~/.cargo/.package-cache* ~/.cargo/.global-cache* ~/.rustup/downloads ~/.rustup/tmp "
	  "~/go/pkg ~/.config/go/telemetry ~/.m2/repository ~/.m2/wrapper ~/.gradle/caches "
	  "~/.gradle/daemon ~/.gradle/native ~/.gradle/wrapper ~/.ivy2/cache ~/.nuget/packages "
	  "~/.gem/specs ~/.bundle/cache ~/.composer/cache ~/.pub-cache/hosted ~/.hex/packages "
	  "~/.cabal/packages ~/.conda/pkgs ~/.local/share/virtualenv ~/.ccache" },
	{ 0 },
};

const struct relocation relocations[] = {
	{ "~/.config", "XDG_CONFIG_HOME" },
	{ "~/.cache", "XDG_CACHE_HOME" },
	{ "~/.local/share", "XDG_DATA_HOME" },
	{ "~/.local/state", "XDG_STATE_HOME" },
	{ "~/.gnupg", "GNUPGHOME" },
	{ "~/.password-store", "PASSWORD_STORE_DIR" },
	{ "~/.aws", "AWS_SHARED_CREDENTIALS_FILE" },
	{ "~/.azure", "AZURE_CONFIG_DIR" },
	{ "~/.config/gcloud", "CLOUDSDK_CONFIG" },
	{ "~/.config/gcloud", "GOOGLE_APPLICATION_CREDENTIALS" },
	{ "~/.kube", "KUBECONFIG" },
	{ "~/.docker", "DOCKER_CONFIG" },
	{ "~/.config/gh", "GH_CONFIG_DIR" },
	{ "~/.cache/huggingface", "HF_HOME" },
	{ "~/.cache/huggingface/token", "HF_TOKEN_PATH" },
	{ "~/.config/pnpm", "PNPM_CONFIG_HOME" },
	{ "~/.config/anthropic", "ANTHROPIC_CONFIG_DIR" },
	{ "~/.cargo", "CARGO_HOME" },
	{ "~/go", "GOPATH" },
	{ "~/.netrc", "NETRC" },
	{ "~/.pgpass", "PGPASSFILE" },
	{ "~/.history", "HISTFILE" },
	{ "~/.gitconfig", "GIT_CONFIG_GLOBAL" },
	{ "~/.bash_env", "BASH_ENV" },
	{ "~/.pythonrc", "PYTHONSTARTUP" },
	{ "~/.claude", "CLAUDE_CONFIG_DIR" },
	{ "~/.codex", "CODEX_HOME" },
	{ "~/.copilot", "COPILOT_HOME" },
	{ 0 },
};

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
	{ "is obeyed by a coding agent", IF_NO_STATE,
	  "~/.claude/settings*.json ~/.claude/hooks ~/.claude/commands ~/.claude/agents "
	  "~/.claude/remote-settings.json "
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

/* For the agents that work with any provider. */
#define PROVIDER_KEYS                                                                              \
	"ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY "            \
	"OPENROUTER_API_KEY DEEPSEEK_API_KEY GROQ_API_KEY MISTRAL_API_KEY XAI_API_KEY"
#define PROVIDER_HOSTS                                                                             \
	"api.anthropic.com api.openai.com generativelanguage.googleapis.com openrouter.ai "        \
	"api.deepseek.com api.groq.com api.mistral.ai api.x.ai"

/* As it starts, opencode installs its library for plugins in each directory with settings. */
#define OPENCODE_INSTALLS(dir) dir "/node_modules " dir "/package-lock.json " dir "/bun.lock"

/* Settings and memory need no entry: they are staged like any file, and flagged as autorun. */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long lists go on over several lines */
/* clang-format off */
const struct profile profiles[] = {
	{ "claude", "~/.claude/.credentials.json ~/.claude/history.jsonl "
		"~/.config/anthropic/credentials", {
		[OPTION_SHOW] = "~/.claude ~/.local/bin/claude ~/.local/share/claude "
			"~/.config/anthropic",
		[OPTION_KEEP] = "~/.claude/.credentials.json ~/.claude/history.jsonl "
			"~/.claude/projects ~/.claude/sessions ~/.config/anthropic/credentials",
		[OPTION_SCRATCH] = "~/.claude.json.* ~/.claude/backups ~/.claude/cache "
			"~/.claude/debug ~/.claude/file-history ~/.claude/ide ~/.claude/paste-cache "
			"~/.claude/rm-guard ~/.claude/session-env ~/.claude/sessions/[0-9]*.json "
			"~/.claude/sessions/*.key ~/.claude/shell-snapshots ~/.claude/statsig "
			"~/.claude/telemetry ~/.claude/todos ~/.local/state/claude "
			"~/.claude/plugins/store/*.json",
		[OPTION_ENV] = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL "
			"CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CONFIG_DIR ANTHROPIC_CONFIG_DIR "
			"ANTHROPIC_PROFILE",
		[OPTION_ALLOW_NET] = "api.anthropic.com platform.claude.com claude.ai",
	}, "~/.claude.json ~/.claude.json.* ~/.claude/backups/*",
		.package = "@anthropic-ai/claude-code",
		.own_hosts = "api.anthropic.com platform.claude.com" },
	{ "codex", "~/.codex/auth.json ~/.codex/.credentials.json ~/.codex/history.jsonl", {
		[OPTION_SHOW] = "~/.codex",
		[OPTION_KEEP] = "~/.codex/auth.json ~/.codex/history.jsonl ~/.codex/sessions "
			"~/.codex/session_index.jsonl",
		[OPTION_SCRATCH] = "~/.codex/*.sqlite* ~/.codex/*.db* ~/.codex/.tmp ~/.codex/tmp "
			"~/.codex/cache ~/.codex/log ~/.codex/models_cache.json "
			"~/.codex/shell_snapshots ~/.codex/version.json ~/.codex/installation_id "
			"~/.codex/.*_migration ~/.codex/thread-writer-locks ~/.codex/*.lock "
			"~/.codex/slash_command_usage.json ~/.codex/tui-* ~/.codex/skills/.system "
			"~/.codex/app-server-* ~/.codex/packages/app-server-daemon",
		[OPTION_ENV] = "OPENAI_API_KEY CODEX_API_KEY OPENAI_BASE_URL CODEX_HOME",
		[OPTION_ALLOW_NET] = "chatgpt.com api.openai.com auth.openai.com",
	}, NULL,
		.package = "@openai/codex",
		.own_hosts = "chatgpt.com *.chatgpt.com *.openai.com" },
	{ "gemini", "~/.gemini/oauth_creds.json ~/.gemini/gemini-credentials.json "
		"~/.gemini/*-oauth-tokens*.json ~/.gemini/.env ~/.gemini/cli-browser-profile", {
		[OPTION_SHOW] = "~/.gemini",
		[OPTION_KEEP] = "~/.gemini/oauth_creds.json ~/.gemini/gemini-credentials.json "
			"~/.gemini/*-oauth-tokens*.json ~/.gemini/google_accounts.json ~/.gemini/tmp",
		[OPTION_SCRATCH] = "~/.gemini/history ~/.gemini/installation_id "
			"~/.gemini/projects.json* ~/.gemini/state.json* ~/.gemini/cli-browser-profile "
			"~/.gemini/tmp/bin ~/.gemini/tmp/background-processes ~/.gemini/tmp/*/logs",
		[OPTION_ENV] = "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT",
		[OPTION_ALLOW_NET] = "generativelanguage.googleapis.com cloudcode-pa.googleapis.com "
			"oauth2.googleapis.com",
	}, NULL,
		.package = "@google/gemini-cli",
		.own_hosts = "generativelanguage.googleapis.com cloudcode-pa.googleapis.com" },
	{ "opencode", "~/.local/share/opencode/auth.json ~/.local/share/opencode/mcp-auth.json "
		"~/.local/share/opencode/opencode*.db* ~/.local/state/opencode/prompt-*.jsonl", {
		[OPTION_SHOW] = "~/.local/share/opencode ~/.local/state/opencode ~/.config/opencode "
			"~/.cache/opencode ~/.opencode",
		[OPTION_KEEP] = "~/.local/share/opencode/auth.json ~/.local/share/opencode/storage "
			"~/.local/share/opencode/mcp-auth.json ~/.local/state/opencode/prompt-*.jsonl",
		[OPTION_SCRATCH] = "~/.local/share/opencode/* ~/.local/state/opencode "
			OPENCODE_INSTALLS("~/.config/opencode") " " OPENCODE_INSTALLS(".opencode"),
		[OPTION_ENV] = "OPENCODE_API_KEY " PROVIDER_KEYS,
		[OPTION_ALLOW_NET] = "opencode.ai api.opencode.ai models.opencode.ai models.dev "
			"auth.openai.com chatgpt.com api.githubcopilot.com " PROVIDER_HOSTS,
	}, NULL,
		.package = "opencode-ai",
		.own_hosts = "opencode.ai *.opencode.ai models.dev" },
	{ "aider", "~/.aider/oauth-keys.env", {
		[OPTION_SHOW] = "~/.aider ~/.aider.model.*",
		[OPTION_KEEP] = "~/.aider ./.aider.chat.history.md ./.aider.input.history",
		[OPTION_SCRATCH] = "~/.aider/caches ./.aider.tags.cache.*",
		[OPTION_ENV] = PROVIDER_KEYS,
		[OPTION_ALLOW_NET] = PROVIDER_HOSTS,
	}, "~/.aider.conf.yml",
		.package = NULL },
	{ "copilot", "~/.copilot/config.json ~/.copilot/mcp-oauth-config ~/.copilot/mcp-secrets "
		"~/.copilot/command-history-state.json", {
		[OPTION_SHOW] = "~/.copilot",
		[OPTION_KEEP] = "~/.copilot/config.json ~/.copilot/mcp-oauth-config "
			"~/.copilot/command-history-state.json ~/.copilot/session-state "
			"~/.copilot/session-state/*/files/* ~/.copilot/session-state/*/research/*",
		[OPTION_SCRATCH] = "~/.copilot/logs ~/.copilot/pkg ~/.copilot/*.db* ~/.copilot/*.lock "
			"~/.copilot/ide ~/.copilot/servers ~/.copilot/*-sessions-state* "
			"~/.copilot/session-state/**/*.db* ~/.copilot/session-state/*/*.lock "
			"~/.copilot/session-state/*/inuse.* ~/.copilot/session-state/*/files "
			"~/.copilot/session-state/*/research",
		[OPTION_ENV] = "COPILOT_GITHUB_TOKEN GH_TOKEN COPILOT_HOME COPILOT_PROVIDER_API_KEY "
			"COPILOT_PROVIDER_BEARER_TOKEN",
		[OPTION_ALLOW_NET] = "*.githubcopilot.com api.github.com",
	}, NULL,
		.package = "@github/copilot",
		.own_hosts = "*.githubcopilot.com" },
	{ 0 },
};
/* clang-format on */
/* NOLINTEND(bugprone-suspicious-missing-comma) */
