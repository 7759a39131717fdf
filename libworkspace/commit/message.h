#pragma once

#include "commit.h"
#include "repository.h"

/* Commit messages. */

/* One made from the sandbox's own commits (struct revision), or else from the files. */
char *message_compose(const GArray *files, const GPtrArray *revisions);

/* Replaces *message by what the user leaves in their editor. site may be NULL. */
int message_edit(const struct site *site, const struct commit_request *request, char **message,
		 struct ws_error *err);

/* A message goes to an editor or a hook in a file. Reading it back refuses an empty one. */
int message_save(const char *path, const char *message, struct ws_error *err);
int message_load(const char *path, bool drop_comments, char **message, struct ws_error *err);
