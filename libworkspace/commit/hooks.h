#pragma once

#include "repository.h"

/* A repository's commit hooks. They are always the real scripts, as they were before the apply. */

/*
 * NULL if it has none, in its directory of hooks or in config. Otherwise a new string, by which
 * commits_announce() tells that the post-commit hooks are unchanged.
 */
char *hooks_find(const struct site *site);

/* Runs those that judge a commit of tree. They may change *message. */
int hooks_verify(const struct site *site, const char *tree, char **message, struct ws_error *err);
