#pragma once

#include "commit.h"

/* apply --refs: the sandbox's branches and tags become the real repository's. */

/* In place of commits_prepare(). Writes objects, but changes no ref. */
int refs_prepare(struct commits **out, const struct commit_request *request, struct ws_error *err);

/* Adds a record that takes back done's updates, apart from the refs that the user has taken up. */
int refs_prepare_undo(struct commits *commits, const struct commit_record *done, const char *dir,
		      struct ws_error *err);
