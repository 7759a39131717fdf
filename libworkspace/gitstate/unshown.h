#pragma once

#include "gitstate/gitdir.h"

/* What commits would publish although the net change, which is what people review, lacks it. */

enum unshown_reason {
	UNSHOWN_SECRET,
	UNSHOWN_IGNORED,
	UNSHOWN_DELETED,     /* the view has no such file */
	UNSHOWN_UNCHANGED,   /* the view has the real file: the user's own work, or taken back */
	UNSHOWN_OVERWRITTEN, /* the view has other contents */
	UNSHOWN_REASONS
};

struct unshown {
	char *path; /* relative to the repository's top */
	enum unshown_reason reason;
};

/*
 * deltas are from deltas_in_commits(). The new array owns its struct unshown, and is in the order
 * of their paths.
 */
GPtrArray *unshown_find(struct gitdir *gitdir, const struct changes *changes,
			const GPtrArray *deltas);

/* One word, for scripts. */
const char *unshown_name(enum unshown_reason reason);

/* A line for people about each reason that occurs, in a new array. */
GPtrArray *unshown_describe(const GPtrArray *unshown);

/* A format for a repository's top and one such line. */
#define UNSHOWN_WARNING "Beyond the net change, the commits in '%s' hold %s"
