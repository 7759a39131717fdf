#pragma once

#include "base/places.h"
#include "policy/policy.h"

/*
 * A ~/.npmrc that is hidden for its token also names the user's registries. Without them npm would
 * ask the public one, also for private packages. This gives npm a file with only those lines.
 *
 * Takes over the sandbox's environment and returns it. The file is added to files, as new strings,
 * by its name in dir.
 */
char **npmrc_stand_in(char **env, const struct places *places, const struct policy *policy,
		      const char *dir, GHashTable *files);
