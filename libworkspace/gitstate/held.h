#pragma once

#include "changes/changes.h"

/* Names what the sandbox has under .git. Each phrase is untrusted text, such as "2 stashes". */

/*
 * What gitstate_list_work() leaves out, and no apply takes: refs of other kinds, commits that only
 * the reflog has, and stored files. The array owns them.
 */
GPtrArray *held_list(const struct changes *changes);

/* The same with commits, branches, tags and stashes, for a verb that may drop them. */
GPtrArray *held_list_all(struct ws_workspace *ws);

/* Those of an earlier held_list_all() that are no more. before still owns them. */
GPtrArray *held_gone(struct ws_workspace *ws, const GPtrArray *before);

/* The first few of phrases as one, in a new string. */
char *held_join(const GPtrArray *phrases);
