/*
 * Installs cowfs's hooks and its briefing in the agents that a run's profiles or command name. They
 * go where an agent finds them however it is started, beside the hooks of the user and of the
 * administrator.
 */

#include "sandbox/internal.h"

#include "base/io.h"
#include "base/path.h"
#include "base/real.h"
#include "policy/options.h"
#include "policy/profiles.h"
#include "policy/rule.h"
#include "policy/system.h"

#include <glob.h>
#include <jansson.h>

#define HOOK_COMMAND SANDBOX_PROGRAM " checkpoint --hook --report"
#define HOOK_SECONDS 30
#define REMOTE_SETTINGS_BYTES_MAX (4 << 20)

/* In SANDBOX_DIR. */
#define BRIEFING_FILE "briefing"
#define CLAUDE_PLUGIN "plugins/cowfs" /* the last name is what Claude Code calls it */
#define OPENCODE_PLUGIN "opencode.js"

static const char *const network_notes[] = {
	[NET_NONE] = "There is no network.",
	[NET_FILTERED] = "Only allowed hosts can be reached, through $HTTPS_PROXY. If one that you "
			 "need is blocked, ask the user to run `cowfs allow HOST` outside "
			 "(`localhost:PORT` for a service on their machine). While the user runs "
			 "`cowfs watch`, such a request waits up to 30 seconds for their answer.",
	[NET_HOST] = "The network is open.",
};

static const char *root_note(const struct policy *policy)
{
	if (policy_has_system(policy))
		return "`sudo` works without a password, so you may install system packages. They "
		       "stay "
		       "in this workspace, and no service starts by itself.";
	return "`sudo` does not work. If you need a system package, ask the user to restart with "
	       "`cowfs run --system`.";
}

static char *ssh_note(const struct policy *policy)
{
	g_autoptr(GPtrArray) hosts = policy_settings(policy, OPTION_SSH);

	if (!hosts->len || policy_net(policy) == NET_NONE)
		return g_strdup("");

	GString *note = g_string_new(" ssh, and so `git push`, can log in to");
	for (guint i = 0; i < hosts->len; i++)
		g_string_append_printf(note, "%s %s", i ? "," : "",
				       ((const struct setting *)hosts->pdata[i])->value);
	g_string_append(note, ". The user confirms each login within 30 seconds, and a push cannot "
			      "be taken back. If the SSH agent refuses, do not retry: ask the "
			      "user, who confirms in `cowfs watch`.");
	return g_string_free(note, false);
}

static char *briefing_for(const struct policy *policy)
{
	g_autofree char *ssh = ssh_note(policy);

	return g_strdup_printf(
		"You are running in a cowfs sandbox. Your changes to files are captured, and reach "
		"the user's disk when they review and apply them. `cowfs status`, `cowfs diff` and "
		"`cowfs log` show them, also outside git. `cowfs checkpoint LABEL` saves a state, "
		"and `cowfs rollback CHECKPOINT [PATH...]` returns to one of this run. If a "
		"command "
		"loses files or changes something unexpected, cowfs tells you, with the line that "
		"takes it back: run that unless you meant the change. Secrets such as SSH keys, "
		".env files and tokens are hidden, so whatever needs one fails. If you need a "
		"hidden "
		"file or variable, do not recreate it; ask the user to restart with "
		"`cowfs run --mask PATH` (a .env file without its secrets), `--show PATH`, "
		"`--secret NAME@HOST` (a token that works at one host) or `--env NAME`. %s "
		"%s%s%s%s%s Do not try to get around these "
		"limits.\n",
		root_note(policy),
		policy_setting(policy, OPTION_MASK)
			? "Masked files are read-only, and a value with \"cowfs\" and hex digits "
			  "in it is a placeholder: do not copy it into other files. "
			: "",
		network_notes[policy_net(policy)],
		policy_net(policy) == NET_NONE
			? ""
			: " What you send to a host, such as a push that needs no login, is real "
			  "and cannot be taken back.",
		policy_allows_fetch(policy)
			? " `git fetch`, `git pull` and `git submodule update` do work, for "
			  "the repository's own remotes and submodules."
			: " To fetch with the user's credentials, ask for `--allow-fetch`.",
		ssh);
}

