#pragma once

#include "workspace/changes.h"

/* Comparing the listings of several workspaces, path by path. */

/* What one workspace did to a path. */
struct ws_outcome {
	const struct change *change; /* NULL if nothing; a rename is at both of its paths */
	enum change_kind kind;       /* CHANGE_DELETED at the old path of a rename */
	guint same_as;               /* the first listing with the same result: perhaps this one */
};

struct ws_compared_path {
	const char *path;
	bool is_dir;
	bool is_agreed;               /* all workspaces have the same result */
	unsigned flags;               /* of all its changes */
	struct ws_outcome outcomes[]; /* one for each listing */
};

/*
 * Returns a struct ws_compared_path for each path that one of the struct ws_listing shows, in path
 * order. The listings must outlive it.
 */
GPtrArray *ws_compare(const GPtrArray *listings);
