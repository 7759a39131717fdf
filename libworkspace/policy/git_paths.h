#pragma once

#include "git/git.h"
#include "policy/policy.h"

/* A script, an included file or a directory of hooks that git's config names. */
struct git_place {
	char *path;
	bool is_hooks;
	const char *why;
};

/* Those that git obeys in the work tree top. Without repo, only the global config is read. */
GArray *git_places_list(const struct policy *policy, const char *top, const struct git_repo *repo);

/*
 * The object directories from which the project's real repository and its submodules borrow,
 * spelled as git will look for them. Those that the rules hide are left out, and not followed.
 */
GPtrArray *borrowed_objects(const struct policy *policy);