/* opencode has plugins in place of hooks. This one gives cowfs the events of the other agents. */
/* clang-format off */
static const char opencode_plugin[] =
	"import { execFile } from 'node:child_process'\n"
	"export const Cowfs = async ({ directory }) => {\n"
	"  const [program, ...words] = '" HOOK_COMMAND "'.split(' ')\n"
	"  const timeout = " G_STRINGIFY(HOOK_SECONDS) " * 1000\n"
	"  const report = (event) => new Promise((resolve) => {\n"
	"    const { stdin } = execFile(program, words, { timeout }, (_, text) => resolve(text))\n"
	"    stdin.on('error', () => {}).end(JSON.stringify({ cwd: directory, ...event }))\n"
	"  })\n"
	"  const subagents = new Set(), unfinished = new Map(), failed = new Map()\n"
	"  return {\n"
	"    async event({ event: { type, properties } }) {\n"
	"      if (type == 'session.created' && properties.info.parentID)\n"
	"        subagents.add(properties.info.id)\n"
	"    },\n"
	"    async 'chat.message'({ sessionID }, { parts }) {\n"
	"      const part = parts.find((part) => part.type == 'text' && !part.synthetic)\n"
	"      if (!part || subagents.has(sessionID)) return\n"
	/* 'opencode run' puts quotes around its argument. */
	"      const prompt = part.text.replace(/^\"(.*)\"$/s, '$1')\n"
	"      const text = await report({ prompt, session_id: sessionID })\n"
	"      if (text) parts.push({ ...part, id: part.id + 'c', synthetic: true, text })\n"
	"    },\n"
	"    async 'tool.execute.before'({ tool, callID }, { args }) {\n"
	"      unfinished.set(callID, { tool_name: tool, tool_input: args })\n"
	"    },\n"
	"    async 'tool.execute.after'({ tool, callID, args }, result) {\n"
	"      unfinished.delete(callID)\n"
	"      const text = await report({ tool_name: tool, tool_input: args })\n"
	"      if (!text || !result) return\n"
	"      if (Array.isArray(result.content)) result.content.push({ type: 'text', text })\n"
	"      else result.output += '\\n\\n' + text\n"
	"    },\n"
	/* A tool that throws has no 'after', so its report is added on the way to the model. */
	"    async 'experimental.chat.messages.transform'(_, { messages }) {\n"
	"      for (const { callID, state } of messages.flatMap((message) => message.parts)) {\n"
	"        if (state?.status != 'error') continue\n"
	"        const call = unfinished.get(callID)\n"
	"        if (unfinished.delete(callID)) failed.set(callID, await report(call))\n"
	"        if (failed.get(callID)) state.error += '\\n\\n' + failed.get(callID)\n"
	"      }\n"
	"    },\n"
	"  }\n"
	"}\n";
/* clang-format on */

static void add_text(struct hooks_target *target, const char *name, const char *text)
{
	g_hash_table_insert(target->files, g_strdup(name), g_strdup(text));
}

static void add_json(struct hooks_target *target, const char *name, const json_t *value)
{
	g_hash_table_insert(target->files, g_strdup(name), json_dumps(value, JSON_INDENT(1)));
}

/* Adds a hook to settings, in the format that Claude Code, Codex and Gemini CLI share. */
static void add_hook(json_t *settings, const char *event, const char *command, int timeout)
{
	json_t *hook = json_pack("{s[{ss ss si}]}", "hooks", "type", "command", "command", command,
				 "timeout", timeout);
	json_t *events = json_object_get(settings, "hooks");

	if (!json_object_get(events, event))
		json_object_set_new(events, event, json_array());
	json_array_append_new(json_object_get(events, event), hook);
}

/* The hooks that Claude Code and Codex have in common. Both show the model what one prints. */
static void add_common_hooks(json_t *settings)
{
	add_hook(settings, "SessionStart", "cat " SANDBOX_DIR "/" BRIEFING_FILE, HOOK_SECONDS);
	add_hook(settings, "UserPromptSubmit", HOOK_COMMAND, HOOK_SECONDS);
	add_hook(settings, "PostToolUse", HOOK_COMMAND, HOOK_SECONDS);
}

static int add_system_file(struct hooks_target *target, const char *path, const json_t *value,
			   struct ws_error *err)
{
	if (policy_hide_rule(target->policy, path, S_IFREG) ||
	    (mounts_in_root_or_share(target->policy, path) &&
	     !policy_system_root(target->policy, path)))
		return ws_refuse(err, EPERM, "a rule of this run covers '%s'", path);
	if (!etc_can_add(path))
		return ws_refuse(err, EACCES, "a directory above '%s' is unreadable or too large",
				 path);
	add_json(target, path, value);
	return 0;
}

