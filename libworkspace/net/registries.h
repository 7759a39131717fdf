#pragma once

#include "base/places.h"

#include <glib.h>
#include <stdbool.h>

/* The package registries that a filtered network reaches while OPTION_DEFAULT_HOSTS is on. */

struct registry {
	char *host;         /* HOST[:PORT] */
	const char *source; /* "npm's settings", "built-in" */
	bool built_in;      /* else it counts as given by the user */
};

/*
 * A new array of struct registry: those that the user's package managers are set to, then the
 * built-in ones. May run npm, yarn and go, away from the project; their answers are cached.
 */
GPtrArray *registries_list(const struct places *places, const char *project);

/* Whether one of them may be on loopback. Runs nothing. */
bool registries_may_be_local(const struct places *places);
