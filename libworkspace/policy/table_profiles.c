#include "policy/tables.h"

/* For the agents that work with any provider. */
#define PROVIDER_KEYS                                                                              \
	"ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY GOOGLE_GENERATIVE_AI_API_KEY "            \
	"OPENROUTER_API_KEY DEEPSEEK_API_KEY GROQ_API_KEY MISTRAL_API_KEY XAI_API_KEY"
#define PROVIDER_HOSTS                                                                             \
	"api.anthropic.com api.openai.com generativelanguage.googleapis.com openrouter.ai "        \
	"api.deepseek.com api.groq.com api.mistral.ai api.x.ai"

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
			"~/.claude/telemetry ~/.claude/todos ~/.local/state/claude",
		[OPTION_ENV] = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL "
			"CLAUDE_CODE_OAUTH_TOKEN CLAUDE_CONFIG_DIR ANTHROPIC_CONFIG_DIR "
			"ANTHROPIC_PROFILE",
		[OPTION_ALLOW_NET] = "api.anthropic.com platform.claude.com claude.ai",
	}, "~/.claude.json ~/.claude.json.* ~/.claude/backups/*" },
	{ "codex", "~/.codex/auth.json ~/.codex/.credentials.json ~/.codex/history.jsonl", {
		[OPTION_SHOW] = "~/.codex",
		[OPTION_KEEP] = "~/.codex/auth.json ~/.codex/history.jsonl ~/.codex/sessions "
			"~/.codex/session_index.jsonl",
		[OPTION_SCRATCH] = "~/.codex/*.sqlite* ~/.codex/*.db* ~/.codex/.tmp ~/.codex/tmp "
			"~/.codex/cache ~/.codex/log ~/.codex/models_cache.json "
			"~/.codex/shell_snapshots ~/.codex/version.json ~/.codex/installation_id "
			"~/.codex/.*_migration ~/.codex/thread-writer-locks ~/.codex/*.lock "
			"~/.codex/slash_command_usage.json ~/.codex/tui-*",
		[OPTION_ENV] = "OPENAI_API_KEY CODEX_API_KEY OPENAI_BASE_URL CODEX_HOME",
		[OPTION_ALLOW_NET] = "chatgpt.com api.openai.com auth.openai.com",
	}, NULL },
	{ "gemini", "~/.gemini/oauth_creds.json ~/.gemini/gemini-credentials.json "
		"~/.gemini/*-oauth-tokens*.json ~/.gemini/.env ~/.gemini/cli-browser-profile", {
		[OPTION_SHOW] = "~/.gemini",
		[OPTION_KEEP] = "~/.gemini/oauth_creds.json ~/.gemini/gemini-credentials.json "
			"~/.gemini/*-oauth-tokens*.json ~/.gemini/google_accounts.json ~/.gemini/tmp",
		[OPTION_SCRATCH] = "~/.gemini/history ~/.gemini/installation_id "
			"~/.gemini/projects.json* ~/.gemini/state.json ~/.gemini/cli-browser-profile "
			"~/.gemini/tmp/bin ~/.gemini/tmp/background-processes ~/.gemini/tmp/*/logs",
		[OPTION_ENV] = "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_PROJECT",
		[OPTION_ALLOW_NET] = "generativelanguage.googleapis.com cloudcode-pa.googleapis.com "
			"oauth2.googleapis.com",
	}, NULL },
	{ "opencode", "~/.local/share/opencode/auth.json ~/.local/share/opencode/mcp-auth.json "
		"~/.local/share/opencode/opencode*.db* ~/.local/state/opencode/prompt-*.jsonl", {
		[OPTION_SHOW] = "~/.local/share/opencode ~/.local/state/opencode ~/.config/opencode "
			"~/.cache/opencode ~/.opencode",
		[OPTION_KEEP] = "~/.local/share/opencode/auth.json ~/.local/share/opencode/storage "
			"~/.local/share/opencode/mcp-auth.json ~/.local/state/opencode/prompt-*.jsonl",
		[OPTION_SCRATCH] = "~/.local/share/opencode/* ~/.local/state/opencode",
		[OPTION_ENV] = "OPENCODE_API_KEY " PROVIDER_KEYS,
		[OPTION_ALLOW_NET] = "opencode.ai api.opencode.ai models.opencode.ai models.dev "
			PROVIDER_HOSTS,
	}, NULL },
	{ "aider", "~/.aider/oauth-keys.env", {
		[OPTION_SHOW] = "~/.aider ~/.aider.model.*",
		[OPTION_KEEP] = "~/.aider ./.aider.chat.history.md ./.aider.input.history",
		[OPTION_SCRATCH] = "~/.aider/caches ./.aider.tags.cache.*",
		[OPTION_ENV] = PROVIDER_KEYS,
		[OPTION_ALLOW_NET] = PROVIDER_HOSTS,
	}, "~/.aider.conf.yml" },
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
	}, NULL },
	{ 0 },
};
/* clang-format on */
/* NOLINTEND(bugprone-suspicious-missing-comma) */