/* Hooks in /etc count as the administrator's, so this refuses if only those are to run. */
static int check_hooks_allowed(const char *pattern, struct ws_error *err)
{
	glob_t found = { 0 };
	int rc = 0;

	glob(pattern, GLOB_BRACE, NULL, &found);
	for (size_t i = 0; rc == 0 && i < found.gl_pathc; i++) {
		g_autofree char *text = NULL;

		if (g_file_get_contents(found.gl_pathv[i], &text, NULL, NULL) &&
		    g_regex_match_simple("^[^#\\n]*allow_?managed_?hooks_?only\"?\\s*[:=]\\s*true",
					 text, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW,
					 0))
			rc = ws_refuse(err, EPERM, "'%s' allows only the administrator's",
				       found.gl_pathv[i]);
	}
	globfree(&found);
	return rc;
}

/* The settings that Claude Code has fetched from an organization, as the sandbox sees them. */
static json_t *load_remote_settings(const struct hooks_target *target)
{
	g_autofree char *usual = path_join(target->places->home, ".claude");
	g_autofree char *written =
		path_join(g_environ_getenv(target->env, "CLAUDE_CONFIG_DIR") ?: usual,
			  "remote-settings.json");
	g_autofree char *path = path_resolve(written);
	bool is_captured = mounts_in_root_or_share(target->policy, path) &&
			   !mounts_is_shared(target->policy, path);
	g_autofree char *seen = g_strconcat(is_captured ? target->view : "", path, NULL);

	/* An earlier run may have left a link or a FIFO there. */
	scoped_fd fd = real_open(seen, O_RDONLY | O_NONBLOCK);
	g_autoptr(GBytes) text = NULL;

	if (fd < 0 || read_to_end(fd, REMOTE_SETTINGS_BYTES_MAX, &text) < 0)
		return NULL;
	return json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL);
}

static int install_in_claude(struct hooks_target *target, struct ws_error *err)
{
	/* At a terminal it would register with the desktop, which is flagged and of no use here. */
	json_auto_t *settings =
		json_pack("{s{} ss}", "hooks", "disableDeepLinkRegistration", "disable");

	add_common_hooks(settings);
	add_hook(settings, "PostToolUseFailure", HOOK_COMMAND, HOOK_SECONDS);

	json_auto_t *remote = load_remote_settings(target);
	int rc = check_hooks_allowed(ETC_DIR "/claude-code/managed-settings{,.d/*}.json", err);

	if (rc < 0)
		return rc;
	if (json_is_true(json_object_get(remote, "allowManagedHooksOnly")))
		return ws_refuse(err, EPERM,
				 "its remote-settings.json allows only the administrator's");

	/* With settings from an organization, it ignores those in /etc. */
	if (!json_object_size(remote))
		return add_system_file(target, ETC_DIR "/claude-code/managed-settings.d/cowfs.json",
				       settings, err);

	const char *others = g_environ_getenv(target->env, "CLAUDE_CODE_PLUGIN_DIRS");
	g_autofree char *plugins = g_strjoin(":", SANDBOX_DIR "/" CLAUDE_PLUGIN, others, NULL);

	add_json(target, CLAUDE_PLUGIN "/hooks/hooks.json", settings);
	target->env = g_environ_setenv(target->env, "CLAUDE_CODE_PLUGIN_DIRS", plugins, TRUE);
	return 0;
}

/* Codex has one file for these hooks, so ours are added to a copy of the administrator's. */
static int install_in_codex(struct hooks_target *target, struct ws_error *err)
{
	const char *path = ETC_DIR "/codex/hooks.json";
	json_auto_t *settings = path_mode(path) ? json_load_file(path, 0, NULL) : json_object();

	if (!json_object_get(settings, "hooks"))
		json_object_set_new(settings, "hooks", json_object());
	if (!json_is_object(json_object_get(settings, "hooks")))
		return ws_refuse(err, EINVAL, "'%s' cannot be read as a file of hooks", path);
	add_common_hooks(settings);
	return check_hooks_allowed(ETC_DIR "/codex/requirements.toml", err)
		       ?: add_system_file(target, path, settings, err);
}

