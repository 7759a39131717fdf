/* Builds the command's environment: the user's, without credentials and addresses of services. */

#include "sandbox/internal.h"

#include "git/config.h"
#include "policy/credentials.h"
#include "policy/options.h"

#include <fnmatch.h>

/* These match the name in upper case with "_" at both ends, so "*_KEY_*" matches KEY as a word. */
static const char *const credential_names[] = {
	"*TOKEN_*",
	"*SECRET_*",
	"*_SECRETS_*",
	"*PASSWORD*",
	"*PASSWD*",
	"*PASSPHRASE*",
	"*_PASS_*",
	"_SSHPASS_",
	"*DBPASS_",
	"*_PASSCODE_*",
	"_?*_PWD_",
	"*_PW_",
	"*_KEY_*",
	"*KEY_",
	"*KEYS_",
	"*APIKEY*",
	"*ACCESSKEY*",
	"*SECRETKEY*",
	"*PRIVATEKEY*",
	"*CREDENTIAL*",
	"*_CREDS_*",
	"*_AUTH_*",
	"*AUTHORIZATION*",
	"*_PAT_",
	"*_JWT_*",
	"*_BEARER_*",
	"*_COOKIE_*",
	"*_DSN_",
	"*_WEBHOOK_*",
	"*CONNECTION_STRING*",
	"*CONNECTIONSTRING*",
	"*_MNEMONIC_*",
	"_OP_SESSION_*",
	"_BW_SESSION_",
	"*_HEADERS_",
	"*_AUTHKEY_*",
	NULL,
};

/* Settings that only sound like credentials. */
static const char *const harmless_names[] = {
	"_GIT_CONFIG_KEY_*", "_PASSWORD_STORE_*", "_COREPACK_INTEGRITY_KEYS_",
	"*_KEY_BINDINGS_*",  "*_KEY_TIMEOUT_*",   "_LESSKEY_",
	"*HOTKEY_",          "*HOTKEYS_",         "*MONKEY_",
	"*PUBKEY_",          "*_VALKEY_",         NULL,
};

/* Addresses of programs outside, which the sandbox cannot reach. They are dropped silently. */
static const char *const address_names[] = {
	"SSH_AUTH_SOCK",
	"SSH_AGENT_PID",
	"SSH_ASKPASS*",
	"GPG_AGENT_INFO",
	"GNOME_KEYRING_*",
	"KRB5CCNAME",
	"DBUS_*",
	"AT_SPI_BUS_ADDRESS",
	"SESSION_MANAGER",
	"NOTIFY_SOCKET",
	"DISPLAY",
	"XAUTHORITY",
	"ICEAUTHORITY",
	"WAYLAND_DISPLAY",
	"WAYLAND_SOCKET",
	"SWAYSOCK",
	"I3SOCK",
	"NIRI_SOCKET",
	"HYPRLAND_INSTANCE_SIGNATURE",
	"PULSE_SERVER",
	"PIPEWIRE_REMOTE",
	"DOCKER_HOST",
	"CONTAINER_HOST",
	"TMUX",
	"TMUX_PANE",
	"STY",
	"ZELLIJ*",
	"NVIM",
	"NVIM_LISTEN_ADDRESS",
	"KITTY_LISTEN_ON",
	"ALACRITTY_SOCKET",
	"WEZTERM_UNIX_SOCKET",
	"VSCODE_IPC_HOOK*",
	"VSCODE_GIT_*",
	"GIT_ASKPASS",
	"WSL_INTEROP",
	NULL,
};

/* What --clear-env leaves. */
static const char *const minimal_names[] = {
	"HOME",      "USER", "LOGNAME",  "SHELL", "PATH", "TERM",
	"COLORTERM", "LANG", "LANGUAGE", "LC_*",  "TZ",   NULL,
};

static bool matches_any(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

static bool names_credential(const char *name)
{
	size_t length = strlen(name);

	/* Treat API_KEY2 as API_KEY. */
	while (length && g_ascii_isdigit(name[length - 1]))
		length--;

	g_autofree char *upper = g_ascii_strup(name, (gssize)length);
	g_autofree char *words = g_strconcat("_", g_strdelimit(upper, "-.:/", '_'), "_", NULL);

	return matches_any(credential_names, words) && !matches_any(harmless_names, words);
}

/* True for GH_TOKENS=abc,def but not for a count such as MAX_THINKING_TOKENS=8k. */
static bool lists_tokens(const char *name, const char *value)
{
	return strcasestr(name, "TOKENS") && value[strspn(value, G_CSET_DIGITS "_,.kKmM")];
}

bool variable_is_sensitive(const char *name, const char *value)
{
	return matches_any(address_names, name) || names_credential(name) ||
	       lists_tokens(name, value) || value_holds_credential(value);
}

char *sandbox_runtime_dir(void)
{
	return g_strdup_printf("/run/user/%u", getuid());
}

/* Whether an --env setting asks to pass the variable in unchanged. */
static bool is_passed(const GPtrArray *settings, const char *name)
{
	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];

		if (fnmatch(setting->value, name, 0) == 0)
			return true;
	}
	return false;
}

