#pragma once

#include "base/places.h"
#include "policy/policy.h"
#include "workspace.h"

#include <stdint.h>

/* The options of a run, which are also the keys of config files, and loading a policy from them. */

enum option_key {
	OPTION_DIR,
	OPTION_RO,
	OPTION_HIDE,
	OPTION_SHOW,
	OPTION_SCRATCH,
	OPTION_KEEP,
	OPTION_AUTORUN,
	OPTION_SHARE,
	OPTION_MASK,
	OPTION_EMPTY_HOME,
	OPTION_SYSTEM,
	OPTION_ENV,
	OPTION_CLEAR_ENV,
	OPTION_NET,
	OPTION_ALLOW_NET,
	OPTION_DENY_NET,
	OPTION_PUBLISH,
	OPTION_SECRET,
	OPTION_ALLOW_FETCH,
	OPTION_SSH,
	OPTION_PROFILE,
	OPTION_ACP, /* on for known adapters unless it is set */
	OPTION_TRACE,
	OPTION_MAX_SIZE,
	OPTION_MAX_MEMORY,
	OPTION_PRELOAD,       /* on unless it is set */
	OPTION_DEFAULT_HOSTS, /* whether package registries are allowed unasked */
	OPTION_HOOKS,         /* on unless it is set */
	OPTION_COMMITS,       /* of the [apply] section */
	OPTION_COUNT,
};

enum option_type {
	VALUE_SWITCH,
	VALUE_PATH,
	VALUE_PATTERN,
	VALUE_VARIABLE,
	VALUE_NET,
	VALUE_HOST,
	VALUE_PORT,
	VALUE_NAME,
	VALUE_SIZE,
	VALUE_SECRET,
};

struct run_option {
	const char *name;
	const char *value; /* what its argument is called; NULL for a switch */
	const char *help;
	enum option_type type;
	bool affects_mount; /* applies to the mount, and so to every run that shares it */
	bool config_only;
};

extern const struct run_option run_options[OPTION_COUNT];

/* The key of that name, or -1. */
int option_find(const char *name);

/* Precedence, by where a setting comes from: a later rank wins. The numbers are stored. */
enum rank {
	RANK_BUILT_IN,
	RANK_PROFILE,
	RANK_CONFIG,
	RANK_CONFIG_PROJECT, /* a [project] section of the user's config */
	RANK_PROJECT_FILE,   /* the project's .cowfs */
	RANK_COMMAND_LINE,
};

/* One value of one option. */
struct setting {
	enum option_key key;
	enum rank rank;
	bool built_in; /* a default, or part of a built-in profile */
	char *value;   /* as normalized by value_check() */
	char *target; /* dir, share: the resolved path; path rules: the absolute pattern; else "" */
	char *source; /* "command line", "profile claude", "FILE:LINE" */
};

/*
 * Builds a run's policy from the built-in rules, the profile, the config files and given, which
 * ends in an empty element. command picks the default profile. given and command may be NULL.
 */
int policy_load(struct policy **out, const struct places *places, const char *project,
		const struct ws_option_value *given, const char *command, struct ws_error *err);

/* The roots, sorted, without those inside another of their kind. Free with g_strfreev(). */
char **policy_roots(const struct policy *policy);

/* A new array of the policy's struct setting for a key, weakest first. */
GPtrArray *policy_settings(const struct policy *policy, enum option_key key);

/* The setting for key that has the highest precedence, or NULL. */
const struct setting *policy_setting(const struct policy *policy, enum option_key key);

bool policy_switch(const struct policy *policy, enum option_key key);

enum net_mode {
	NET_NONE,
	NET_FILTERED,
	NET_HOST,
};

enum net_mode policy_net(const struct policy *policy);

/* Whether allow-fetch is on, and no 'net = none' of a higher rank overrides it. */
bool policy_allows_fetch(const struct policy *policy);

/* In bytes; 0 if none was set. */
int64_t policy_max_size(const struct policy *policy);

/* A new array of the settings of joining that would expose a path that policy hides. */
GPtrArray *policy_revealed_by(const struct policy *policy, const struct policy *joining);

/* Warnings, as strings, about settings and config files that have no effect. */
const GPtrArray *policy_warnings(const struct policy *policy);

/*
 * The option that would reveal a hidden real path, as a new string to paste into a shell:
 * "--show ~/.aws/config", or "--profile claude" for an agent's login. NULL if none would.
 */
char *policy_option_to_show(const struct policy *policy, const char *path);

/* Validates an option's value without reading the disk. Sets *value to a new, normalized string. */
int value_check(enum option_key key, const char *text, char **value, struct ws_error *err);

/* The same for a switch, whose value becomes "true" or "false". */
int switch_check(const char *text, char **value, struct ws_error *err);

/* Parses a size such as 500M or 1.5 GiB; units are powers of 1024. Returns bytes or -EINVAL. */
int64_t size_parse(const char *text);
