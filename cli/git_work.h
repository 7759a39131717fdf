#pragma once

#include "style.h"

#include "commit/commit.h"

#include <jansson.h>

/* Commits, branches, stashes and repositories made in the sandbox, as `status` reports them. */

/* Prints them for people, or a warning if they cannot be read. Returns whether there were any. */
bool print_inner_work(const struct changes *changes, const struct stream *stream);

/* Before `apply --commits`: warns of what it is about to do unexpectedly. scope may be NULL. */
void warn_of_commits(const struct changes *changes, const struct commit_options *options,
		     const char *const *scope);

/* The work as an array, for the key "repositories". */
json_t *gitstate_work_json(const struct changes *changes);
