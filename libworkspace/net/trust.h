#pragma once

#include <glib.h>

/* Makes the clients in a sandbox trust the run's certificate authority, and all that they did. */

/* The one of a sandbox's files that also takes the place of the system's bundle. */
#define TRUST_BUNDLE "ca-bundle.pem"

/* The resolved path of the system's bundle, as a new string; NULL if there is none. */
char *trust_system_bundle(void);

/* Adds bundles to files, which are in dir inside. Takes env, and returns it pointing at them. */
char **trust_add(char **env, const char *authority, const char *dir, GHashTable *files);
