/* Installs cowfs's hooks in Claude Code and Codex by options, without editing their settings. */

#include "sandbox/sandbox.h"

#include "policy/options.h"

#include <jansson.h>

#define HOOK_SECONDS 30

#define NOTE_FILE "note"

/* The directory has a plugin's layout, and its hooks file is also a valid settings file. */
#define CLAUDE_PLUGIN "claude"
#define CLAUDE_HOOKS CLAUDE_PLUGIN "/hooks/hooks.json"

/* Both agents have these events, and show the model what a hook prints. */
static const struct hook {
	const char *event, *codex_key, *command;
} hooks[] = {
	{ "SessionStart", "session_start", "cat " SANDBOX_DIR "/" NOTE_FILE },
	{ "UserPromptSubmit", "user_prompt_submit", SANDBOX_PROGRAM " checkpoint --hook" },
};

static const char *const network_notes[] = {
	[NET_NONE] = "There is no network.",
	[NET_FILTERED] = "Only allowed hosts can be reached, through $HTTPS_PROXY. If one that you "
			 "need is blocked, ask the user to run `cowfs allow HOST` outside "
			 "(`localhost:PORT` for a service on their machine).",
	[NET_HOST] = "The network is open.",
};

static char *note_for(const struct policy *policy)
{
	return g_strdup_printf(
		"You are running in a cowfs sandbox. Your changes to files are captured, and reach "
		"the user's disk when they review and apply them. Secrets such as SSH keys, .env "
		"files and tokens are hidden: commits work, but pushes fail. If you need a hidden "
		"file or variable, do not recreate it; ask the user to restart with "
		"`cowfs run --show PATH` or `--env NAME`. %s Do not try to get around these "
		"limits.\n",
		network_notes[policy_net(policy)]);
}

static bool has_option(const char *const *argv, const char *name)
{
	for (size_t length = strlen(name); *argv; argv++)
		if (!strncmp(*argv, name, length) && strchr("=", (*argv)[length]))
			return true;
	return false;
}

static void attach_to_claude(GPtrArray *words, const char *const *argv, GHashTable *files)
{
	json_t *events = json_object(), *settings = json_pack("{so}", "hooks", events);

	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
		json_object_set_new(events, hooks[i].event,
				    json_pack("[{s[{ss ss si}]}]", "hooks", "type", "command",
					      "command", hooks[i].command, "timeout",
					      HOOK_SECONDS));
	g_hash_table_insert(files, g_strdup(CLAUDE_HOOKS), json_dumps(settings, 0));
	json_decref(settings);

	/* Claude takes one --settings only, and any number of plugins. */
	g_ptr_array_add(words, g_strdup(has_option(argv, "--settings")
						? "--plugin-dir=" SANDBOX_DIR "/" CLAUDE_PLUGIN
						: "--settings=" SANDBOX_DIR "/" CLAUDE_HOOKS));
}

/* Codex identifies a hook by the hash of this JSON: compact, with sorted keys and all defaults. */
static char *codex_hash(const struct hook *hook)
{
	g_autofree char *identity = g_strdup_printf(
		"{\"event_name\":\"%s\",\"hooks\":[{\"async\":false,\"command\":\"%s\","
		"\"timeout\":%d,\"type\":\"command\"}]}",
		hook->codex_key, hook->command, HOOK_SECONDS);

	return g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
}

/* Adds the hooks and marks only them as trusted, so that Codex still asks about any others. */
static void attach_to_codex(GPtrArray *words)
{
	GString *trust = g_string_new("--config=hooks.state={");

	for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++) {
		g_autofree char *hash = codex_hash(&hooks[i]);

		g_ptr_array_add(words,
				g_strdup_printf("--config=hooks.%s=[{hooks=[{type='command',"
						"command='%s',timeout=%d}]}]",
						hooks[i].event, hooks[i].command, HOOK_SECONDS));
		g_string_append_printf(
			trust, "%s'/<session-flags>/config.toml:%s:0:0'={trusted_hash='sha256:%s'}",
			i ? "," : "", hooks[i].codex_key, hash);
	}
	g_ptr_array_add(words, g_string_free(g_string_append_c(trust, '}'), FALSE));
}

char **hooks_attach(const char *const *argv, const struct policy *policy, GHashTable *files)
{
	g_autofree char *name = g_path_get_basename(argv[0]);
	bool is_claude = !strcmp(name, "claude"), is_codex = !strcmp(name, "codex");
	GPtrArray *words = g_ptr_array_new();

	g_ptr_array_add(words, g_strdup(argv[0]));
	if (is_claude || is_codex)
		g_hash_table_insert(files, g_strdup(NOTE_FILE), note_for(policy));
	if (is_claude)
		attach_to_claude(words, argv, files);
	if (is_codex)
		attach_to_codex(words);
	while (*++argv)
		g_ptr_array_add(words, g_strdup(*argv));
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_free(words, FALSE);
}
