#include "policy/options.h"

#include "policy/values.h"

const struct run_option run_options[OPTION_COUNT] = {
	[OPTION_DIR] = { "dir", "PATH", "overlay one more directory", .type = VALUE_PATH,
			 .shapes_view = true },
	[OPTION_RO] = { "ro", "PATH", "make a path visible but not writable", .type = VALUE_PATH,
			.shapes_view = true },
	[OPTION_HIDE] = { "hide", "PATTERN", "leave these files out of the view",
			  .type = VALUE_PATTERN, .shapes_view = true },
	[OPTION_SHOW] = { "show", "PATTERN", "lift a hide rule", .type = VALUE_PATTERN,
			  .shapes_view = true },
	[OPTION_SCRATCH] = { "scratch", "PATTERN",
			     "capture these files, but leave them out of review",
			     .type = VALUE_PATTERN, .shapes_view = true },
	[OPTION_KEEP] = { "keep", "PATTERN", "copy these files to the real ones within seconds",
			  .type = VALUE_PATTERN, .shapes_view = true },
	[OPTION_AUTORUN] = { "autorun", "PATTERN", "flag changes to these files as autorun",
			     .type = VALUE_PATTERN, .shapes_view = true },
	[OPTION_SHARE] = { "share", "PATH", "pass a real directory or socket through, uncaptured",
			   .type = VALUE_PATH, .shapes_view = true },
	[OPTION_EMPTY_HOME] = { "empty-home", NULL,
				"show only the project and what is named in home",
				.type = VALUE_SWITCH, .shapes_view = true },
	[OPTION_ENV] = { "env", "NAME[=VALUE]", "pass or set a variable", .type = VALUE_VARIABLE },
	[OPTION_CLEAR_ENV] = { "clear-env", NULL, "start from a minimal environment",
			       .type = VALUE_SWITCH },
	[OPTION_NET] = { "net", "none|filtered|host",
			 "how much network to give; the default is filtered", .type = VALUE_NET },
	[OPTION_ALLOW_NET] = { "allow-net", "HOST[:PORT]", "let the command reach a host",
			       .type = VALUE_HOST },
	[OPTION_DENY_NET] = { "deny-net", "HOST", "block a host, whatever allows it",
			      .type = VALUE_HOST },
	[OPTION_PUBLISH] = { "publish", "PORT", "make a server inside reachable on localhost",
			     .type = VALUE_PORT },
	[OPTION_PROFILE] = { "profile", "NAME",
			     "use this profile, not the one named like the command",
			     .type = VALUE_NAME },
	[OPTION_TRACE] = { "trace", NULL, "record which real files are read", .type = VALUE_SWITCH,
			   .shapes_view = true },
	[OPTION_MAX_SIZE] = { "max-size", "SIZE", "fail writes that take the layer past this size",
			      .type = VALUE_SIZE, .shapes_view = true },
	[OPTION_DEFAULT_HOSTS] = { "default-hosts", NULL, "allow package registries unasked",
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

bool option_repeats(enum option_key key)
{
	enum option_type type = run_options[key].type;

	return type != VALUE_NET && type != VALUE_SIZE;
}

bool policy_switch(const struct policy *policy, enum option_key key)
{
	const struct setting *setting = policy_setting(policy, key);

	return setting && strcmp(setting->value, "true") == 0;
}

enum net_mode policy_net(const struct policy *policy)
{
	const struct setting *setting = policy_setting(policy, OPTION_NET);

	if (!setting || strcmp(setting->value, "filtered") == 0)
		return NET_FILTERED;
	return strcmp(setting->value, "host") == 0 ? NET_HOST : NET_NONE;
}

int64_t policy_max_size(const struct policy *policy)
{
	const struct setting *setting = policy_setting(policy, OPTION_MAX_SIZE);

	return setting ? size_parse(setting->value) : 0;
}
