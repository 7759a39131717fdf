#pragma once

#include "apply/commit/site.h"

/* A repository's commit hooks. They are always the real scripts, as they were before the apply. */

/* The directory of the hooks, as a new string; NULL if it has no commit hook. */
char *hooks_find(const struct site *site);

/* Runs those that judge a commit of tree. They may change *message. */
int hooks_verify(const struct site *site, const char *hooks, const char *tree, char **message,
		 struct ws_error *err);
