#pragma once

#include "net/loopback.h"
#include "policy/policy.h"

/* Advice after a command has failed. Each line is for a cause that was seen. */

struct failure_signs {
	const char *const *argv;
	struct net_failures net;
	char **links; /* real symlinks that were read, and may lead out of the roots; or NULL */
};

/* Appends new strings to hints. */
void hints_for_failure(const struct policy *policy, const struct failure_signs *signs,
		       GPtrArray *hints);

/* Advice on a command that was not found in the sandbox, as a new string; or NULL. */
char *hint_for_missing(const struct policy *policy, const char *command);
