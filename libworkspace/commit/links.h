#pragma once

#include "commit.h"

/*
 * Sees to the symlinks of request that lead to what only the sandbox's git directory has. The
 * content of git-annex is copied to the real or arriving repository. Anything else is refused.
 */
int links_carry(const struct commit_request *request, const struct commits *commits,
		struct ws_error *err);
