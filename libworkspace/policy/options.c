#include "policy/options.h"

#include "base/text.h"
#include "policy/config.h"
#include "policy/hosts.h"
#include "policy/pattern.h"
#include "policy/secrets.h"

#include <assert.h>

const struct run_option run_options[OPTION_COUNT] = {
	[OPTION_DIR] = { "dir", "PATH", "overlay one more directory", .type = VALUE_PATH,
			 .affects_mount = true },
	[OPTION_RO] = { "ro", "PATH", "make a path visible but not writable", .type = VALUE_PATH,
			.affects_mount = true },
	[OPTION_HIDE] = { "hide", "PATTERN", "leave these files out of the view",
			  .type = VALUE_PATTERN, .affects_mount = true },
	[OPTION_SHOW] = { "show", "PATTERN", "lift a hide rule", .type = VALUE_PATTERN,
			  .affects_mount = true },
	[OPTION_MASK] = { "mask", "PATTERN", "show NAME=VALUE files with placeholders for secrets",
			  .type = VALUE_PATTERN, .affects_mount = true },
	[OPTION_SCRATCH] = { "scratch", "PATTERN",
			     "capture these files, but leave them out of review",
			     .type = VALUE_PATTERN, .affects_mount = true },
	[OPTION_KEEP] = { "keep", "PATTERN", "copy these files to the real ones within seconds",
			  .type = VALUE_PATTERN, .affects_mount = true },
	[OPTION_AUTORUN] = { "autorun", "PATTERN", "flag changes to these files as autorun",
			     .type = VALUE_PATTERN, .affects_mount = true },
	[OPTION_SHARE] = { "share", "PATH", "pass a real directory or socket through, uncaptured",
			   .type = VALUE_PATH, .affects_mount = true },
	[OPTION_EMPTY_HOME] = { "empty-home", NULL,
				"show only the project and what is named in home",
				.type = VALUE_SWITCH, .affects_mount = true },
	[OPTION_SYSTEM] = { "system", NULL, "overlay the system too, and let sudo change it",
			    .type = VALUE_SWITCH, .affects_mount = true },
	[OPTION_ENV] = { "env", "NAME[=VALUE]", "pass or set a variable", .type = VALUE_VARIABLE },
	[OPTION_CLEAR_ENV] = { "clear-env", NULL, "start from a minimal environment",
			       .type = VALUE_SWITCH },
	[OPTION_NET] = { "net", "none|filtered|host",
			 "how much network to give; the default is filtered", .type = VALUE_NET },
	[OPTION_ALLOW_NET] = { "allow-net", "HOST[:PORT]", "let the command reach a host",
			       .type = VALUE_HOST },
	[OPTION_DENY_NET] = { "deny-net", "HOST", "block a host, whatever allows it",
			      .type = VALUE_HOST },
	[OPTION_PUBLISH] = { "publish", "[OUTER:]INNER",
			     "make a server inside reachable on localhost", .type = VALUE_PORT },
	[OPTION_SECRET] = { "secret", "NAME[@HOST[:PORT]]",
			    "let requests use a variable that stays outside",
			    .type = VALUE_SECRET },
	[OPTION_ALLOW_FETCH] = { "allow-fetch", NULL,
				 "let git fetch from the remotes with your credentials",
				 .type = VALUE_SWITCH },
	[OPTION_SSH] = { "ssh", "HOST[:PORT]", "let ssh log in there; you confirm each signature",
			 .type = VALUE_HOST },
	[OPTION_PROFILE] = { "profile", "NAME",
			     "use this profile, not the one named like the command",
			     .type = VALUE_NAME },
	[OPTION_ACP] = { "acp", NULL, "keep an ACP editor from working for the agent",
			 .type = VALUE_SWITCH },
	[OPTION_TRACE] = { "trace", NULL, "record which real files are read", .type = VALUE_SWITCH,
			   .affects_mount = true },
	[OPTION_MAX_SIZE] = { "max-size", "SIZE",
			      "limit the layer, and what a run adds to the disk",
			      .type = VALUE_SIZE, .affects_mount = true },
	[OPTION_MAX_MEMORY] = { "max-memory", "SIZE", "limit the memory of the programs inside",
				.type = VALUE_SIZE },
	[OPTION_PRELOAD] = { "preload", NULL, "cache the project's tracked files in advance",
			     .type = VALUE_SWITCH, .affects_mount = true, .config_only = true },
	[OPTION_DEFAULT_HOSTS] = { "default-hosts", NULL, "allow package registries unasked",
				   .type = VALUE_SWITCH, .config_only = true },
	[OPTION_HOOKS] = { "hooks", NULL, "give a profile's agent its hooks and its briefing",
			   .type = VALUE_SWITCH, .config_only = true },
	[OPTION_COMMITS] = { "commits", NULL, "keep the sandbox's commits when applying",
			     .type = VALUE_SWITCH, .config_only = true },
};

int option_find(const char *name)
{
	for (int key = 0; key < OPTION_COUNT; key++)
		if (strcmp(run_options[key].name, name) == 0)
			return key;
	return -1;
}

bool policy_switch(const struct policy *policy, enum option_key key)
{
	const struct setting *setting = policy_setting(policy, key);

	assert(run_options[key].type == VALUE_SWITCH);
	return setting && strcmp(setting->value, "true") == 0;
}

enum net_mode policy_net(const struct policy *policy)
{
	const struct setting *setting = policy_setting(policy, OPTION_NET);

