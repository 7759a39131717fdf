#pragma once

#include "base/places.h"
#include "policy/policy.h"

#include <glib.h>
#include <stdbool.h>

/* The package registries that a filtered network reaches while OPTION_DEFAULT_HOSTS is on. */

struct registry {
	char *host;         /* HOST[:PORT] */
	const char *source; /* "npm's settings", "built-in" */
	bool built_in;      /* otherwise the ACL treats it as given by the user */
};

/*
 * A new array of struct registry: those that the user's package managers are set to, then the
 * built-in ones. May run npm, yarn and go, away from the project; their answers are cached.
 * with_system adds the sources of the system's packages.
 */
GPtrArray *registries_list(const struct places *places, const char *project, bool with_system);

/* Whether a package manager's settings mention a loopback URL. Runs no program. */
bool registries_may_be_local(const struct places *places, bool with_system);

/*
 * A ~/.npmrc that is hidden for its token also names the user's registries. Without them, npm would
 * ask the public registry for private packages. This makes a copy with only the registry and cafile
 * lines. It adds name and text to files, which the caller puts in dir inside the sandbox. Takes
 * ownership of env, and returns it with npm pointed at the copy.
 */
char **npmrc_add_filtered_copy(char **env, const struct places *places, const struct policy *policy,
			       const char *dir, GHashTable *files);
