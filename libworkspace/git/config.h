#pragma once

#include "git/git.h"

/* A table from each key of a repository's configuration, as git spells it, to its last value. */
int gitconfig_load(const struct git_repo *repo, GHashTable **config, struct ws_error *err);

/* The same for one file alone, whose includes are not followed. It may be untrusted. */
int gitconfig_parse(const struct git_repo *repo, GBytes *file, GHashTable **config,
		    struct ws_error *err);

/* The paths that such a file includes, as it spells them and whatever the condition. */
GPtrArray *gitconfig_includes(const struct git_repo *repo, GBytes *file);

bool gitconfig_is_true(GHashTable *config, const char *key);

/* A key that is not set is neither true nor false. */
bool gitconfig_is_false(GHashTable *config, const char *key);

/* Adds a setting to those that an environment gives git. Takes over env, as g_environ_setenv(). */
char **gitconfig_export(char **env, const char *key, const char *value);

/*
 * For a shell command in git's config, which git runs in the work tree top. Returns it with the
 * scripts that it starts named by absolute path, and appends those paths to scripts.
 * It reads only plain commands: it follows no "cd" and no variable but HOME.
 */
char *command_anchor(const char *command, const char *top, const char *home, GPtrArray *scripts);