	if (!setting || strcmp(setting->value, "filtered") == 0)
		return NET_FILTERED;
	return strcmp(setting->value, "host") == 0 ? NET_HOST : NET_NONE;
}

bool policy_allows_fetch(const struct policy *policy)
{
	if (!policy_switch(policy, OPTION_ALLOW_FETCH))
		return false;
	return policy_net(policy) != NET_NONE ||
	       policy_setting(policy, OPTION_NET)->rank <=
		       policy_setting(policy, OPTION_ALLOW_FETCH)->rank;
}

int64_t policy_max_size(const struct policy *policy)
{
	const struct setting *setting = policy_setting(policy, OPTION_MAX_SIZE);

	return setting ? size_parse(setting->value) : 0;
}

int switch_check(const char *text, char **value, struct ws_error *err)
{
	static const char *const on[] = { "true", "yes", "on", "1", NULL };
	static const char *const off[] = { "false", "no", "off", "0", NULL };
	g_autofree char *word = g_ascii_strdown(text, -1);

	if (!g_strv_contains(on, word) && !g_strv_contains(off, word))
		return error_invalid(err, text, "is neither true nor false",
				     "Write true or false.");
	*value = g_strdup(g_strv_contains(on, word) ? "true" : "false");
	return 0;
}

static int check_net(const char *text, char **value, struct ws_error *err)
{
	static const char *const modes[] = { "none", "filtered", "host", NULL };
	g_autofree char *word = g_ascii_strdown(text, -1);

	if (g_strv_contains(modes, word)) {
		*value = g_steal_pointer(&word);
		return 0;
	}

	const char *meant = text_closest(word, modes);
	int rc = ws_refuse(err, EINVAL, "'%.200s' is not none, filtered or host", text);

	if (meant)
		ws_hint(err, "Did you mean '%s'?", meant);
	else
		ws_hint(err, "Write none for no network, or host for all of it.");
	return rc;
}

static int check_host(enum option_key key, const char *text, char **value, struct ws_error *err)
{
	struct host host;
	int rc = key == OPTION_ALLOW_NET ? host_parse_allowed(&host, text, err)
					 : host_parse(&host, text, err);

	if (rc == 0 && key == OPTION_SSH && host.name[0] == '*')
		return error_invalid(err, text, "is a wildcard",
				     "Name each host that ssh may log in to.");
	if (rc == 0)
		*value = host_format(&host);
	return rc;
}

static int check_variable(const char *text, struct ws_error *err)
{
	size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_*?");
	bool sets_one = text[length] == '=' && strcspn(text, "*?") > length;

	if (length && !g_ascii_isdigit(text[0]) && (!text[length] || sets_one))
		return 0;

	/* The value stays out of the message: it may be a secret. */
	int rc = ws_refuse(err, EINVAL, "'%.*s' is not the name of a variable",
			   (int)MIN(strcspn(text, "="), 200), text);

	ws_hint(err, "Write NAME or NAME=VALUE, with no space around '='.");
	return rc;
}

int64_t size_parse(const char *text)
{
	static const char units[] = "kmgt";
	g_autofree char *digits = g_strndup(text, strspn(text, G_CSET_DIGITS "."));
	const char *unit = text + strlen(digits);
	char *end;
	double size = g_ascii_strtod(digits, &end);

	unit += strspn(unit, " ");

	const char *power = *unit ? strchr(units, g_ascii_tolower(*unit)) : NULL;

	if (power) {
		size *= (double)(INT64_C(1) << (10 * (power - units + 1)));
		unit += g_ascii_strcasecmp(unit + 1, "ib") == 0 ? 2 : 1;
	}
	if (*end || (*unit && g_ascii_strcasecmp(unit, "b") != 0) || size < 1 || size > 0x1p62)
		return -EINVAL;
	return (int64_t)size;
}

static int check_ports(const char *text, char **value, struct ws_error *err)
{
	struct port_pair ports;
	int rc = port_pair_parse(&ports, text, err);

	if (rc == 0)
		*value = port_pair_format(ports);
	return rc;
}

int value_check(enum option_key key, const char *text, char **value, struct ws_error *err)
{
	const struct run_option *option = &run_options[key];
	int rc = 0;

	if (option->type == VALUE_SWITCH)
		return switch_check(text ? text : "true", value, err);
	if (!text || !*text) {
		rc = ws_refuse(err, EINVAL, "'%s' needs a value", option->name);
		ws_hint(err, "It takes %s.", option->value);
		return rc;
	}
	switch (option->type) {
	case VALUE_NET:
		return check_net(text, value, err);
	case VALUE_HOST:
		return check_host(key, text, value, err);
	case VALUE_PORT:
		return check_ports(text, value, err);
	case VALUE_PATTERN:
		rc = pattern_check(text, err);
		break;
	case VALUE_VARIABLE:
		rc = check_variable(text, err);
		break;
	case VALUE_SECRET:
		rc = secret_check(text, err);
		break;
	case VALUE_NAME:
		if (text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._+-")])
			return error_invalid(err, text, "is not the name of a profile",
					     "Use letters, digits and . _ + - only.");
		break;
	case VALUE_SIZE:
		if (size_parse(text) <= 0)
			return error_invalid(
				err, text, "is not a size",
				"Write a number above zero with K, M, G or T, such as 500M.");
		break;
	default:
		if (strlen(text) > PATTERN_MAX)
			return ws_refuse(err, ENAMETOOLONG, "'%.200s' is longer than %d bytes",
					 text, PATTERN_MAX);
	}
	if (rc == 0)
		*value = g_strdup(text);
	return rc;
}
