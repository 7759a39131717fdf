#pragma once

#include "commit.h"
#include "git/git.h"

/*
 * A repository that was made in the sandbox arrives as a new git directory, built by the user's git
 * from checked objects, refs and remote URLs. No file of the sandbox's is copied into it.
 */

/* Adds a record for each that the request takes. One that cannot be read stays in the layer. */
void imports_prepare(const struct commit_request *request, struct commits *commits);

/* A checksum of a repository's refs. */
int arrival_sum_refs(const struct git_repo *repo, char **sum, struct ws_error *err);
