#pragma once

#include "net/acl.h"

/* The variables that tell programs about a proxy. These take ownership of env, and return it. */

/* The user's own proxies cannot be reached from inside. */
char **variables_unset_proxy(char **env);

char **variables_set_proxy(char **env, int port, struct acl *acl);