/* Copies the variables that the sandbox may have. Adds the names of credentials to removed. */
static char **inherit(const char *const *outside, const GPtrArray *settings, bool minimal,
		      GPtrArray *removed)
{
	GPtrArray *env = g_ptr_array_new();

	for (; *outside; outside++) {
		g_auto(GStrv) parts = g_strsplit(*outside, "=", 2);
		const char *name = parts[0];
		const char *value = name ? parts[1] : NULL;

		if (!value)
			continue;
		bool wanted = !minimal || matches_any(minimal_names, name);
		if (is_passed(settings, name) || (wanted && !variable_is_sensitive(name, value)))
			g_ptr_array_add(env, g_strdup(*outside));
		else if (wanted && !matches_any(address_names, name))
			g_ptr_array_add(removed, g_strdup(name));
	}
	g_ptr_array_add(env, NULL);
	return (char **)g_ptr_array_free(env, FALSE);
}

/* Points a variable at dir, if it is set and --env does not pass it. */
static char **relocate(char **env, const GPtrArray *settings, const char *name, const char *dir)
{
	if (!g_environ_getenv(env, name) || is_passed(settings, name))
		return env;
	return g_environ_setenv(env, name, dir, TRUE);
}

/* The real history files are hidden, so each shell would leave a change that overwrites one. */
static char **redirect_histories(char **env, const GPtrArray *settings)
{
	static const char *const histories[][2] = {
		{ "HISTFILE", "/tmp/.shell_history" },
		{ "LESSHISTFILE", "/tmp/.less_history" },
		{ "NODE_REPL_HISTORY", "/tmp/.node_history" },
		{ "PYTHON_HISTORY", "/tmp/.python_history" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(histories); i++)
		if (!is_passed(settings, histories[i][0]))
			env = g_environ_setenv(env, histories[i][0], histories[i][1], TRUE);
	return env;
}

/* Applies the settings of the form --env NAME=VALUE. */
static char **assign(char **env, const GPtrArray *settings)
{
	for (guint i = 0; i < settings->len; i++) {
		const struct setting *setting = settings->pdata[i];
		g_auto(GStrv) parts = g_strsplit(setting->value, "=", 2);

		if (parts[0] && parts[1])
			env = g_environ_setenv(env, parts[0], parts[1], TRUE);
	}
	return env;
}

/* Puts a dummy setting where a GIT_CONFIG_KEY_N or _VALUE_N was removed: git refuses a gap. */
static char **fill_git_gaps(char **env, const GPtrArray *removed)
{
	bool has_settings = strtoul(g_environ_getenv(env, "GIT_CONFIG_COUNT") ?: "0", NULL, 10);

	for (guint i = 0; has_settings && i < removed->len; i++) {
		const char *name = removed->pdata[i];

		if (fnmatch("GIT_CONFIG_[KV]*_[0-9]*", name, 0) != 0)
			continue;
		unsigned long number = strtoul(strrchr(name, '_') + 1, NULL, 10);
		g_autofree char *key = g_strdup_printf("GIT_CONFIG_KEY_%lu", number);
		g_autofree char *value = g_strdup_printf("GIT_CONFIG_VALUE_%lu", number);

		env = g_environ_setenv(env, key, "cowfs.removed", TRUE);
		env = g_environ_setenv(env, value, "true", TRUE);
	}
	return env;
}

char **sandbox_environment(const char *const *outside, const struct policy *policy,
			   const char *workspace, GPtrArray *removed)
{
	g_autoptr(GPtrArray) settings = policy_settings(policy, OPTION_ENV);
	g_autofree char *runtime = sandbox_runtime_dir();
	char **env = inherit(outside, settings, policy_switch(policy, OPTION_CLEAR_ENV), removed);

	env = relocate(env, settings, "XDG_RUNTIME_DIR", runtime);
	env = relocate(env, settings, "TMPDIR", "/tmp");
	env = fill_git_gaps(env, removed);
	/* The signing keys are hidden, so turn signing off inside. An apply signs the commits. */
	env = gitconfig_export(env, "commit.gpgSign", "false");
	env = gitconfig_export(env, "tag.gpgSign", "false");
	env = gitconfig_export(env, "tag.forceSignAnnotated", "false");
	env = redirect_histories(env, settings);
	env = assign(env, settings);

	const char *inherited = g_environ_getenv(env, "PATH") ?: "/usr/local/bin:/usr/bin:/bin";
	g_autofree char *path = g_strconcat(inherited, ":" SANDBOX_BIN, NULL);
	env = g_environ_setenv(env, "PATH", path, TRUE);
	return g_environ_setenv(env, SANDBOX_VARIABLE, workspace, TRUE);
}
