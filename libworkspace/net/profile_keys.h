#pragma once

#include "base/places.h"
#include "policy/secrets.h"

/* Which of a profile's API keys can be placeholders. */

struct profile_key {
	struct secret *secret;
	char *value;
	char *why_real; /* why the sandbox gets the real value; NULL if it gets a placeholder */
	char *warning, *hint; /* for what the user may not expect; or NULL */
};

struct profile_run {
	const struct places *places;
	const char *project;
	const struct policy *policy;
	const char *const *argv; /* may be NULL */
	char **env;              /* the sandbox's, still with the real keys */
};

/* A new array of struct profile_key for the keys that are set, except those of policy_secrets(). */
GArray *profile_keys(const struct profile_run *run);

/* The user's strongest --env that passes or sets the variable, or NULL. */
const struct setting *env_setting_for(const struct policy *policy, const char *name);
