#pragma once

#include "git/git.h"

/* Reads git's configuration, by asking git. */

/* Loads a repository's config as a table from each key, as git spells it, to its last value. */
int gitconfig_load(const struct git_repo *repo, GHashTable **config, struct ws_error *err);

/* The same for the content of one file, which may be untrusted. Includes are not followed. */
int gitconfig_parse(const struct git_repo *repo, GBytes *file, GHashTable **config,
		    struct ws_error *err);

/*
 * The entries of file whose keys match a regular expression, each as the key, a newline and the
 * value. Includes are not followed. A file that git refuses has none.
 */
GPtrArray *gitconfig_find(GBytes *file, const char *keys);

#define GITCONFIG_INCLUDE "include(if\\..*)?\\.path"

/* The include.path and includeIf.*.path values in file, unexpanded, whatever their conditions. */
GPtrArray *gitconfig_includes(GBytes *file);

bool gitconfig_is_true(GHashTable *config, const char *key);

/* A key that is not set is neither true nor false. */
bool gitconfig_is_false(GHashTable *config, const char *key);

/* Adds a setting to env through GIT_CONFIG_COUNT. Consumes env, like g_environ_setenv(). */
char **gitconfig_export(char **env, const char *key, const char *value);

/*
 * Rewrites a shell command from git's config, which git would run in top, so that it names its
 * scripts by absolute path. Returns a new string, and appends those paths to scripts. Only plain
 * commands are understood: it stops at a "cd", and expands no variable but HOME.
 */
char *command_make_absolute(const char *command, const char *top, const char *home,
			    GPtrArray *scripts);
