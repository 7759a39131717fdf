#pragma once

#include "git/git.h"
#include "policy/policy.h"

/* Paths that a repository's config and alternates refer to, found without running git. */

/* A script, an included file or a hooks directory that git's config names. */
struct policy_git_path {
	char *path;
	bool is_hooks;
	const char *why;
};

/* A new array of those paths for the work tree top. A NULL repo reads only the global config. */
GArray *policy_git_paths(const struct policy *policy, const char *top, const struct git_repo *repo);

/*
 * A new array of the alternate object directories of the project's repository and submodules,
 * spelled as git will look them up. Hidden ones are skipped, along with their own alternates.
 */
GPtrArray *policy_git_alternates(const struct policy *policy);
