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
	{ "a password database", IF_FILE, "*.kdbx" },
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
	{ "environment files", IF_FILE | IF_NO_SAMPLE, ".env .env.*" },
	{ "passwords", IF_FILE, ".netrc .git-credentials" },
	{ "a private key", IF_FILE | IF_HOLDS_KEY,
	  "*.pem *.key id_rsa id_dsa id_ecdsa id_ed25519" },
	{ "a token or password", IF_FILE | IF_HOLDS_LOGIN,
	  ".npmrc .pypirc .yarnrc.yml ~/.config/pnpm/rc ~/.bunfig.toml ~/.config/pip/pip.conf "
	  "~/.config/pnpm/auth.ini ~/.config/pnpm/config.yaml ~/.config/.bunfig.toml .yarnrc "
	  "~/.pip/pip.conf ~/.config/uv/uv.toml ~/.m2/settings.xml ~/.gradle/gradle.properties "
	  "~/.config/cowfs/config" },
	{ 0 },
};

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