int link_in_view(const char *view, const char *path, const char *destination)
{
	g_auto(GStrv) names = g_strsplit(path + 1, "/", 0);
	g_autofree char *in_view = g_strconcat(view, path, NULL), *found = NULL;
	scoped_fd dir = real_open(view, O_PATH | O_DIRECTORY);
	char **name = names;

	for (; dir >= 0 && name[1]; name++) {
		scoped_fd parent = dir;

		mkdirat(parent, *name, 0777);
		dir = openat(parent, *name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		dir = dir < 0 ? -errno : dir;
	}
	int rc = dir < 0 ? dir : symlinkat(destination, dir, *name) < 0 ? -errno : 0;

	if (rc == -EEXIST && real_readlink(in_view, &found) == 0 && !strcmp(found, destination))
		return 0;
	return rc;
}

/*
 * Gemini CLI takes system settings only from files of root's, and a user namespace has none. So the
 * hooks are an extension, which it looks for only in home. The link to it is scratch.
 */
static int install_in_gemini(struct hooks_target *target, struct ws_error *err)
{
	const char *home = g_environ_getenv(target->env, "GEMINI_CLI_HOME") ?: target->places->home;
	g_autofree char *written = path_join(home, ".gemini/extensions");
	g_autofree char *extensions = path_resolve(written);
	g_autofree char *link = path_join(extensions, "cowfs");
	json_auto_t *settings = json_pack("{s{}}", "hooks");

	add_hook(settings, "BeforeAgent", HOOK_COMMAND, HOOK_SECONDS * 1000);
	add_hook(settings, "AfterTool", HOOK_COMMAND, HOOK_SECONDS * 1000);
	add_json(target, "gemini/hooks/hooks.json", settings);
	add_text(target, "gemini/gemini-extension.json",
		 "{\"name\": \"cowfs\", \"version\": \"1\"}");
	add_text(target, "gemini/GEMINI.md", g_hash_table_lookup(target->files, BRIEFING_FILE));
	if (mounts_is_shared(target->policy, link))
		return ws_refuse(err, EPERM, "'%s' is shared", extensions);

	int rc = link_in_view(target->view, link, GEMINI_EXTENSION);

	return rc < 0 ? ws_fail(err, rc, "cannot create '%s' in the workspace", link) : 0;
}

/* opencode reads both names, and joins the lists of all its settings files. */
static int install_in_opencode(struct hooks_target *target, struct ws_error *err)
{
	const char *path = ETC_DIR "/opencode/opencode.json";
	json_auto_t *settings =
		json_pack("{ss s[s] s[s]}", "$schema", "https://opencode.ai/config.json", "plugin",
			  "file://" SANDBOX_DIR "/" OPENCODE_PLUGIN, "instructions",
			  SANDBOX_DIR "/" BRIEFING_FILE);

	if (path_mode(path))
		path = ETC_DIR "/opencode/opencode.jsonc";
	if (path_mode(path))
		return ws_refuse(err, EEXIST,
				 "both of its files in " ETC_DIR "/opencode are taken");
	add_text(target, OPENCODE_PLUGIN, opencode_plugin);
	return add_system_file(target, path, settings, err);
}

static const struct {
	const char *profile;
	int (*install)(struct hooks_target *target, struct ws_error *err);
} installers[] = {
	{ "claude", install_in_claude },
	{ "codex", install_in_codex },
	{ "gemini", install_in_gemini },
	{ "opencode", install_in_opencode },
};

GPtrArray *hooks_install(struct hooks_target *target)
{
	const struct policy *policy = target->policy;
	const char *program = path_name(target->command);
	const char *agent = profile_of_adapter(program) ?: program;
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);

	if (policy_setting(policy, OPTION_HOOKS) && !policy_switch(policy, OPTION_HOOKS))
		return warnings;
	for (size_t i = 0; i < G_N_ELEMENTS(installers); i++) {
		struct ws_error err = { 0 };

		if (!policy_has_profile(policy, installers[i].profile) &&
		    strcmp(agent, installers[i].profile) != 0)
			continue;
		g_hash_table_insert(target->files, g_strdup(BRIEFING_FILE), briefing_for(policy));
		if (installers[i].install(target, &err) < 0)
			g_ptr_array_add(warnings,
					g_strdup_printf("%s gets no hooks: %s",
							installers[i].profile, err.message));
	}
	return warnings;
}
