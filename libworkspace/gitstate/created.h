#pragma once

#include "gitstate/gitdir.h"

/* Repositories that were cloned or initialised in the sandbox. */

/* Whether the view has a .git in dir where the real files had none. */
bool created_at(const struct layer_diff *diff, const char *dir);

/* The one whose work tree is top, or NULL. */
struct gitdir *created_open(struct ws_workspace *ws, const struct layer_diff *diff,
			    const char *top);

/* All of them, in the order of their paths. */
GPtrArray *created_list(struct ws_workspace *ws, const struct layer_diff *diff);

/* The set of their config and .git files, in whose place they arrive with git's own. */
GHashTable *created_superseded(const struct changes *changes);

/* Whether its work tree is ignored or scratch, as a package manager's checkouts are. */
bool created_is_bulk(const struct gitdir *gitdir, const struct changes *changes);

/* A checksum of its place and its refs, by which an apply notes that it has arrived. */
int created_mark(struct gitdir *gitdir, char **mark, struct ws_error *err);
