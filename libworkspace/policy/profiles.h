#pragma once

#include "policy/policy.h"

/* Which agent a command starts, and which one a run has turned away. */

/* Where the extension that gives Gemini CLI its hooks is, in a sandbox. */
#define GEMINI_EXTENSION "/run/cowfs/gemini"

/*
 * The name that picks the command's default profile: that of the agent or adapter whose package npx
 * or the like is to run, or else argv[0].
 */
const char *profile_command(const char *const *argv);

/* The profile of the agent that an ACP adapter of this name starts, or NULL. */
const char *profile_of_adapter(const char *program);

/* Whether the command's streams carry ACP: by the policy, or else because it is a known adapter. */
bool command_speaks_acp(const struct policy *policy, const char *const *argv);

/* A new array of the resolved paths in which the built-in profiles' agents have their own files. */
GPtrArray *policy_agent_places(const struct policy *policy);

/* An agent whose login is in the desktop's keyring, out of the sandbox's reach. */
struct keyring_login {
	const char *agent;
	const char *remedy;
};

/* A new array of struct keyring_login for the policy's agents. env is the sandbox's. */
GArray *keyring_logins(const struct policy *policy, char **env);

/* Whether the policy has the settings of that built-in profile. */
bool policy_has_profile(const struct policy *policy, const char *name);

/*
 * The built-in profile, not among the policy's, whose agent would ask for this host or this hidden
 * path. NULL if there is none. One of host and path is NULL.
 */
const char *profile_needed_for(const struct policy *policy, const char *host, const char *path);
